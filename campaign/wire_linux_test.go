package campaign

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/link"
)

// What a wire does to its traffic.
const (
	whole int32 = iota
	// parted holds everything back.
	parted
	// losing lets requests through, and loses their replies.
	losing
	// repeating sends each request, and each message of a node's link, twice.
	repeating
)

// wire lies between control and its clients or an agent.
type wire struct {
	URL     string
	control string
	mode    atomic.Int32
	// struck counts the requests and messages that were held, lost or repeated.
	struck atomic.Int64

	mu    sync.Mutex
	links context.Context
	cut   context.CancelFunc
}

func newWire(t *testing.T, control string) *wire {
	w := &wire{control: control}
	w.links, w.cut = context.WithCancel(t.Context())
	server := httptest.NewServer(w)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	w.URL = server.URL
	return w
}

// mend makes the wire whole. A link that has lost a message must be cut first, since TCP never goes on behind a gap.
func (w *wire) mend(cut bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if cut {
		w.cut()
		w.links, w.cut = context.WithCancel(context.Background())
	}
	w.mode.Store(whole)
}

// pass waits out a partition, and returns the mode that follows it.
func (w *wire) pass(ctx context.Context) int32 {
	mode := w.mode.Load()
	if mode != whole {
		w.struck.Add(1)
	}
	for ; mode == parted && ctx.Err() == nil; mode = w.mode.Load() {
		time.Sleep(5 * time.Millisecond)
	}
	return mode
}

func (w *wire) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if r.URL.Path == link.Path {
		w.relayLink(out, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	forward := func() *http.Response {
		request := must(http.NewRequestWithContext(r.Context(), r.Method, w.control+r.URL.Path, bytes.NewReader(body)))
		request.Header = r.Header
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		return response
	}
	if w.pass(r.Context()) == repeating {
		_ = forward().Body.Close()
	}
	response := forward()
	defer response.Body.Close()
	maps.Copy(out.Header(), response.Header)
	out.WriteHeader(response.StatusCode)
	for part := make([]byte, 4096); ; {
		size, err := response.Body.Read(part)
		if w.pass(r.Context()) == losing || err != nil && err != io.EOF {
			panic(http.ErrAbortHandler)
		}
		_, _ = out.Write(part[:size])
		if _ = http.NewResponseController(out).Flush(); err != nil {
			return
		}
	}
}

func (w *wire) relayLink(out http.ResponseWriter, r *http.Request) {
	w.pass(r.Context())
	w.mu.Lock()
	ctx, cancel := context.WithCancel(w.links)
	w.mu.Unlock()
	defer cancel()
	far, _, err := websocket.Dial(ctx, w.control+link.Path, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": r.Header["Authorization"]}})
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer far.CloseNow()
	near, err := websocket.Accept(out, r, nil)
	if err != nil {
		return
	}
	defer near.CloseNow()
	carry := func(from, to *websocket.Conn, isReply bool) {
		defer cancel()
		lines := bufio.NewReader(link.OverWebSocket(ctx, from))
		for first := true; ; first = false {
			line, err := lines.ReadBytes('\n')
			mode := w.pass(ctx)
			if err != nil || ctx.Err() != nil {
				return
			}
			if mode == losing && isReply {
				continue
			}
			if mode == repeating && !first {
				line = append(line, line...)
			}
			if to.Write(ctx, websocket.MessageText, line) != nil {
				return
			}
		}
	}
	go carry(far, near, true)
	carry(near, far, false)
}
