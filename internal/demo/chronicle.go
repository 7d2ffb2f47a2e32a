package demo

import (
	"context"
	"fmt"
	"time"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// talkative is how long the bots' doings are told. Those of people always are.
const talkative = time.Minute

// chronicle tells and counts what the platform's events report, with details from the records that they name.
// It counts as they come because a long run outlasts those records. One goroutine uses it at a time.
type chronicle struct {
	berth        *client.Client
	launched     time.Time
	narrate      func(string)
	worldAddress string

	cursor  string
	summary Summary
	// matches holds the sessions that have a player and have not ended.
	matches map[string]*playedMatch
	asleep  bool
	// hushed is set once only people's doings are told.
	hushed bool
}

type playedMatch struct {
	number   int
	attended bool
}

func beginChronicle(ctx context.Context, berth *client.Client, launched time.Time, narrate func(string)) (*chronicle, error) {
	c := &chronicle{berth: berth, launched: launched, narrate: narrate, matches: map[string]*playedMatch{}, summary: Summary{Matches: map[string]int{}}}
	if hasWorld {
		response, err := berth.GetWorld(ctx, &berthv1.GetWorldRequest{Name: world})
		if err != nil {
			return nil, err
		}
		c.worldAddress, c.asleep = gameAddress(Host, response.GetWorld().GetPorts()), response.GetWorld().GetState() == "asleep"
	}
	now, err := c.peek(ctx)
	c.cursor = now.GetCursor()
	return c, err
}

// peek returns the first message of a stream, which comes at once.
func (c *chronicle) peek(ctx context.Context) (*berthv1.WatchEventsResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := c.berth.WatchEvents(ctx, c.request())
	if err != nil {
		cancel()
		return nil, err
	}
	defer stream.Close()
	defer cancel()
	if !stream.Receive() {
		return nil, fmt.Errorf("read the events: %w", stream.Err())
	}
	return stream.Msg(), nil
}

func (c *chronicle) request() *berthv1.WatchEventsRequest {
	return &berthv1.WatchEventsRequest{Cursor: c.cursor, Kinds: []string{"session", "seat", "match", "world", "player-session"}}
}

// follow takes events until ctx ends.
func (c *chronicle) follow(ctx context.Context) error {
	for event, err := range c.berth.Events(ctx, c.request()) {
		if ctx.Err() != nil {
			break
		}
		if err == nil {
			err = c.take(context.WithoutCancel(ctx), event)
		}
		if err != nil {
			return fmt.Errorf("follow the events: %w", err)
		}
	}
	return nil
}

// catchUp counts, without telling them, the events that follow has left.
func (c *chronicle) catchUp(ctx context.Context) error {
	c.narrate = func(string) {}
	for {
		batch, err := c.peek(ctx)
		if err != nil || batch.GetCursor() == c.cursor {
			return err
		}
		for _, event := range batch.GetEvents() {
			if err := c.take(ctx, event); err != nil {
				return err
			}
		}
		c.cursor = batch.GetCursor()
	}
}

func (c *chronicle) take(ctx context.Context, event *berthv1.Event) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	switch event.GetKind() {
	case "seat":
		err = c.onSeat(ctx, event)
	case "session":
		c.onSession(event)
	case "match":
		err = c.onMatch(ctx, event)
	case "world":
		c.onWorld(event)
	case "player-session":
		err = c.onVisit(ctx, event)
	}
	c.cursor = event.GetCursor()
	// A record can be gone by now, such as after this machine was suspended for longer than they are kept.
	if client.Reason(err) == "not_found" {
		return nil
	}
	return err
}

func (c *chronicle) since(event *berthv1.Event) time.Duration {
	return event.GetTime().AsTime().Sub(c.launched)
}

