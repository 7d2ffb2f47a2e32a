package gamelift

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// maxServerWait is how long CreateGameSession waits for a server to start. Many clients give up at 30 seconds.
const maxServerWait = 25 * time.Second

const (
	acceptAll      = "ACCEPT_ALL"
	denyAll        = "DENY_ALL"
	noProtection   = "NoProtection"
	fullProtection = "FullProtection"
)

type sessionRef struct {
	GameSessionID string `json:"GameSessionId" need:"" size:"1..512"`
}

type sessionReply struct{ GameSession gameSession }

func (c call) replyWith(s session.Session, err error) (sessionReply, error) {
	if err != nil {
		return sessionReply{}, err
	}
	shown, err := c.showSessions([]session.Session{s})
	return sessionReply{shown[0]}, err
}

type createSessionInput struct {
	target
	MaximumPlayerSessionCount int        `need:"" size:"1..200"`
	Name                      string     `size:"1..1024"`
	GameProperties            []property `size:"..16"`
	GameSessionData           string     `size:"1..262144"`
	CreatorID                 string     `json:"CreatorId" size:"1..1024"`
	IdempotencyToken          string     `size:"1..48" match:"[a-zA-Z0-9-]+"`
	// GameSessionID is the token's older name.
	GameSessionID string `json:"GameSessionId" size:"1..48" match:"[a-zA-Z0-9-]+"`
}

func (c call) createGameSession(in createSessionInput) (sessionReply, error) {
	if in.IdempotencyToken = cmp.Or(in.IdempotencyToken, in.GameSessionID); in.GameSessionID != "" && in.GameSessionID != in.IdempotencyToken {
		return sessionReply{}, fault.Invalid.Errorf("GameSessionId is the older name of IdempotencyToken; give one of them")
	}
	in.GameSessionID = ""
	// Clients build the list from a map, in any order.
	slices.SortStableFunc(in.GameProperties, byPropertyKey)
	var content string
	if in.IdempotencyToken != "" {
		content = digest(in)
	}

	var updates chan *session.Placement
	stop := func() {}
	p, err := decide(c, func(tx state.Tx) (session.Placement, error) {
		p, err := c.placeSession(tx, in, content)
		if err == nil {
			updates, stop = c.Watches.Placements.Watch(p.ID)
		}
		return p, err
	})
	defer stop()
	if err == nil {
		p, err = c.awaitSession(p, updates)
	}
	switch {
	case err != nil:
		return sessionReply{}, err
	case sessionOf(p) == "":
		return sessionReply{}, &wire.Error{Type: "FleetCapacityExceededException", Message: "no server can take the session: " + p.Reason}
	}
	return c.replyWith(c.stored().sessionByID(sessionOf(p)))
}

func byPropertyKey(a, b property) int { return strings.Compare(a.Key, b.Key) }

func sessionOf(p session.Placement) string { return cmp.Or(p.Session, p.LostSession) }

// placeSession returns the placement that the request's token has made, unless that ended without a session.
func (c call) placeSession(tx state.Tx, in createSessionInput, content string) (p session.Placement, err error) {
	var key string
	if in.IdempotencyToken != "" {
		key = c.ScopedKey(sessionKey(in.IdempotencyToken))
		switch p, err = c.within(tx).placementCalled(sessionKey(in.IdempotencyToken)); {
		case fault.NotFound.Is(err), p.Ended() && sessionOf(p) == "":
		case err == nil && p.Digest != content:
			return p, fault.KeyReused.Errorf("IdempotencyToken %s was used with other parameters", in.IdempotencyToken)
		default:
			return p, err
		}
	}
	f, region, err := c.resolve(tx.State, in.target)
	if err != nil {
		return p, err
	}
	settings := session.Settings{Name: in.Name, Seats: in.MaximumPlayerSessionCount, Data: in.GameSessionData, Creator: in.CreatorID}
	if settings.Properties, settings.Options, err = readProperties(in.GameProperties, f); err != nil {
		return p, err
	}
	return hosting.Place(tx, c.Caller, hosting.Request{Fleet: f.ID, Region: region, Settings: settings, SessionName: in.IdempotencyToken, OneSession: true}, key, content)
}

// awaitSession returns the placement once it has a session or has ended. It leaves none waiting that nobody would hear of.
func (c call) awaitSession(p session.Placement, updates <-chan *session.Placement) (session.Placement, error) {
	waiting, cancel := context.WithTimeout(c.ctx, maxServerWait)
	defer cancel()
	for sessionOf(p) == "" && !p.Ended() {
		select {
		case next := <-updates:
			p = *next
			continue
		case <-waiting.Done():
		}
		if c.ctx.Err() != nil && p.Key != "" {
			return p, context.Cause(c.ctx) // a retry takes it up
		}
		return c.giveUp(p.ID)
	}
	return p, nil
}

// giveUp aborts a placement unless it has found a server meanwhile, also for a caller that has gone.
func (c call) giveUp(id string) (p session.Placement, err error) {
	c.ctx = context.WithoutCancel(c.ctx)
	err = c.Engine.Insist(c.ctx, func(tx state.Tx) (err error) {
		if p, err = c.within(tx).placement(id); err != nil || p.Ended() || sessionOf(p) != "" {
			return err
		}
		waitedFor := p.Reason
		p, err = hosting.Abort(tx, p)
		p.Reason = fmt.Sprintf("after %s it was still %s", maxServerWait, waitedFor)
		return err
	})
	return p, err
}

type updateSessionInput struct {
	sessionRef
	MaximumPlayerSessionCount   *int       `size:"1..200"`
	Name                        *string    `size:"1..1024"`
	PlayerSessionCreationPolicy string     `oneof:"ACCEPT_ALL|DENY_ALL"`
	ProtectionPolicy            string     `oneof:"NoProtection|FullProtection"`
	GameProperties              []property `size:"..16"`
}

func (c call) updateGameSession(in updateSessionInput) (sessionReply, error) {
	update := hosting.Update{Name: in.Name, Seats: in.MaximumPlayerSessionCount}
	if in.PlayerSessionCreationPolicy != "" {
		update.Closed = new(in.PlayerSessionCreationPolicy == denyAll)
	}
	if in.ProtectionPolicy != "" {
		update.Expendable = new(in.ProtectionPolicy == noProtection)
	}
	return c.replyWith(decide(c, func(tx state.Tx) (s session.Session, err error) {
		if s, err = c.within(tx).session(in.GameSessionID); err != nil {
			return s, err
		}
		if update.Properties, _, err = readProperties(in.GameProperties); err != nil {
			return s, err
		}
		for name, value := range s.Settings.Options {
			if given, ok := update.Properties[name]; ok && given != value {
				return s, fault.Invalid.Errorf("%s is an option of fleet %s, which is fixed when the session starts", name, s.Fleet)
			}
			delete(update.Properties, name)
		}
		return hosting.UpdateSession(tx, s, update)
	}))
}

type terminateSessionInput struct {
	sessionRef
	TerminationMode string `need:"" oneof:"TRIGGER_ON_PROCESS_TERMINATE|FORCE_TERMINATE"`
}

func (c call) terminateGameSession(in terminateSessionInput) (sessionReply, error) {
	return c.replyWith(decide(c, func(tx state.Tx) (session.Session, error) {
		s, err := c.within(tx).session(in.GameSessionID)
		if err != nil {
			return s, err
		}
		return hosting.WithdrawSession(tx, s, in.TerminationMode == "FORCE_TERMINATE")
	}))
}
