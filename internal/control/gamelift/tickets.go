package gamelift

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	terms "github.com/berth/berth/internal/gamelift"
)

// ticketIDKept is how long after its ticket's end an id still counts as used. GameLift forgets a ticket after a few hours.
const ticketIDKept = time.Hour

var ticketStatuses = map[ticket.State]string{
	ticket.Searching: "SEARCHING", ticket.Offered: "REQUIRES_ACCEPTANCE", ticket.Placing: "PLACING",
	ticket.Completed: "COMPLETED", ticket.Cancelled: "CANCELLED", ticket.TimedOut: "TIMED_OUT", ticket.Failed: "FAILED",
}

var ticketReasons = map[ticket.State]string{ticket.Cancelled: "Cancelled", ticket.TimedOut: "TimedOut", ticket.Failed: "UNEXPECTED_ERROR"}

type connectionInfo struct {
	address
	GameSessionArn        string
	MatchedPlayerSessions []placedPlayer
}

type matchmakingTicket struct {
	TicketID                            string `json:"TicketId"`
	ConfigurationName, ConfigurationArn string
	Status, StatusReason, StatusMessage string
	StartTime, EndTime                  wire.Time
	Players                             []player
	GameSessionConnectionInfo           *connectionInfo
}

func (c call) showTicket(t ticket.Ticket) matchmakingTicket {
	spell := c.spelling()
	shown := matchmakingTicket{
		TicketID: t.KnownAs(), ConfigurationName: t.Matchmaker, ConfigurationArn: terms.Configuration.ARN(t.Matchmaker),
		Status: ticketStatuses[t.State], StatusReason: ticketReasons[t.State], StatusMessage: t.Reason,
		StartTime: wire.Time(t.CreatedAt), EndTime: wire.Time(t.EndedAt),
		Players: each(t.Players, func(p flexmatch.Player) player { return showPlayer(p, spell) }),
	}
	if t.Session != "" {
		shown.GameSessionConnectionInfo = &connectionInfo{address: showAddress(t.Endpoint), GameSessionArn: t.Session, MatchedPlayerSessions: []placedPlayer{}}
	}
	for i, p := range t.Players {
		shown.Players[i].Team = cmp.Or(p.Team, t.Team)
		if seat, info := t.Seats[p.ID], shown.GameSessionConnectionInfo; seat != "" && info != nil {
			info.MatchedPlayerSessions = append(info.MatchedPlayerSessions, placedPlayer{p.ID, seat})
		}
	}
	return shown
}

type newTicket struct {
	TicketID          string `json:"TicketId" size:"..128" match:"[a-zA-Z0-9.-]*"`
	ConfigurationName string `need:"" size:"1..256"`
}

type ticketReply struct{ MatchmakingTicket matchmakingTicket }

// createTicket runs queue, unless the ticket's id shows that the request is a repeat.
func (c call) createTicket(in newTicket, list []player, request any, queue func(state.Tx, ticket.Matchmaker, []flexmatch.Player, ticket.Origin) (ticket.Ticket, error)) (ticketReply, error) {
	players, err := readPlayers(list)
	if err != nil {
		return ticketReply{}, err
	}
	var origin ticket.Origin
	if in.TicketID != "" {
		origin = ticket.Origin{Name: in.TicketID, Key: c.ScopedKey(in.TicketID), Digest: digest(request)}
	}
	repeated := false
	t, err := decide(c, func(tx state.Tx) (ticket.Ticket, error) {
		switch earlier, err := c.within(tx).ticketCalled(in.TicketID); {
		case fault.NotFound.Is(err), earlier.Ended() && tx.Now.Sub(earlier.EndedAt) > ticketIDKept:
		case err == nil && earlier.Digest != origin.Digest:
			return earlier, fault.KeyReused.Errorf("TicketId %s was used with other parameters", in.TicketID)
		default:
			repeated = true
			return earlier, err
		}
		m, err := named(c, tx.MatchmakersByName, terms.Configuration, in.ConfigurationName)
		if err != nil {
			return ticket.Ticket{}, err
		}
		return queue(tx, m, players, origin)
	})
	reply := ticketReply{c.showTicket(t)}
	if !repeated && t.State == ticket.Searching {
		reply.MatchmakingTicket.Status = "QUEUED"
	}
	return reply, err
}

