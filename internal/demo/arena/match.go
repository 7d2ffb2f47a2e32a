package arena

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/berth/berth/sdk/gameserver"
)

// BotAttribute is the ticket attribute that marks a bot.
const BotAttribute = "bot"

// lastEntry is how much of a round has to be left for backfill to be worth a newcomer's while.
const lastEntry = 4 * ticksPerSecond

var errOver = errors.New("the match is over")

// match joins a game to its session and its players' connections.
type match struct {
	session *gameserver.Session
	// serving counts the guests.
	serving sync.WaitGroup

	mu   sync.Mutex
	game *game
	// guests is keyed by seat.
	guests map[string]*guest
	closed bool
}

type guest struct {
	player        *player
	skip, skipped int
	// A guest who has not taken the last frame misses the next.
	frames chan *frame
	last   chan ending
}

func newMatch(session *gameserver.Session) *match {
	return &match{session: session, game: newGame(rand.New(rand.NewPCG(rand.Uint64(), 0))), guests: map[string]*guest{}}
}

// run plays until the round is finished or the server has to stop, and returns when the players have been told.
func (m *match) run(ctx context.Context, server *gameserver.Server) (finished bool) {
	ticks := time.NewTicker(time.Second / ticksPerSecond)
	defer ticks.Stop()
	for backfilling := true; ; <-ticks.C {
		// A drain leaves time, in which the round may still be finished.
		if t, stopping := server.Termination(); stopping && (t.Cause != "drain" || time.Until(t.Time) < time.Second) {
			m.close(ending{Cause: "stopped", Text: stopText(t)})
			return false
		}
		wantsPlayers, over := m.tick()
		if over {
			m.close(ending{Cause: "finished"})
			return true
		}
		if wantsPlayers != backfilling {
			backfilling = wantsPlayers
			m.setBackfill(ctx, backfilling)
		}
	}
}

func stopText(t gameserver.Termination) string {
	switch t.Cause {
	case "requested":
		return "An operator ended this session."
	case "shutdown":
		return "The demo has ended."
	}
	return fmt.Sprintf("The server was stopped: %s.", t.Message)
}

// setBackfill holds up the round for a moment at most.
func (m *match) setBackfill(ctx context.Context, open bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := m.session.SetBackfill(ctx, gameserver.Backfill{Open: open}); err != nil {
		log.Printf("backfill stays as it is: %v", err)
	}
}

func (m *match) tick() (wantsPlayers, over bool) {
	kicks := m.session.Kicks()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, kick := range kicks {
		if g := m.guests[kick.Seat]; g != nil {
			log.Printf("%q is kicked: %q", kick.Player, kick.Reason)
			m.dismiss(kick.Seat, ending{Cause: "kicked", Text: kick.Reason})
		}
	}
	m.game.step()
	now := m.game.frame()
	for _, g := range m.guests {
		if g.skipped++; g.skipped > g.skip || m.game.over() {
			g.skipped = 0
			select {
			case g.frames <- now:
			default:
			}
		}
	}
	m.closed = m.game.over()
	return m.game.length == 0 || m.game.length-m.game.tick > lastEntry, m.closed
}

// dismiss needs mu.
func (m *match) dismiss(seat string, last ending) {
	g := m.guests[seat]
	delete(m.guests, seat)
	m.game.leave(g.player)
	last.Score = m.game.score
	g.last <- last
}

func (m *match) close(last ending) {
	m.mu.Lock()
	m.closed = true
	log.Printf("round %s: %s %d, %s %d", last.Cause, teams[0], m.game.score[0], teams[1], m.game.score[1])
	for seat := range m.guests {
		m.dismiss(seat, last)
	}
	m.mu.Unlock()
	m.serving.Wait()
}

// serve is door.admit once the hello has come.
func (m *match) serve(ctx context.Context, conn *websocket.Conn, h hello) error {
	seat, err := m.session.AcceptPlayer(ctx, h.Seat)
	if err != nil {
		return fmt.Errorf("that seat is not good here (%s)", gameserver.Reason(err))
	}
	roster, _ := m.session.Roster(ctx) // without it the player counts as a person
	bot := slices.ContainsFunc(roster, func(member gameserver.Member) bool {
		return member.ID == seat.ID && member.Attributes[BotAttribute] != nil
	})
	g, err := m.enter(seat, bot, h.Skip)
	if err != nil {
		return err
	}
	defer m.serving.Done()
	connected, hangUp := context.WithCancel(ctx)
	defer hangUp()
	go func() {
		defer hangUp()
		m.takeInputs(connected, conn, g)
	}()
	m.show(connected, conn, g)
	if m.drop(seat.ID, g) {
		log.Printf("%q leaves early", seat.Player)
		// This frees the seat for backfill.
		if err := m.session.RemovePlayer(context.WithoutCancel(ctx), seat.ID); err != nil {
			log.Printf("the seat of %q was not freed: %v", seat.Player, err)
		}
	}
	return nil
}

func (m *match) enter(seat gameserver.Seat, bot bool, skip int) (*guest, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.closed:
		return nil, errOver
	case m.guests[seat.ID] != nil:
		return nil, errors.New("somebody is in that seat already")
	}
	g := &guest{player: m.game.join(seat.Player, seat.Team, bot), skip: skip, frames: make(chan *frame, 1), last: make(chan ending, 1)}
	m.guests[seat.ID] = g
	m.serving.Add(1)
	log.Printf("%q joins %s", seat.Player, teams[g.player.team])
	return g, nil
}

func (m *match) takeInputs(ctx context.Context, conn *websocket.Conn, g *guest) {
	for {
		var in input
		if wsjson.Read(ctx, conn, &in) != nil {
			return
		}
		m.mu.Lock()
		m.game.steer(g.player, in)
		m.mu.Unlock()
	}
}

// show sends a guest all its messages.
func (m *match) show(ctx context.Context, conn *websocket.Conn, g *guest) {
	m.mu.Lock()
	next := message{Welcome: welcomeFor(g.player)}
	m.mu.Unlock()
	for send(ctx, conn, next) == nil {
		select {
		case now := <-g.frames:
			next = message{Frame: now}
		case last := <-g.last:
			sayLast(ctx, conn, last)
			return
		case <-ctx.Done():
			return
		}
	}
}

// drop takes out a guest whose connection has ended, and reports whether they were still in the game.
func (m *match) drop(seat string, g *guest) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	present := m.guests[seat] == g
	if present {
		m.dismiss(seat, ending{})
	}
	return present
}
