package console

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/dialing"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

// newClient returns a client whose calls stay in this process. Each is made with the login of its context.
func newClient(api http.Handler) *client.Client {
	const base = "http://console"
	direct := directCaller{api}
	return &client.Client{
		AccessServiceClient:      services.NewAccessServiceClient(direct, base),
		FleetServiceClient:       services.NewFleetServiceClient(direct, base),
		MatchmakingServiceClient: services.NewMatchmakingServiceClient(direct, base),
		NodeServiceClient:        services.NewNodeServiceClient(direct, base),
		PlacementServiceClient:   services.NewPlacementServiceClient(direct, base),
		PresenceServiceClient:    services.NewPresenceServiceClient(direct, base),
		ServerServiceClient:      services.NewServerServiceClient(direct, base),
		SessionServiceClient:     services.NewSessionServiceClient(direct, base),
		WorldServiceClient:       services.NewWorldServiceClient(direct, base),
	}
}

// withLogin returns a copy of a request that carries a login, and ends with ctx.
func withLogin(ctx context.Context, r *http.Request, login auth.Login) *http.Request {
	r = r.Clone(ctx)
	r.Header.Set("Authorization", "Bearer "+login.Bearer)
	r.Header.Set(dialing.ProjectHeader, login.Project)
	return r
}

type directCaller struct{ api http.Handler }

// Do implements connect.HTTPClient. Closing the reply's body ends the call, and waits for its handler.
func (d directCaller) Do(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	r = withLogin(ctx, r, auth.LoginOf(ctx))
	r.Header.Del("Accept-Encoding")
	body, writer := io.Pipe()
	reply := &pipedReply{PipeWriter: writer, header: http.Header{}, begun: make(chan *http.Response, 1)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			var err error
			if cause := recover(); cause != nil {
				slog.Error("a call of the console panicked", "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("control failed on %s; its log has the cause", r.URL.Path)
			}
			reply.WriteHeader(http.StatusInternalServerError)
			_, _ = writer.CloseWithError(err), r.Body.Close() // neither can fail
		}()
		d.api.ServeHTTP(reply, r)
		reply.Flush()
	}()
	response := <-reply.begun
	response.Body = pipedBody{body, func() { cancel(); <-done }}
	return response, nil
}

// pipedReply is the handler's end of a direct call.
type pipedReply struct {
	*io.PipeWriter
	header http.Header
	once   sync.Once
	begun  chan *http.Response
}

func (p *pipedReply) Header() http.Header { return p.header }

func (p *pipedReply) WriteHeader(status int) {
	p.once.Do(func() {
		p.begun <- &http.Response{StatusCode: status, Status: http.StatusText(status), ProtoMajor: 1, ProtoMinor: 1, Header: p.header.Clone()}
	})
}

func (p *pipedReply) Flush() { p.WriteHeader(http.StatusOK) }

func (p *pipedReply) Write(data []byte) (int, error) {
	p.Flush()
	return p.PipeWriter.Write(data)
}

type pipedBody struct {
	*io.PipeReader
	endCall func()
}

func (p pipedBody) Close() error {
	defer p.endCall()
	return p.PipeReader.Close()
}
