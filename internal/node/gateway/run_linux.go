package gateway

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/sidecar"
)

// checkInterval is how often the gateway looks whether it is still of use. It leaves after two checks without a route.
const checkInterval = 2 * time.Second

// server is the part of the gateway outside the loop. One goroutine runs it.
type server struct {
	relay *relay
	build string
	lock  *os.File
	// agents is the Unix socket.
	agents *net.UnixListener
	// successor is how the last agent would start a gateway.
	successor sidecar.Process
	// replaced is set once a successor has taken over.
	replaced bool
	// vacant counts the checks since there last was a route.
	vacant int
}

// Run is the gateway's main function. It returns when ctx ends, at SIGTERM, when the gateway has no routes or no
// directory any more, or when a successor has taken over. The process has to exit then, which closes its sockets.
func Run(ctx context.Context, dir string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	// The loop keeps one of these while it waits.
	runtime.GOMAXPROCS(2)

	s, err := open(dir)
	if errors.Is(err, disk.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	// The lock goes with the process, and so not before the ports are free.
	defer runtime.KeepAlive(s.lock)
	var routines sync.WaitGroup
	defer routines.Wait()
	defer s.agents.Close()
	defer stop()
	defer s.relay.do(func() { s.relay.stopped = true })
	conns := make(chan *link.Conn)
	routines.Go(s.relay.loop)
	routines.Go(func() { sidecar.ReturnMemory(ctx) })
	routines.Go(func() { s.relay.replies.keepSaving(ctx) })
	routines.Go(func() { s.accept(ctx, conns) })
	s.serve(ctx, conns, hangUps)
	return nil
}

func open(dir string) (s *server, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	// For sidecar.Listen.
	if err = os.Chdir(dir); err != nil {
		return nil, err
	}
	s = &server{build: buildOf("/proc/self/exe"), successor: sidecar.Process{Name: processName, Dir: dir}}
	if os.Getenv(successorVariable) != "" {
		return s, s.succeed()
	}
	if s.lock, err = disk.Lock("."); err != nil {
		return nil, err
	}
	if s.relay, err = newRelay(dir); err != nil {
		return nil, err
	}
	s.relay.replies = loadReplies(dir)
	if s.agents, err = sidecar.Listen(); err != nil {
		return nil, err
	}
	s.agents.SetUnlinkOnClose(false)
	return s, nil
}

func (s *server) accept(ctx context.Context, conns chan<- *link.Conn) {
	for ctx.Err() == nil {
		conn, err := s.agents.Accept()
		if err != nil {
			link.Pause(ctx, acceptRest) // out of descriptors
			continue
		}
		select {
		case conns <- link.NewConn(conn, 0):
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
}

// serve takes one agent at a time: all that a dead one asked for is done before the next is heard.
func (s *server) serve(ctx context.Context, conns <-chan *link.Conn, hangUps <-chan os.Signal) {
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	var agent *attendant
	defer func() { agent.dismiss() }()
	for !s.replaced {
		waiting, news, requests := conns, link.Bell(nil), (<-chan request)(nil)
		if agent != nil {
			waiting, requests = nil, agent.requests
		}
		if agent != nil && agent.greeted {
			news = s.relay.news
		}
		select {
		case conn := <-waiting:
			agent = attend(conn)
		case r, open := <-requests:
			if open {
				agent.greeted = true
				agent.send(s.handle(r))
				continue
			}
			agent.dismiss()
			agent = nil
			if s.relay.do(func() { s.relay.attended = false }); s.isEmpty() {
				return
			}
		case <-news:
			agent.send(s.takeNews())
		case <-hangUps:
			if err := s.restart(); err != nil {
				slog.Error("the gateway goes on as it is", "error", err)
			}
		case <-checks.C:
			if !s.isOfUse() {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// isEmpty needs no turn in the loop: only this goroutine's jobs add and remove routes.
func (s *server) isEmpty() bool { return len(s.relay.routes) == 0 }

func (s *server) isOfUse() bool {
	if s.vacant++; !s.isEmpty() {
		s.vacant = 0
	}
	_, err := os.Stat("lock")
	return s.vacant <= 2 && !errors.Is(err, fs.ErrNotExist)
}
