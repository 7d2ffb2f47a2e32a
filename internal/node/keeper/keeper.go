package keeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/sidecar"
)

type keeper struct {
	layout Layout
	// changed rings when a server's status has changed.
	changed link.Bell

	mu      sync.Mutex
	servers map[string]*server
	// unsent and printed hold the servers whose status, or log, has changed since the agent was told.
	unsent, printed map[string]bool
}

// Run is the keeper's main function. It returns when no agent is connected and no server runs.
func Run(ctx context.Context, layout Layout) error {
	// Catching these also restores their default action for the servers, if they came in ignored.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP)
	// For sidecar.Listen.
	if err := os.Chdir(layout.keeperDir()); err != nil {
		return err
	}
	lock, err := disk.Lock(".")
	if errors.Is(err, disk.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, err := sidecar.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	agents := make(chan net.Conn)
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors
				continue
			}
			agents <- conn
		}
	}()

	go sidecar.ReturnMemory(ctx)
	k := &keeper{layout: layout, changed: link.NewBell(), servers: map[string]*server{}, unsent: map[string]bool{}, printed: map[string]bool{}}
	impatient := time.After(sidecar.FirstContact)
	for {
		select {
		case conn := <-agents:
			// One at a time: all that a dead agent asked for is done before its successor is heard.
			k.serve(link.NewConn(conn, 0))
		case <-k.changed:
		case <-impatient:
		}
		if !k.anyRunning() {
			return nil
		}
	}
}

func (k *keeper) anyRunning() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range k.servers {
		if s.status().Exit == nil {
			return true
		}
	}
	return false
}

// announce queues news of a server for the agent. It never blocks, so a stalled agent stalls no game.
func (k *keeper) announce(news map[string]bool, id string) {
	k.mu.Lock()
	news[id] = true
	k.mu.Unlock()
	k.changed.Ring()
}

func (k *keeper) takeUnsent() (answers []answer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id := range k.unsent {
		if s := k.servers[id]; s != nil {
			answers = append(answers, answer{Status: new(s.status())})
		}
	}
	if len(k.printed) > 0 {
		answers = append(answers, answer{Printed: slices.Collect(maps.Keys(k.printed))})
	}
	clear(k.unsent)
	clear(k.printed)
	return answers
}

func (k *keeper) serve(conn *link.Conn) {
	defer conn.Close()
	requests := sidecar.Requests[request](conn)
	for {
		var answers []answer
		select {
		case r, open := <-requests:
			if !open {
				return
			}
			status, err := k.handle(r)
			answers = []answer{{Number: r.Number, Status: status}}
			if err != nil {
				answers[0].Error = err.Error()
			}
		case <-k.changed:
			answers = k.takeUnsent()
		}
		for _, a := range answers {
			_ = conn.Send(a) // the next agent asks for every status
		}
	}
}

func (k *keeper) handle(r request) (*Status, error) {
	k.mu.Lock()
	s := k.servers[r.ID]
	if r.Verb == verbRelease {
		delete(k.servers, r.ID)
	}
	k.mu.Unlock()
	switch {
	case r.Verb == verbRelease:
		return nil, nil
	case r.Verb == verbKeep:
		return k.keep(s, r)
	case s == nil:
		return nil, fmt.Errorf("the keeper does not hold server %s", r.ID)
	case r.Verb == verbSignal:
		return nil, s.signal(r.Text)
	case r.Verb == verbConsole:
		return nil, s.console(r.Text)
	default:
		return nil, fmt.Errorf("this keeper does not know %q", r.Verb)
	}
}

func (k *keeper) keep(s *server, r request) (*Status, error) {
	if s != nil {
		return new(s.status()), nil
	}
	s = &server{layout: k.layout, id: r.ID, announce: func() { k.announce(k.unsent, r.ID) }, printed: func() { k.announce(k.printed, r.ID) }}
	switch {
	case s.adopt():
	case r.Command == nil:
		return nil, nil
	default:
		if err := s.start(*r.Command); err != nil {
			return nil, err
		}
	}
	k.mu.Lock()
	k.servers[r.ID] = s
	k.mu.Unlock()
	return new(s.status()), nil
}
