// Package admission bounds what the open calls of authenticated clients hold, so that overload ends in refusals and not in memory.
package admission

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/rpc"
)

const (
	maxBrief   = 8192
	maxLasting = 100_000
	// A body counts towards maxBytes from freeBytes on, so that large calls never crowd out small ones. A stream holds one message at a time.
	freeBytes, largestMessage = 16 << 10, 4 << 20
	maxBytes                  = 256 << 20
)

var errBytes = fault.Overloaded.Errorf("control is overloaded with large requests; try again in a second")

// Gate counts the open calls. Players have a share of their own, and cannot use up that of the others. The zero value is ready for use.
type Gate struct {
	players, others share
}

type share struct {
	brief, lasting, bytes atomic.Int64
}

// Enter admits a request, and replaces its body with one that fails when too much is held. A lasting call is one that waits for
// something else than control, such as a stream. The caller must call leave when the request is over.
func (g *Gate) Enter(r *http.Request, role access.Role, lasting bool) (leave func(), err error) {
	s := &g.others
	if role == access.Player {
		s = &g.players
	}
	open, limit := &s.brief, int64(maxBrief)
	if lasting {
		open, limit = &s.lasting, maxLasting
	}
	if open.Add(1) > limit {
		open.Add(-1)
		return nil, fault.Overloaded.Errorf("control is overloaded with %d open calls; try again in a second", limit)
	}
	body := &meteredBody{ReadCloser: r.Body, held: &s.bytes}
	r.Body = body
	return func() {
		open.Add(-1)
		s.bytes.Add(-body.charged)
	}, nil
}

type meteredBody struct {
	io.ReadCloser
	held          *atomic.Int64
	read, charged int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	more := min(b.read, largestMessage) - freeBytes - b.charged
	if more <= 0 {
		return n, err
	}
	if b.charged += more; b.held.Add(more) > maxBytes {
		// Connect passes on only an error of its own.
		return 0, errors.Join(errBytes, rpc.Error(context.Background(), errBytes))
	}
	return n, err
}
