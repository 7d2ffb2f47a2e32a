package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"log/slog"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/worlds"
	"github.com/berth/berth/internal/pki"
)

const (
	redialPause    = 100 * time.Millisecond
	maxRedialPause = time.Second
	// longestConnection makes sure that the games' certificate is issued anew long before it expires.
	longestConnection = pki.LeafLifetime / 12
	maxLogReads       = 4
)

var errAway = fault.Unavailable.Errorf("control cannot be reached from this node; try again")

// uplink keeps the agent connected to control.
type uplink struct {
	agent       *Agent
	instance    string
	certificate *gameCertificate
	closing     atomic.Bool
	// settled is closed at the first connection, or at a refusal that trying again cannot mend.
	settled chan struct{}
	refusal error
	// confirmedAt is when control last spoke. It belongs to run.
	confirmedAt time.Time
	// markedAt is when the contact file was last touched. It belongs to run.
	markedAt time.Time

	mu      sync.Mutex
	current *connection
	// changed is closed and replaced whenever current is.
	changed chan struct{}
	// unreported holds the servers and worlds that have changed since they were last sent.
	unreported map[string]bool
	bell       link.Bell
}

// connection is one stay with control.
type connection struct {
	lost  <-chan struct{}
	calls link.Pending[link.Reply]
	// next is guarded by the uplink's mutex.
	next link.Up
}

func newUplink(a *Agent) (*uplink, error) {
	u := &uplink{
		agent: a, instance: rand.Text(), confirmedAt: time.Now(),
		settled: make(chan struct{}), changed: make(chan struct{}), unreported: map[string]bool{}, bell: link.NewBell(),
	}
	if info, err := os.Stat(u.contactFile()); err == nil {
		u.confirmedAt = info.ModTime()
	}
	if err := u.offer(nil).Validate(); err != nil {
		return nil, err
	}
	var err error
	u.certificate, err = newGameCertificate(a.config.CertFile, a.config.KeyFile)
	return u, err
}

// contactFile has the time of the last contact with control, so that the next agent knows how long the outage was.
func (u *uplink) contactFile() string { return filepath.Join(u.agent.config.Dir, "contact") }

func (u *uplink) confirm() {
	if u.confirmedAt = time.Now(); u.confirmedAt.Sub(u.markedAt) >= exchange.OutageGap {
		u.markedAt = u.confirmedAt
		_ = os.WriteFile(u.contactFile(), nil, 0o600) // without it an outage counts as longer
	}
}

func (u *uplink) offer(local net.Addr) fleet.Offer {
	offer := u.agent.config.Offer
	address := "127.0.0.1"
	if tcp, ok := local.(*net.TCPAddr); ok {
		address = tcp.IP.String()
	}
	offer.Name, offer.Address = cmp.Or(offer.Name, u.agent.identity.Name), cmp.Or(offer.Address, address)
	return offer
}

func (u *uplink) run() {
	ctx := u.agent.running
	everConnected, lastCause := false, ""
	for wait := redialPause; ; wait = min(2*wait, maxRedialPause) {
		err := u.connect(ctx, func() {
			if !everConnected {
				close(u.settled)
			}
			everConnected, lastCause, wait = true, "", redialPause
		})
		if ctx.Err() != nil {
			return
		}
		// An agent that has servers to look after keeps running, whatever control thinks of it.
		if isFinal(err) && !everConnected && len(u.agent.allServers())+len(u.agent.worlds.IDs()) == 0 {
			u.refusal = err
			close(u.settled)
			return
		}
		if err.Error() != lastCause {
			lastCause = err.Error()
			slog.Warn("not connected to control; servers keep running, and the agent keeps trying", "cause", err)
		}
		if !link.Pause(ctx, wait/2+mathrand.N(wait/2)) {
			return
		}
	}
}

func isFinal(err error) bool {
	switch fault.From(err).Code.Kind() {
	case fault.KindInvalid, fault.KindConflict, fault.KindUnauthenticated, fault.KindForbidden:
		return true
	default:
		return false
	}
}

