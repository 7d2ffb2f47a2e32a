// Package gamelift serves the Amazon GameLift API, and the sockets of servers that register themselves.
// It translates between AWS's shapes and Berth's records, and holds no rule but who may call what.
package gamelift

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/admission"
	"github.com/berth/berth/internal/control/audit"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/gamelift/sigv4"
	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/control/nodes"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
)

const bodyTimeout = 30 * time.Second

// Adapter is what the operations work on.
type Adapter struct {
	Engine    *engine.Engine
	Store     store.Store
	Keyring   *auth.Keyring
	Gate      *admission.Gate
	Trail     *audit.Trail
	Hub       *nodes.Hub
	Watches   *engine.Watches
	Processes *Processes
}

// call is one authenticated request.
type call struct {
	*Adapter
	access.Caller
	ctx       context.Context
	operation string
	audit     *audit.Call
	// origin is the scheme and host under which the caller has reached control.
	origin url.URL
}

// Before serves the requests that are meant for GameLift, and passes the others to next.
func (a *Adapter) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		codec, name, isCall := wire.Recognize(r)
		switch path := strings.TrimSuffix(r.URL.Path, "/"); {
		case isCall:
			if reply, err := a.answer(w, r, codec, name); err != nil {
				codec.Refuse(w, exception(err, operations[name].raises))
			} else {
				codec.Reply(w, reply)
			}
		case path == socketPath:
			a.serveSocket(w, r)
		case path == logPath:
			a.serveLog(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// Refuse answers a GameLift call with err, and reports false for any other request.
func Refuse(w http.ResponseWriter, r *http.Request, err error) bool {
	codec, _, isCall := wire.Recognize(r)
	if isCall {
		codec.Refuse(w, exception(err, nil))
	}
	return isCall
}

func (a *Adapter) answer(w http.ResponseWriter, r *http.Request, codec wire.Codec, name string) (_ any, err error) {
	signature, err := sigv4.Parse(r)
	if err != nil {
		return nil, err
	}
	// The body is read only for a key that exists.
	caller, secretKey, known := a.Keyring.AccessKey(signature.AccessKey)
	if !known {
		return nil, sigv4.UnknownKey()
	}
	leave, err := a.Gate.Enter(r, caller.Role, false)
	if err != nil {
		return nil, err
	}
	defer leave()
	body, err := readBody(w, r)
	if err == nil {
		err = signature.Verify(r, body, secretKey, time.Now())
	}
	if err != nil {
		return nil, err
	}
	ctx, entry := a.Trail.Begin(r.Context(), caller, audit.GameLift, name)
	defer func() {
		if worded, ok := errors.AsType[*wire.Error](err); ok {
			entry.End(worded.Type)
		} else {
			entry.Answered(ctx, err)
		}
	}()
	op, supported := operations[name]
	switch {
	case !supported:
		return nil, refuseOperation(name)
	case caller.Role != access.Operator && caller.Role != op.role:
		return nil, fault.Forbidden.Errorf("an access key with the role %s may not call %s; that takes the role %s", caller.Role, name, op.role)
	}
	c := call{Adapter: a, Caller: caller, ctx: ctx, operation: name, audit: entry, origin: url.URL{Scheme: "http", Host: r.Host}}
	if r.TLS != nil {
		c.origin.Scheme = "https"
	}
	return op.run(c, codec, body)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout)) // both HTTP versions support it
	body, err := io.ReadAll(io.LimitReader(r.Body, wire.MaxBody+1))
	switch {
	case fault.Overloaded.Is(err):
		return nil, err
	case err != nil:
		return nil, fault.Invalid.Errorf("the request could not be read: %v", err)
	case len(body) > wire.MaxBody:
		return nil, fault.Invalid.Errorf("the request has more than %d bytes", wire.MaxBody)
	}
	_ = connection.SetReadDeadline(time.Time{})
	return body, nil
}