type startMatchmakingInput struct {
	newTicket
	Players []player `need:"" size:"1..10"`
}

func (c call) startMatchmaking(in startMatchmakingInput) (ticketReply, error) {
	if slices.ContainsFunc(in.Players, func(p player) bool { return p.Team != "" }) {
		return ticketReply{}, fault.Invalid.Errorf("the matchmaker chooses the Team; only StartMatchBackfill names it")
	}
	return c.createTicket(in.newTicket, in.Players, in, func(tx state.Tx, m ticket.Matchmaker, party []flexmatch.Player, origin ticket.Origin) (ticket.Ticket, error) {
		return matchmaking.Queue(tx, c.Caller, m.ID, party, origin)
	})
}

type startBackfillInput struct {
	newTicket
	GameSessionArn string   `size:"1..512"`
	Players        []player `need:"" size:"..199"`
}

func (c call) startMatchBackfill(in startBackfillInput) (ticketReply, error) {
	return c.createTicket(in.newTicket, in.Players, in, func(tx state.Tx, m ticket.Matchmaker, seated []flexmatch.Player, origin ticket.Origin) (ticket.Ticket, error) {
		// A standalone match runs elsewhere, so its session's ARN means nothing here.
		if in.GameSessionArn == "" || m.Spec.Standalone {
			return matchmaking.StartStandaloneBackfill(tx, c.Project, m.ID, seated, origin)
		}
		s, err := c.within(tx).session(in.GameSessionArn)
		if err != nil {
			return ticket.Ticket{}, err
		}
		return matchmaking.StartBackfill(tx, s, m.Name, seated, origin)
	})
}

type describeTicketsInput struct {
	TicketIDs []string `json:"TicketIds" need:"" size:"1..10" each:"1..128"`
}

func (c call) describeMatchmaking(in describeTicketsInput) (out struct{ TicketList []matchmakingTicket }, err error) {
	out.TicketList = []matchmakingTicket{}
	for _, id := range in.TicketIDs {
		t, err := c.stored().ticket(id)
		if fault.NotFound.Is(err) {
			continue
		}
		if err == nil && t.Backfill != nil && t.Session != "" {
			var s session.Session
			s, err = c.stored().sessionByID(session.ShortID(t.Session))
			t.Endpoint = s.Endpoint
		}
		if err != nil && !fault.NotFound.Is(err) {
			return out, err
		}
		out.TicketList = append(out.TicketList, c.showTicket(t))
	}
	return out, nil
}

type ticketRef struct {
	TicketID string `json:"TicketId" need:"" size:"1..128"`
}

func (c call) stopMatchmaking(tx state.Tx, in ticketRef) (nothing, error) {
	// Games close automatic backfill by this name, also while the match is full and has no such ticket.
	host, _ := tx.Matches.Get(strings.TrimPrefix(in.TicketID, ticket.AutomaticName("")))
	if s, ok := tx.Sessions.Get(session.ShortID(host.Session)); ok && c.Sees(s.Meta()) {
		if stopped, err := matchmaking.StopBackfill(tx, s, in.TicketID); stopped || err != nil {
			return nothing{}, err
		}
	}
	t, err := c.within(tx).ticket(in.TicketID)
	if err == nil {
		_, err = matchmaking.Cancel(tx, t)
	}
	return nothing{}, err
}

type acceptInput struct {
	ticketRef
	PlayerIDs      []string `json:"PlayerIds" need:"" size:"1..10" each:"1..1024"`
	AcceptanceType string   `need:"" oneof:"ACCEPT|REJECT"`
}

func (c call) acceptMatch(tx state.Tx, in acceptInput) (nothing, error) {
	t, err := c.within(tx).ticket(in.TicketID)
	if err == nil {
		_, err = matchmaking.Accept(tx, t, matchmaking.Answer{Players: in.PlayerIDs, Reject: in.AcceptanceType == "REJECT"})
	}
	return nothing{}, err
}
