package matchmaking

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// maxVacanciesTried bounds the cost of one explanation.
const maxVacanciesTried = 8

// Vacancies are the matches under way that want players, as far as they concern one party. They outlive the state's lock.
type Vacancies struct {
	Count  int
	rules  *flexmatch.RuleSet
	party  ticket.Ticket
	oldest []ticket.Ticket
}

// VacanciesFor returns those of a party's matchmaker.
func VacanciesFor(s *state.State, party ticket.Ticket) Vacancies {
	m, _ := s.Matchmakers.Get(party.MatchmakerID)
	// The rules may have changed since the party was read, and its players with them.
	party, _ = s.Tickets.Get(party.ID)
	v := Vacancies{rules: m.Rules, party: party}
	if party.Backfill != nil || !party.IsPooled() {
		return v
	}
	for t := range s.Backfills.All(m.ID) {
		if !t.IsPooled() {
			continue
		}
		if v.Count++; len(v.oldest) < maxVacanciesTried {
			v.oldest = append(v.oldest, t)
		}
	}
	return v
}

// Blocks says what keeps the party out of the nearest of the oldest vacancies. Rules come before all other causes.
func (v Vacancies) Blocks(now time.Time) (nearest []match.Block) {
	var other []match.Block
	for _, vacancy := range v.oldest {
		switch {
		case slices.ContainsFunc(vacancy.Backfill.Barred, v.party.Has):
			other = []match.Block{{Rule: match.TeamSizes, Detail: "a player of this ticket has a seat there already, or was kicked from it"}}
		case len(v.party.Players) > vacancy.Backfill.Seats:
			other = []match.Block{{Rule: match.TeamSizes, Detail: fmt.Sprintf("the party has %d players, and it wants at most %d", len(v.party.Players), vacancy.Backfill.Seats)}}
		default:
			pool := match.NewPool(v.rules, match.Options{})
			pool.Add(vacancy.ForPool())
			pool.Add(v.party.ForPool())
			if explanation, _ := pool.Explain(vacancy.ID, now); nearest == nil || len(explanation.Blocks) < len(nearest) {
				nearest = explanation.Blocks
			}
		}
	}
	if nearest == nil {
		return other
	}
	return nearest
}
