// Package gameserver is Berth's server SDK: what a game server written in Go calls.
//
// A server connects, opens its ports and says that it is ready. It then takes a session, finalizes
// it, accepts and removes players, and ends it. After that it may become ready again, or end itself.
//
// Every call waits and tries again while the node's agent or control is away, until its context ends.
package gameserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/berth/berth/internal/dialing"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
)

var (
	// ErrNotHosted says that the program was not started by Berth for a game with "ready: {sdk: berth}".
	ErrNotHosted = errors.New(`this program must be started by Berth, from a game with "ready: {sdk: berth}"`)
	// ErrTerminating says that the server is going to be stopped, and so gets no further session.
	ErrTerminating = errors.New("the server is being stopped")
	// ErrClosed says that Close or End has been called.
	ErrClosed = errors.New("the connection to Berth is closed")
)

// Reason returns the exact cause of a call's error, such as "seat_expired", or "" if Berth gave none.
func Reason(err error) string { return dialing.Reason(err) }

// Options are the choices of Connect. The zero value is fine.
type Options struct {
	// Health is called at intervals. Three false results in a row, or none for the
	// game's health.timeout, stop the server. Without it the server is healthy while it runs.
	Health func() bool
}

// Info says where a server runs.
type Info struct {
	Server, Fleet, Region string
	// Host and DNSName are what players connect to.
	Host, DNSName string
	// Ports has the ports of the game's manifest, by name.
	Ports map[string]int
}

// Termination is why and when a server will be stopped.
type Termination struct {
	// Cause is a word such as "drain", "scale_down" or "unhealthy". Later versions may add causes.
	Cause   string
	Message string
	// Time is when the process is killed if it still runs.
	Time time.Time
}

// Server is a game server's connection to Berth. It is safe for concurrent use.
type Server struct {
	agent       berthv1connect.ServerSDKServiceClient
	http        *dialing.HTTPClient
	open        context.Context
	close       context.CancelCauseFunc
	routines    sync.WaitGroup
	terminating chan struct{}

	mu   sync.Mutex
	view *berthv1.WatchResponse
	// changed is closed and replaced whenever view is.
	changed chan struct{}
	// taken is the last session that NextSession returned.
	taken string
}

// Connect reaches the agent that started this process. ctx bounds only the connecting.
func Connect(ctx context.Context, options Options) (*Server, error) {
	url := os.Getenv("BERTH_SDK_URL")
	if url == "" {
		return nil, ErrNotHosted
	}
	http, err := dialing.NewHTTPClient(os.Getenv("BERTH_SDK_TOKEN"), "", os.Getenv("BERTH_SDK_CA_FILE"))
	if err != nil {
		return nil, err
	}
	http.UseHTTP1()
	s := &Server{agent: berthv1connect.NewServerSDKServiceClient(http, url), http: http, terminating: make(chan struct{}), changed: make(chan struct{})}
	s.open, s.close = context.WithCancelCause(context.WithoutCancel(ctx))
	s.routines.Go(func() { s.close(dialing.Retry(s.open, s.watch)) })
	if err := s.await(ctx, func() bool { return s.view != nil }); err != nil {
		s.Close()
		return nil, fmt.Errorf("connect to the agent: %w", err)
	}
	// Close does not wait for this one, because a game's Health may hang.
	go s.reportHealth(options.Health)
	return s, nil
}

func (s *Server) watch() error {
	stream, err := s.agent.Watch(s.open, &berthv1.WatchRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	for stream.Receive() {
		s.mu.Lock()
		first := s.view.GetTermination() == nil
		// Once announced, a termination stays.
		if stream.Msg().GetTermination() == nil {
			stream.Msg().Termination = s.view.GetTermination()
		}
		if s.view = stream.Msg(); first && s.view.GetTermination() != nil {
			close(s.terminating)
		}
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
	return dialing.Broken(stream.Err())
}

func (s *Server) current() *berthv1.WatchResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

// await returns once done, which runs under the lock, is true.
func (s *Server) await(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		finished, changed := done(), s.changed
		s.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.open.Done():
			return context.Cause(s.open)
		}
	}
}

func (s *Server) reportHealth(health func() bool) {
	for {
		interval := s.current().GetHealthInterval().AsDuration()
		select {
		case <-s.open.Done():
			return
		case <-time.After(interval):
		}
		request := &berthv1.ReportHealthRequest{Healthy: health == nil || health()}
		_, _ = call(s.open, s, s.agent.ReportHealth, request) // a missing report is itself the signal
	}
}

// call makes one call, and repeats it while Berth is away.
func call[Request, Response any](ctx context.Context, s *Server, method func(context.Context, *Request) (*Response, error), request *Request) (response *Response, err error) {
	err = dialing.Retry(ctx, func() error {
		if s.open.Err() != nil {
			return context.Cause(s.open)
		}
		response, err = method(ctx, request)
		return err
	})
	return response, err
}

// Info returns where the server runs.
func (s *Server) Info() Info {
	view := s.current()
	info := Info{Server: view.GetServer(), Fleet: view.GetFleet(), Region: view.GetRegion(), Host: view.GetHost(), DNSName: view.GetDnsName(), Ports: map[string]int{}}
	for name, port := range view.GetPorts() {
		info.Ports[name] = int(port)
	}
	return info
}

// Ready says that the server can take a session: once its ports are open, and again after each Session.End.
func (s *Server) Ready(ctx context.Context) error {
	_, err := call(ctx, s, s.agent.Ready, &berthv1.ReadyRequest{})
	return err
}

// NextSession waits for the server's next session. It returns ErrTerminating if the server is to be stopped instead.
func (s *Server) NextSession(ctx context.Context) (*Session, error) {
	var session *Session
	err := s.await(ctx, func() bool {
		if assigned := s.view.GetSession(); assigned != nil && assigned.GetId() != s.taken {
			s.taken, session = assigned.GetId(), &Session{server: s, first: assigned}
		}
		return session != nil || s.view.GetTermination() != nil
	})
	if err == nil && session == nil {
		err = ErrTerminating
	}
	return session, err
}

// Terminating returns a channel that is closed once the server is going to be stopped.
func (s *Server) Terminating() <-chan struct{} { return s.terminating }

// Termination returns why and when the server will be stopped, if it will. The time can come closer.
func (s *Server) Termination() (Termination, bool) {
	t := s.current().GetTermination()
	if t == nil {
		return Termination{}, false
	}
	return Termination{Cause: t.GetCause(), Message: t.GetMessage(), Time: t.GetTime().AsTime()}, true
}

// Certificate returns the node's TLS certificate for games, and the name that clients should verify.
func (s *Server) Certificate(ctx context.Context) (certificate tls.Certificate, hostName string, err error) {
	response, err := call(ctx, s, s.agent.GetCertificate, &berthv1.GetCertificateRequest{})
	if err != nil {
		return certificate, "", err
	}
	certificate, err = tls.LoadX509KeyPair(response.GetCertificateFile(), response.GetKeyFile())
	return certificate, response.GetHostName(), err
}

// End says that the process is about to exit on purpose, ends any session, and closes the connection.
// The process then has 30 seconds to exit.
func (s *Server) End(ctx context.Context) error {
	defer s.Close()
	_, err := call(ctx, s, s.agent.Ending, &berthv1.EndingRequest{})
	return err
}

// Close drops the connection without telling Berth anything.
func (s *Server) Close() {
	s.close(ErrClosed)
	s.routines.Wait()
	s.http.Close()
}
