package matchmaking

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxWaiting = 250_000
	// maxUntakenSeats keeps one player from starting a server with each ticket, where a match needs few players.
	maxUntakenSeats = 3
)

// Queue puts a party into a matchmaker's pool, and cancels the tickets that its players were in.
// The caller has made sure that origin's key is new.
func Queue(tx state.Tx, caller access.Caller, matchmaker string, party []flexmatch.Player, origin ticket.Origin) (t ticket.Ticket, err error) {
	m, err := Find(tx.State, caller.Project, matchmaker)
	if err != nil {
		return t, err
	}
	if caller.Role == access.Player {
		token, _ := tx.Tokens.Get(caller.Token)
		party, err = vouchedFor(m, token, party)
		if err := cmp.Or(err, checkUntakenSeats(tx, caller)); err != nil {
			return t, err
		}
	}
	if party, err = m.Rules.Admit(withRegionNames(party)); err != nil {
		return t, err
	}
	if err := cmp.Or(checkRegions(tx.State, m, party), checkRoom(tx, m)); err != nil {
		return t, err
	}
	for _, p := range party {
		if old, ok := tx.TicketOf(m.Project, p.ID); ok {
			if old.State == ticket.Placing {
				return t, fault.InUse.Errorf("player %s is in ticket %s, whose match is being placed", words.Quote(p.ID), old.ID)
			}
			withdraw(tx, old, "one of its players has a newer ticket")
		}
	}
	t = newTicket(tx, m, party, origin)
	tx.Tickets.Put(t)
	return t, nil
}

func newTicket(tx state.Tx, m ticket.Matchmaker, players []flexmatch.Player, origin ticket.Origin) ticket.Ticket {
	return ticket.Ticket{
		Header: tx.Header(tx.NewID("tkt"), m.Project), State: ticket.Searching,
		MatchmakerID: m.ID, Matchmaker: m.Name, Players: players, Origin: origin, Version: 1,
	}
}

func checkRoom(tx state.Tx, m ticket.Matchmaker) error {
	if tx.TimedTickets.Count(m.ID) >= maxWaiting {
		return fault.QuotaExceeded.Errorf("%d tickets already wait in matchmaker %s; try again later", maxWaiting, m.Name)
	}
	return nil
}

func checkUntakenSeats(tx state.Tx, caller access.Caller) error {
	untaken := 0
	for seat := range tx.SeatsByPlayer.All(state.Pair{caller.Project, caller.Player}) {
		if seat.Ticket != "" && seat.State == session.SeatReserved {
			untaken++
		}
	}
	if untaken >= maxUntakenSeats {
		return fault.QuotaExceeded.Errorf("%d seats from earlier matches are still reserved for this player; take one, or let one time out", untaken)
	}
	return nil
}

// vouchedFor returns the party that a player token may queue. A backend wrote the token; the player wrote asked.
func vouchedFor(m ticket.Matchmaker, token access.Token, asked []flexmatch.Player) ([]flexmatch.Player, error) {
	known := append([]flexmatch.Player{{ID: token.Player, Attributes: token.Attributes}}, token.Party...)
	if len(asked) == 0 {
		return known, nil
	}
	if len(asked) == 1 && asked[0].ID == "" {
		// A player who only adds a mode or latencies must not lose the party by that.
		for _, member := range token.Party {
			asked = append(slices.Clip(asked), flexmatch.Player{ID: member.ID})
		}
	}
	var party []flexmatch.Player
	for _, p := range asked {
		p.ID = cmp.Or(p.ID, token.Player)
		attributes := map[string]flexmatch.Value{}
		if i := slices.IndexFunc(known, func(k flexmatch.Player) bool { return k.ID == p.ID }); i >= 0 {
			maps.Copy(attributes, known[i].Attributes)
		} else if !m.Spec.ClientParties {
			return nil, fault.Forbidden.Errorf("player %s is not in this token's party, and matchmaker %s has no clientParties", words.Quote(p.ID), m.Name)
		}
		for _, name := range words.Keys(p.Attributes) {
			if !slices.Contains(m.Spec.ClientAttributes, name) {
				return nil, fault.Forbidden.Errorf("attribute %s comes from the player's token; it is not among the clientAttributes of matchmaker %s", words.Quote(name), m.Name)
			}
			attributes[name] = p.Attributes[name]
		}
		p.Attributes = attributes
		if p.ID == token.Player {
			party = slices.Insert(party, 0, p)
		} else {
			party = append(party, p)
		}
	}
	if party[0].ID != token.Player {
		return nil, fault.Forbidden.Errorf("a player token may queue only a party that its own player is in")
	}
	return party, nil
}

