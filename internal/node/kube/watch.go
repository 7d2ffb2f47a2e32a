package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/berth/berth/internal/link"
)

// strayInterval also lets an agent that control refuses, because its name is another's, exit before it has deleted anything.
const strayInterval = time.Minute

// follow keeps r.pods current. Whatever ends a watch, a new list begins the next, so no change is missed.
func (r *Runtime) follow(version string) {
	trouble := troubles{message: "the cluster's pods cannot be followed; they keep running, and the agent keeps trying"}
	for err := error(nil); ; version, err = r.list(r.running) {
		if err == nil {
			err = r.watch(version)
		}
		if trouble.note(r.running, err); !link.Pause(r.running, retryPause) {
			return
		}
	}
}

func (r *Runtime) ownPods(query url.Values) string {
	query.Set("labelSelector", nodeLabel+"="+r.config.Node)
	return r.path("pods?" + query.Encode())
}

func (r *Runtime) list(ctx context.Context) (version string, err error) {
	began, pods := time.Now(), map[string]*pod{}
	for next := ""; version == "" || next != ""; {
		var page struct {
			Metadata struct{ ResourceVersion, Continue string }
			Items    []*pod
		}
		if err := r.api.call(ctx, http.MethodGet, r.ownPods(url.Values{"limit": {"500"}, "continue": {next}}), nil, &page); err != nil {
			return "", err
		}
		if version, next = page.Metadata.ResourceVersion, page.Metadata.Continue; version == "" {
			return "", errors.New("the answer is no list of Kubernetes")
		}
		for _, p := range page.Items {
			pods[p.Metadata.Name] = p
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pods = pods
	for id, s := range r.servers {
		// A pod that was created while the list was read need not be in it.
		if p := pods[id]; p != nil {
			s.see(p, false)
		} else if s.last != nil || !s.createdAt.IsZero() && s.createdAt.Before(began) {
			s.see(s.last, true)
		}
	}
	return version, nil
}

func (r *Runtime) watch(version string) error {
	body, err := r.api.stream(r.running, http.MethodGet, r.ownPods(url.Values{"watch": {"true"}, "resourceVersion": {version}, "timeoutSeconds": {"600"}}), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) || event.Type == "ERROR" {
			// The API ends a watch in time, or when it has fallen behind.
			return nil
		} else if err != nil {
			return err
		}
		p := &pod{}
		if err := json.Unmarshal(event.Object, p); err != nil {
			return err
		}
		r.locked(func() {
			name, gone := p.Metadata.Name, event.Type == "DELETED"
			if r.pods[name] = p; gone {
				delete(r.pods, name)
			}
			if s := r.servers[name]; s != nil {
				s.see(p, gone)
			}
		})
	}
}

// deleteStrays deletes the node's pods that are no server's any more, such as after the loss of its directory. One with players may finish.
func (r *Runtime) deleteStrays() {
	var strays []string
	r.locked(func() {
		for name, p := range r.pods {
			if _, deleting := p.grace(); r.servers[name] == nil && !deleting && (!p.occupied() || p.exit() != nil) {
				strays = append(strays, name)
			}
		}
	})
	for _, name := range strays {
		if err := r.remove(r.running, name, object{}); err != nil {
			slog.Warn("a pod that is no server's could not be deleted", "pod", name, "error", err)
			return
		}
	}
}

// troubles logs a failure that is tried again only when its cause changes.
type troubles struct {
	message, last string
}

func (t *troubles) note(ctx context.Context, err error, attributes ...any) {
	if err == nil {
		t.last = ""
	} else if err.Error() != t.last && ctx.Err() == nil {
		t.last = err.Error()
		slog.Warn(t.message, append(attributes, "cause", err)...)
	}
}