// connect runs one connection, and returns why it ended.
func (u *uplink) connect(ctx context.Context, welcomed func()) error {
	stream, err := u.agent.config.Dial(ctx)
	if err != nil {
		return err
	}
	conn := link.NewConn(stream, link.Patience)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithTimeout(ctx, longestConnection)
	defer cancel()
	defer conn.Close()
	context.AfterFunc(ctx, conn.Close)

	offer := u.offer(stream.LocalAddr())
	message, err := u.greet(conn, offer)
	if err != nil {
		return err
	}
	slog.Info("connected to control", "node", offer.Name, "region", offer.Region, "address", offer.Address)
	current := &connection{lost: ctx.Done()}
	u.setCurrent(current)
	defer u.setCurrent(nil)
	welcomed()
	helpers.Go(func() {
		defer cancel()
		u.send(ctx, conn, current)
	})
	publicBind, _ := netip.ParseAddr(bindAddress(u.agent.config.Bind, offer.Address)) // it is always an address
	logReads := make(chan struct{}, maxLogReads)
	for {
		u.confirm()
		for _, desired := range message.Servers {
			u.agent.want(desired, place{Node: offer.Name, Region: offer.Region, Host: offer.Address, DNSName: offer.DNSName})
		}
		for _, desired := range message.Worlds {
			u.agent.worlds.Want(desired, worlds.Place{Region: offer.Region, Host: offer.Address, Bind: publicBind})
		}
		for _, order := range message.Orders {
			helpers.Go(func() {
				outcome, err := u.agent.worlds.Obey(ctx, order.Order, publicBind)
				u.post(func() {
					current.next.Outcomes = append(current.next.Outcomes, link.Outcome{Number: order.Number, Outcome: outcome, Error: fault.From(err)})
				})
			})
		}
		for _, reply := range message.Replies {
			current.calls.Answer(reply.Number, reply)
		}
		for _, request := range message.LogRequests {
			helpers.Go(func() {
				logReads <- struct{}{}
				defer func() { <-logReads }()
				chunk := u.readLog(request)
				u.post(func() { current.next.Logs = append(current.next.Logs, chunk) })
			})
		}
		message = link.Down{}
		if err := conn.Receive(&message); err != nil {
			return err
		}
	}
}

func (u *uplink) greet(conn *link.Conn, offer fleet.Offer) (welcome link.Down, err error) {
	hello := exchange.Hello{
		Identity: u.agent.identity.Secret, Instance: u.instance, Offer: offer, Away: time.Since(u.confirmedAt),
		Closing: u.closing.Load(), CertificateRequest: u.certificate.request,
	}
	ids := u.agent.worlds.IDs()
	for _, s := range u.agent.allServers() {
		ids = append(ids, s.id)
	}
	hello.Servers, hello.Worlds = u.observe(slices.Values(ids))
	if err := cmp.Or(conn.Send(link.Up{Hello: &hello}), conn.Receive(&welcome)); err != nil {
		return welcome, err
	}
	if welcome.Refusal != nil {
		return welcome, welcome.Refusal
	}
	if welcome.Certificate != "" {
		u.certificate.chain.Store(new([]byte(welcome.Certificate)))
	}
	return welcome, nil
}

func (u *uplink) observe(ids iter.Seq[string]) (servers []exchange.Observed, seenWorlds []exchange.ObservedWorld) {
	for id := range ids {
		if s := u.agent.server(id); s != nil {
			if seen, started := s.observed(); started {
				servers = append(servers, seen)
			}
		} else if seen, ok := u.agent.worlds.Observed(id); ok {
			seenWorlds = append(seenWorlds, seen)
		}
	}
	return servers, seenWorlds
}

func (u *uplink) readLog(request link.LogRequest) link.LogChunk {
	var chunk link.LogChunk
	// The id becomes a file name.
	err := words.CheckName("the server id", request.Server)
	if world.IsID(request.Server) {
		chunk, err = u.agent.worlds.ReadLog(request)
	} else if err == nil {
		chunk, err = u.agent.config.Runtime.ReadLog(request)
	}
	chunk.Number, chunk.Error = request.Number, fault.From(err)
	return chunk
}

// send writes whatever is posted at once, and a heartbeat at each interval.
func (u *uplink) send(ctx context.Context, conn *link.Conn, current *connection) {
	heartbeat := time.NewTicker(exchange.HeartbeatInterval)
	defer heartbeat.Stop()
	for {
		beat := false
		select {
		case <-ctx.Done():
			return
		case <-u.bell:
		case <-heartbeat.C:
			beat = true
		}
		u.mu.Lock()
		message, ids := current.next, u.unreported
		current.next, u.unreported = link.Up{}, map[string]bool{}
		u.mu.Unlock()
		message.Servers, message.Worlds = u.observe(maps.Keys(ids))
		// Read last, so that no server is reported as stopped for a shutdown that is not.
		message.Heartbeat, message.Closing = beat, u.closing.Load()
		if conn.Send(message) != nil {
			return
		}
	}
}

func (u *uplink) post(add func()) {
	u.mu.Lock()
	add()
	u.mu.Unlock()
	u.bell.Ring()
}

// report sends the state of a server or a world soon. It never blocks.
func (u *uplink) report(id string) {
	u.post(func() { u.unreported[id] = true })
}

func (u *uplink) setCurrent(current *connection) {
	u.mu.Lock()
	defer u.mu.Unlock()
	close(u.changed)
	u.current, u.changed = current, make(chan struct{})
}

func (u *uplink) connection() (current *connection, changed <-chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.current, u.changed
}

func (u *uplink) connected() bool {
	current, _ := u.connection()
	return current != nil
}

func (u *uplink) awaitConnection(ctx context.Context) error {
	for {
		current, changed := u.connection()
		if current != nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return errAway
		}
	}
}
