package kube

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/secret"
)

// logPatience is how long the report of an end waits for the last lines.
const logPatience = 3 * time.Second

// logCopy copies a pod's output into the node's directory, where it outlasts the pod.
type logCopy struct {
	server *server
	care   care
	// matched says that the game has printed its ready line.
	matched atomic.Bool
	// ending is closed once the game has ended, and done, if the copy was started, once it has too.
	ending, done chan struct{}
	cancel       context.CancelFunc

	// The rest belongs to run.
	ready  *regexp.Regexp
	redact func([]byte) []byte
	stored position
}

// position is a place in a log: the time of a line, and how many lines have had that time.
type position struct {
	at    time.Time
	count int
}

func (p *position) advance(at time.Time) {
	if !at.Equal(p.at) {
		*p = position{at: at}
	}
	p.count++
}

func newLogCopy(s *server) *logCopy {
	return &logCopy{server: s, care: s.care, ending: make(chan struct{})}
}

// start may be repeated.
func (c *logCopy) start() {
	if c.done != nil {
		return
	}
	ctx, cancel := context.WithCancel(c.server.runtime.running)
	c.done, c.cancel = make(chan struct{}), cancel
	c.server.runtime.routines.Go(func() {
		defer close(c.done)
		defer cancel()
		c.run(ctx)
	})
}

func (c *logCopy) finish() {
	if close(c.ending); c.done != nil {
		defer time.AfterFunc(logPatience, c.cancel).Stop()
		<-c.done
	}
}

func (c *logCopy) run(ctx context.Context) {
	const longestPause = 10 * time.Second
	s, dir := c.server, c.server.runtime.logDir(c.server.id)
	if c.redact = secret.Redactor(c.care.SecretFiles); c.care.ReadyPattern != "" {
		c.ready, _ = regexp.Compile(c.care.ReadyPattern) // validated when it was applied
	}
	for chunk, _ := logfile.Read(dir, 0); len(chunk.Lines) > 0; chunk, _ = logfile.Read(dir, chunk.Next) {
		for _, line := range chunk.Lines {
			c.note(line.Time, []byte(line.Text))
		}
	}
	log := logfile.NewWriter(dir, c.care.Logs)
	defer log.Close()
	log.Written = s.printed.Ring
	trouble := troubles{message: "a pod's log cannot be read; the agent keeps trying"}
	for pause, last := retryPause, false; !last; {
		// A stream that began before the end may have broken off before it, so one more follows.
		select {
		case <-c.ending:
			last = true
		default:
		}
		err := unless(http.StatusNotFound, c.fetch(ctx, log))
		if log.Flush(); last {
			err = nil
		}
		if pause = min(2*pause, longestPause); err == nil {
			pause = retryPause
		}
		trouble.note(ctx, err, "server", s.id)
		select {
		case <-ctx.Done():
			return
		case <-c.ending:
		case <-time.After(pause):
		}
	}
}

func (c *logCopy) fetch(ctx context.Context, log *logfile.Writer) error {
	r, query := c.server.runtime, url.Values{"container": {containerName}, "follow": {"true"}, "timestamps": {"true"}}
	if !c.stored.at.IsZero() {
		query.Set("sinceTime", c.stored.at.Format(time.RFC3339))
	}
	body, err := r.api.stream(ctx, http.MethodGet, r.path("pods/"+c.server.id+"/log?"+query.Encode()), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	return c.store(body, log)
}

// store adds the lines of a stream that are new. A stream begins at a whole second, and so repeats some.
func (c *logCopy) store(stream io.Reader, log *logfile.Writer) error {
	repeated := c.stored
	for lines := logfile.NewLineReader(stream, log); ; {
		line, err := logfile.ReadLine(lines)
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			// A line that broke off comes again whole.
			return err
		}
		stamp, text, _ := bytes.Cut(line, []byte(" "))
		at, err := time.Parse(time.RFC3339Nano, string(stamp))
		if err != nil {
			// The kubelet's own complaints have no time.
			continue
		}
		switch at = at.UTC().Truncate(time.Millisecond); {
		case at.Before(repeated.at):
		case at.Equal(repeated.at) && repeated.count > 0:
			repeated.count--
		default:
			repeated = position{}
			log.Add(at, c.redact(text))
			c.note(at, text)
		}
	}
}

func (c *logCopy) note(at time.Time, text []byte) {
	if c.stored.advance(at); c.ready != nil && c.ready.Match(text) {
		c.ready = nil
		c.matched.Store(true)
		c.server.bell.Ring()
	}
}