// withRegionNames returns players with their latencies under the names by which regions are compared.
func withRegionNames(players []flexmatch.Player) []flexmatch.Player {
	players = slices.Clone(players)
	for i, p := range players {
		players[i].Latencies = nil
		for _, region := range words.Keys(p.Latencies) {
			if players[i].Latencies == nil {
				players[i].Latencies = map[string]float64{}
			}
			players[i].Latencies[fleet.RegionName(region)] = p.Latencies[region]
		}
	}
	return players
}

// checkRegions refuses a party that a latency rule would keep out of every region of the fleet, however it expands.
func checkRegions(s *state.State, m ticket.Matchmaker, party []flexmatch.Player) error {
	if !slices.ContainsFunc(m.Rules.Stages[0].Rules, func(r flexmatch.Rule) bool { return r.Type == flexmatch.Latency && r.Binding }) {
		return nil
	}
	regions := PoolOptions(s, m).Regions
	measured := func(region string) bool { return flexmatch.AllMeasured(party, region) }
	if len(regions) > 0 && !slices.ContainsFunc(regions, measured) {
		return fault.UnknownRegion.Errorf("no region of matchmaker %s has a latency from every player; its regions are %s", m.Name, strings.Join(regions, ", "))
	}
	return nil
}

// Waiting yields a matchmaker's searching tickets.
func Waiting(s *state.State, m ticket.Matchmaker) iter.Seq[ticket.Ticket] {
	return s.Tickets.Where(func(t *ticket.Ticket) bool { return t.MatchmakerID == m.ID && t.State == ticket.Searching })
}

// readmit fits a searching ticket to rules that may have changed, or fails it.
func readmit(tx state.Tx, m ticket.Matchmaker, t ticket.Ticket) {
	admit := m.Rules.Admit
	if t.Backfill != nil {
		admit = m.Rules.AdmitSeated
	}
	players, err := admit(t.Players)
	if err != nil {
		end(tx, t, ticket.Failed, "the rule set has changed: "+err.Error())
	} else if !reflect.DeepEqual(players, t.Players) {
		t.Players, t.Version = players, t.Version+1
		tx.Tickets.Put(t)
	}
}

// Cancel ends a ticket that has no server on its way. Cancelling it again changes nothing.
// Cancelling an automatic backfill ticket closes its match's backfill.
func Cancel(tx state.Tx, t ticket.Ticket) (ticket.Ticket, error) {
	switch {
	case t.State == ticket.Cancelled:
		return t, nil
	case t.State == ticket.Placing || t.Ended():
		return t, fault.TicketFinal.Errorf("ticket %s is already %s and cannot be cancelled", t.ID, t.State)
	}
	withdraw(tx, t, "cancelled on request")
	if t.IsAutomatic() {
		host, _ := tx.Matches.Get(t.Backfill.Host)
		put(tx, withRefill(host, ticket.Refill{}))
	}
	t, _ = tx.Tickets.Get(t.ID)
	return t, nil
}

// withdraw cancels a searching or offered ticket. A party that leaves an offer refuses it.
func withdraw(tx state.Tx, t ticket.Ticket, reason string) {
	end(tx, t, ticket.Cancelled, reason)
	if proposal, offered := tx.Matches.Get(t.Match); offered && t.Backfill == nil {
		refuse(tx, proposal, "another player turned the match down")
	}
}

// end gives a ticket a final state without a match. The game that asked for a backfill is told.
func end(tx state.Tx, t ticket.Ticket, to ticket.State, reason string) {
	drop(tx, t, to, reason)
	if t.Backfill == nil {
		return
	}
	if host, ok := tx.Matches.Get(t.Backfill.Host); ok && !host.Ended() {
		put(tx, withUpdate(host, t, to))
	}
}

// drop is end, but tells no game. Newcomers who were offered a backfill ticket's seats go back to their search.
func drop(tx state.Tx, t ticket.Ticket, to ticket.State, reason string) {
	proposal, offered := tx.Matches.Get(t.Match)
	t.Match, t.Team = "", ""
	t.Move(to, tx.Now, reason)
	tx.Tickets.Put(t)
	if offered && t.Backfill != nil {
		dissolve(tx, proposal, "the match no longer takes players", nil)
	}
}
