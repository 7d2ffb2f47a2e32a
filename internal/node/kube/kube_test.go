package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/secret"
)

func TestMain(m *testing.M) { coretest.Main(m) }

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: k, user: u, namespace: games}}],
clusters: [{name: k, cluster: {%s}}], users: [{name: u, user: {%s}}]}`, cluster, user)
}

func TestAKubeconfigIsUsedWholeOrRefused(t *testing.T) {
	const server = `server: "https://localhost:6443"`
	dir := t.TempDir()
	access, err := parseKubeconfig(dir, kubeconfig(server+", insecure-skip-tls-verify: false", "tokenFile: token"))
	if err != nil || access.Namespace != "games" {
		t.Fatal(access, err)
	}
	for _, want := range []string{"first", "renewed"} {
		err := os.WriteFile(filepath.Join(dir, "token"), []byte(want+"\n"), 0o600)
		if got, _ := access.bearer(); got != want || err != nil {
			t.Errorf("got the token %q, want %q (%v)", got, want, err)
		}
	}
	for text, cause := range map[string]string{
		"{}": "no current context",
		kubeconfig(server, "exec: {command: login}"):                `"exec" is not supported`,
		kubeconfig(server+", insecure-skip-tls-verify: true", ""):   `"insecure-skip-tls-verify" is not supported`,
		kubeconfig(`server: "http://localhost"`, ""):                "not an https URL",
		kubeconfig(server+", certificate-authority-data: AAAA", ""): "holds no certificate",
		kubeconfig(server, "client-key-data: AAAA"):                 "the client certificate",
	} {
		if _, err := parseKubeconfig(dir, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func FuzzKubeconfig(f *testing.F) {
	f.Add(kubeconfig(`server: "https://localhost"`, "token: x"))
	f.Fuzz(func(t *testing.T, text string) {
		// It would read the files that it names.
		if strings.ContainsAny(strings.ReplaceAll(text, "://", ""), `/\!`) {
			t.Skip()
		}
		if access, err := parseKubeconfig(t.TempDir(), text); err == nil && access.tls.InsecureSkipVerify || err == nil && !strings.HasPrefix(strings.ToLower(access.server), "https:") {
			t.Errorf("%s would be reached unprotected", access.server)
		}
	})
}

func decodePod(t *testing.T, text string) *pod {
	p := &pod{}
	if err := json.Unmarshal([]byte(text), p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAPodsEndIsPutInWords(t *testing.T) {
	container := func(name, state string) string {
		return fmt.Sprintf(`"containerStatuses": [{"name": %q, "state": %s}]`, name, state)
	}
	for status, want := range map[string]string{
		container("game", `{"terminated": {"exitCode": 137, "reason": "OOMKilled"}}`):                         "killed for using more than its memory limit",
		container("game", `{"terminated": {"exitCode": 128, "reason": "StartError", "message": "no\nfile"}}`): "could not start: no file",
		container("game", `{"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}`):            "its container is gone from m",
		container("game", `{"waiting": {"reason": "ImagePullBackOff"}}`):                                      "its image could not be pulled: ImagePullBackOff",
		container("game", `{"waiting": {"reason": "CreateContainerConfigError"}}`):                            "<nil>",
		container("proxy", `{"terminated": {"exitCode": 1}}`):                                                 "<nil>",
		`"phase": "Running", ` + container("game", `{"terminated": {"exitCode": 0, "reason": "Completed"}}`):  "exit status 0",
		`"phase": "Failed", "reason": "OutOfcpu", "message": "Pod was rejected: Node didn't have enough cpu"`: "its pod failed: Pod was rejected: Node didn't have enough cpu",
	} {
		if got := fmt.Sprint(decodePod(t, `{"spec": {"nodeName": "m"}, "status": {`+status+`}}`).exit()); got != want {
			t.Errorf("%s: got %q, want %q", status, got, want)
		}
	}
}

func TestTheKubeletFillsInNothingButTheHost(t *testing.T) {
	reference := regexp.MustCompile(`\$\$|\$\([^)]*\)`)
	text := rapid.StringMatching(`(\$|\(|\)|BERTH_HOST|TOKEN){0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		before, option := text.Draw(t, "before"), text.Draw(t, "option")
		b, _ := newBlueprint(driver.Launch{Game: game.Spec{Command: []string{before + "{{host}}{{option.map}}"}}, Values: map[string]string{"option.map": option}}, nil)
		got := reference.ReplaceAllStringFunc(b.command()[0], func(found string) string {
			return map[string]string{"$$": "$", "$(BERTH_HOST)": "192.0.2.1", "$(TOKEN)": "secret"}[found]
		})
		if want := before + "192.0.2.1" + option; got != want {
			t.Fatalf("the game gets %q, not %q", got, want)
		}
	})
}

func TestABrokenStreamLosesAndRepeatsNoLine(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(base, "")
		var stamps []time.Time
		var want []string
		at := time.Unix(1e9, 0).UTC()
		for i, step := range rapid.SliceOfN(rapid.SampledFrom([]time.Duration{0, 300 * time.Microsecond, 400 * time.Millisecond}), 1, 20).Draw(t, "steps") {
			at = at.Add(step)
			stamps, want = append(stamps, at), append(want, fmt.Sprint("line ", i))
		}
		c, log := &logCopy{redact: secret.Redactor(nil)}, logfile.NewWriter(dir, game.Logs{})
		stream := func() (text string) {
			for i, at := range stamps {
				if !at.Before(c.stored.at.Truncate(time.Second)) {
					text += at.Format(time.RFC3339Nano) + " " + want[i] + "\n"
				}
			}
			return text
		}
		for range 3 {
			text := stream()
			_ = c.store(io.MultiReader(strings.NewReader(text[:rapid.IntRange(0, len(text)).Draw(t, "break")]), iotest.ErrReader(errors.New("broken"))), log)
		}
		err := c.store(strings.NewReader(stream()), log)
		if log.Close(); err != nil || !slices.Equal(logfile.LastLines(dir, time.Time{}), want) {
			t.Fatalf("stored %q (%v)", logfile.LastLines(dir, time.Time{}), err)
		}
	})
}

func TestOnlyStraysWithoutPlayersAreDeleted(t *testing.T) {
	deleted := make(chan string, 10)
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		deleted <- r.Method + " " + path.Base(r.URL.Path)
		fmt.Fprint(w, "{}")
	}))
	defer cluster.Close()
	const occupied = `"metadata": {"labels": {"berth/occupied": "true"}}`
	r := &Runtime{api: newAPI(Access{server: cluster.URL}), running: context.Background(), servers: map[string]*server{"held": {}}, pods: map[string]*pod{
		"held": {}, "idle": {}, "occupied": decodePod(t, "{"+occupied+"}"), "ended": decodePod(t, "{"+occupied+`, "status": {"phase": "Failed"}}`),
	}}
	r.deleteStrays()
	close(deleted)
	var got []string
	for call := range deleted {
		got = append(got, call)
	}
	if slices.Sort(got); fmt.Sprint(got) != "[DELETE ended DELETE idle]" {
		t.Error(got)
	}
}
