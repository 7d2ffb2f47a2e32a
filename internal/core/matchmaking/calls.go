package matchmaking

import (
	"slices"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// keptAnswers is how many of a game's calls may lie between one and its repeat.
const keptAnswers = 32

// Roster returns the taken seats of a session, and the players of its match.
func Roster(tx state.Tx, s session.Session) exchange.Result {
	m, _ := tx.Matches.Get(s.Match)
	return exchange.Result{Seats: slices.Collect(tx.TakenSeats.All(s.ID)), Members: m.Lineup().Players}
}

// Once runs a game's Report, Kick, SetBackfill or StartBackfill, unless the call's key shows that it has run before.
// A late repeat could otherwise remove a player who has come back, or want again the players who have come.
func Once(tx state.Tx, s session.Session, action exchange.Action, room exchange.Room) (result exchange.Result, err error) {
	if i := slices.IndexFunc(s.Answers, func(a session.Answer) bool { return a.Key == room.Key }); i >= 0 && room.Key != "" {
		result.Answer = s.Answers[i]
	} else if result.Answer, err = perform(tx, s, action, room); err != nil {
		return result, err
	} else if changed, ok := tx.Sessions.Get(s.ID); ok && !changed.Ended() && (len(result.Answer.Freed) > 0 || len(result.Answer.Outcomes) == 0) {
		result.Answer.Key = room.Key
		changed.Answers = record.Remember(changed.Answers, result.Answer, keptAnswers)
		tx.Sessions.Put(changed)
	}
	if action == exchange.SetBackfill {
		result.Refill, err = refillOf(tx, s)
	}
	return result, err
}

func perform(tx state.Tx, s session.Session, action exchange.Action, room exchange.Room) (answer session.Answer, err error) {
	switch action {
	case exchange.Report:
		answer.Outcomes, answer.Freed, err = hosting.ReportPlayers(tx, s, room.Reports)
	case exchange.Kick:
		var seat session.Seat
		if seat, err = hosting.Kick(tx, s, room.Kick.Player, room.Kick.Reason); fault.NotFound.Is(err) {
			return session.Answer{Outcomes: []session.Outcome{session.NotAMember}}, nil
		}
		answer.Outcomes, answer.Freed = []session.Outcome{session.Removed}, []string{seat.ID}
	case exchange.SetBackfill:
		err = setRefill(tx, s, room.Refill)
	default:
		var t ticket.Ticket
		origin := ticket.Origin{Name: room.Ticket, Key: access.Caller{Project: s.Project}.ScopedKey(room.Ticket)}
		t, err = StartBackfill(tx, s, room.Matchmaker, room.Players, origin)
		answer.Ticket = t.KnownAs()
	}
	return answer, err
}
