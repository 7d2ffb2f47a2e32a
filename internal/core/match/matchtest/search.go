package matchtest

import (
	"iter"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/match"
)

// Exists reports whether some of the tickets form a match at now. It tries every way, so it is for about ten tickets.
func (c *Checker) Exists(tickets []match.Ticket, options match.Options, now time.Time) bool {
	for range c.Matches(tickets, options, now) {
		return true
	}
	return false
}

// Matches yields every valid way to put some of the tickets into teams, each with at most one of its regions.
func (c *Checker) Matches(tickets []match.Ticket, options match.Options, now time.Time) iter.Seq[match.Match] {
	byID := map[string]match.Ticket{}
	backfills := []string{""} // none, for a new match
	var parties []match.Ticket
	for _, ticket := range tickets {
		byID[ticket.ID] = ticket
		if ticket.Backfill != nil {
			backfills = append(backfills, ticket.ID)
		} else {
			parties = append(parties, ticket)
		}
	}
	return func(yield func(match.Match) bool) {
		for _, backfill := range backfills {
			finished := place(parties, c.mostSeats(), nil, func(entries []match.Entry) bool {
				m, valid := c.complete(match.Match{Backfill: backfill, Entries: slices.Clone(entries)}, byID, options, now)
				return !valid || yield(m)
			})
			if !finished {
				return
			}
		}
	}
}

// mostSeats returns each team's highest maxPlayers of any stage.
func (c *Checker) mostSeats() []int {
	seats := make([]int, len(c.stages[0].teams))
	for _, s := range c.stages {
		for i, t := range s.teams {
			seats[i] = max(seats[i], t.max)
		}
	}
	return seats
}

// place puts each party in each team with free seats, or in none, and visits the outcomes until visit returns false.
func place(parties []match.Ticket, free []int, placed []match.Entry, visit func([]match.Entry) bool) bool {
	if len(parties) == 0 {
		return len(placed) == 0 || visit(placed)
	}
	size := len(parties[0].Players)
	for team := range free {
		if size > free[team] {
			continue
		}
		free[team] -= size
		goOn := place(parties[1:], free, append(placed, match.Entry{Ticket: parties[0].ID, Team: team}), visit)
		free[team] += size
		if !goOn {
			return false
		}
	}
	return place(parties[1:], free, placed, visit)
}

// complete gives a match its stage and regions, and reports whether it is valid.
func (c *Checker) complete(m match.Match, tickets map[string]match.Ticket, options match.Options, now time.Time) (_ match.Match, valid bool) {
	l := c.lineUp(m, tickets, now)
	if l.checkSizes(options) != nil || l.checkPlayers() != nil {
		return m, false
	}
	m.Stage = l.stageIndex
	m.Regions, valid = l.findRegions(options)
	return m, valid
}