// tell narrates an event. personal says that it concerns a person.
func (c *chronicle) tell(event *berthv1.Event, personal bool, format string, args ...any) {
	if !c.hushed && c.since(event) > talkative {
		c.hushed = true
		c.narrate("The bots play on. From here on, only what people do is told; the console shows the rest.")
	}
	if personal || !c.hushed {
		c.narrate(fmt.Sprintf("%6.1fs  ", c.since(event).Seconds()) + fmt.Sprintf(format, args...))
	}
}

// onSeat counts a match as played once a player has taken a seat in it.
func (c *chronicle) onSeat(ctx context.Context, event *berthv1.Event) error {
	if event.GetState() != "active" {
		return nil
	}
	c.summary.Seated++
	m := c.matches[event.GetSession()]
	if m == nil {
		response, err := c.berth.GetSession(ctx, &berthv1.GetSessionRequest{Id: event.GetSession()})
		if err != nil {
			return err
		}
		session := response.GetSession()
		if c.summary.Matches[session.GetRegion()]++; c.summary.Played() == 1 {
			c.summary.FirstMatch = c.since(event)
		}
		m = &playedMatch{number: c.summary.Played()}
		c.matches[event.GetSession()] = m
		c.tell(event, false, "Match %d starts in %s, on the server at %s.", m.number, session.GetRegion(), gameAddress(session.GetHost(), session.GetPorts()))
	}
	if !isBot(event.GetPlayer()) {
		m.attended = true
		c.tell(event, true, "%s takes a seat in match %d.", event.GetPlayer(), m.number)
	}
	return nil
}

func (c *chronicle) onSession(event *berthv1.Event) {
	if m := c.matches[event.GetId()]; m != nil && (event.GetState() == "ended" || event.GetState() == "failed") {
		delete(c.matches, event.GetId())
		c.tell(event, m.attended, "Match %d is over: %s.", m.number, event.GetReason())
	}
}

func (c *chronicle) onMatch(ctx context.Context, event *berthv1.Event) error {
	if event.GetState() != "completed" {
		return nil
	}
	match, err := c.berth.GetMatch(ctx, &berthv1.GetMatchRequest{Id: event.GetId()})
	if err != nil || match.GetMatch().GetFills() == "" {
		return err
	}
	c.summary.Backfills++
	ticket, err := c.berth.GetTicket(ctx, &berthv1.GetTicketRequest{Id: match.GetMatch().GetFills()})
	if m := c.matches[ticket.GetTicket().GetSession()]; m != nil {
		c.tell(event, m.attended, "A seat in match %d came free, and backfill gives it to a waiting player.", m.number)
	}
	return err
}

func (c *chronicle) onWorld(event *berthv1.Event) {
	switch {
	case event.GetId() != world:
	case event.GetState() == "asleep":
		c.asleep = true
		c.tell(event, false, "The world %s is empty, and falls asleep.", world)
	case event.GetState() == "awake" && c.asleep:
		c.asleep = false
		c.summary.Wakes++
		c.tell(event, false, "The world %s wakes.", world)
	}
}

func (c *chronicle) onVisit(ctx context.Context, event *berthv1.Event) error {
	if event.GetState() != "active" {
		return nil
	}
	response, err := c.berth.GetPlayerSession(ctx, &berthv1.GetPlayerSessionRequest{Id: event.GetId()})
	visit := response.GetPlayerSession()
	if err != nil || visit.GetWorld() != world || visit.GetConnection() == "" {
		return err
	}
	connection, err := c.berth.GetConnection(ctx, &berthv1.GetConnectionRequest{Id: visit.GetConnection()})
	name, waited := visit.GetPlayer().GetName(), ""
	if connection.GetConnection().GetServerWasAsleep() {
		wait := connection.GetConnection().GetWaitDuration().AsDuration()
		c.summary.Waits.add(wait)
		waited = ", after waiting " + milliseconds(wait) + " for it to wake"
	}
	c.tell(event, !isBot(name), "%s joins %s%s.", name, world, waited)
	return err
}
