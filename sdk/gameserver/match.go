package gameserver

import (
	"context"
	"crypto/rand"
	"math"
	"strings"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// Match is what a matchmaker formed. Its teams follow the seats: newcomers are added, and leavers and no-shows taken out.
type Match struct {
	ID, Matchmaker string
	Teams          []Team
	// Backfill is nil without automatic backfill.
	Backfill *Backfill
}

// Team is one team of a match.
type Team struct {
	Name    string
	Players []Player
}

// Player is a player of a match.
type Player struct {
	ID string
	// Attributes holds what the player was matched with, as encoding/json would decode it.
	Attributes map[string]any
}

// Backfill says whether a match takes players from the queue.
type Backfill struct {
	Open bool
	// Seats is the most players still wanted. It falls as seats fill. Nil means one for every free seat.
	Seats *int
}

// Member is a player who holds a seat.
type Member struct {
	Seat
	// Attributes is as in Player, and empty for a seat that no matchmaker gave.
	Attributes map[string]any
}

// Report is what a game says of one player.
type Report struct {
	Player string
	State  PlayerState
}

// PlayerState is what can be reported of a player.
type PlayerState string

// The states that can be reported. The last two free the player's seat for good.
const (
	Connected PlayerState = "connected"
	NoShow    PlayerState = "no_show"
	Left      PlayerState = "left"
)

// Outcome is what a call did. Later versions may add outcomes.
type Outcome string

// The outcomes of ReportPlayers and Kick, then those of End.
const (
	Recorded   Outcome = "recorded"
	Removed    Outcome = "removed"
	NotAMember Outcome = "not_a_member"

	OK           Outcome = "ok"
	AlreadyEnded Outcome = "already_ended"
	Refused      Outcome = "refused"
	Failed       Outcome = "failed"
)

// Kick says that a player was put out of the session, by the game or by a backend.
type Kick struct {
	Player, Seat, Reason string
}

func backfillOf(state *berthv1.BackfillState) Backfill {
	backfill := Backfill{Open: state.GetOpen()}
	if state != nil && state.Seats != nil {
		backfill.Seats = new(int(state.GetSeats()))
	}
	return backfill
}

// Match returns the session's match as it is now, and false if no matchmaker made the session.
func (s *Session) Match() (Match, bool) {
	own := s.assignment().GetMatch()
	match := Match{ID: own.GetId(), Matchmaker: own.GetMatchmaker()}
	for _, t := range own.GetTeams() {
		team := Team{Name: t.GetName()}
		for _, p := range t.GetPlayers() {
			team.Players = append(team.Players, Player{ID: p.GetId(), Attributes: p.GetAttributes().AsMap()})
		}
		match.Teams = append(match.Teams, team)
	}
	if own.GetBackfill() != nil {
		match.Backfill = new(backfillOf(own.GetBackfill()))
	}
	return match, own != nil
}

// Kicks lists the latest 200 kicks, oldest first. The game disconnects whoever holds one of their seats, and shows them the reason.
func (s *Session) Kicks() (kicks []Kick) {
	for _, kick := range s.assignment().GetKicks() {
		kicks = append(kicks, Kick{Player: kick.GetPlayer(), Seat: kick.GetSeat(), Reason: kick.GetReason()})
	}
	return kicks
}

// Changed returns a channel that is closed when Settings, Match or Kicks may next have changed. Call it before reading those.
func (s *Session) Changed() <-chan struct{} {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	return s.server.changed
}

// Roster lists who holds a seat now, oldest seat first.
func (s *Session) Roster(ctx context.Context) (members []Member, err error) {
	response, err := call(ctx, s.server, s.server.agent.GetRoster, &berthv1.GetRosterRequest{Session: s.ID()})
	for _, entry := range response.GetEntries() {
		members = append(members, Member{Seat: seatOf(entry.GetSeat()), Attributes: entry.GetAttributes().AsMap()})
	}
	return members, err
}

// ReportPlayers takes 1 to 32 reports, and returns an outcome for each, in order. AcceptPlayer has already reported Connected.
// Report Left only for a player who is gone for good: reconnecting does not bring the seat back.
func (s *Session) ReportPlayers(ctx context.Context, reports ...Report) (outcomes []Outcome, err error) {
	request := &berthv1.ReportPlayersRequest{Session: s.ID(), Key: rand.Text()}
	for _, report := range reports {
		request.Reports = append(request.Reports, &berthv1.PlayerReport{Player: report.Player, State: string(report.State)})
	}
	response, err := call(ctx, s.server, s.server.agent.ReportPlayers, request)
	for _, outcome := range response.GetOutcomes() {
		outcomes = append(outcomes, Outcome(outcome.GetOutcome()))
	}
	return outcomes, err
}

// Kick frees a player's seat, and keeps backfill from bringing them back. reason is one line of at most 256 bytes.
func (s *Session) Kick(ctx context.Context, player, reason string) (Outcome, error) {
	response, err := call(ctx, s.server, s.server.agent.Kick, &berthv1.KickRequest{Session: s.ID(), Player: player, Reason: strings.ToValidUTF8(reason, "?"), Key: rand.Text()})
	return Outcome(response.GetOutcome()), err
}

// SetBackfill closes or opens automatic backfill for the rest of the match, and returns it as it then is.
// Closing turns back nobody who is on the way. A session without it is refused with the Reason "backfill_not_enabled".
func (s *Session) SetBackfill(ctx context.Context, backfill Backfill) (Backfill, error) {
	request := &berthv1.SetBackfillRequest{Session: s.ID(), Open: backfill.Open, Key: rand.Text()}
	if backfill.Seats != nil {
		request.Seats = new(int32(max(-1, min(*backfill.Seats, math.MaxInt32))))
	}
	response, err := call(ctx, s.server, s.server.agent.SetBackfill, request)
	return backfillOf(response.GetState()), err
}
