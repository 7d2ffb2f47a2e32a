package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// Explain says why a ticket waits, and false if it is not in the pool. It changes nothing, and costs no more than a turn of Match.
func (p *Pool) Explain(id string, now time.Time) (Explanation, bool) {
	t := p.byID.entries[id]
	if t == nil {
		return Explanation{}, false
	}
	at := p.since(now)
	e := Explanation{Age: max(0, at-t.created()), Tickets: p.tickets, Players: p.players}
	if t.backfill == nil {
		e.Tickets, e.Players = e.Tickets-1, e.Players-t.size
	}
	if e.Stage = p.source.StageAt(e.Age); e.Stage+1 < len(p.stages) {
		e.Next = &p.source.Stages[e.Stage+1]
		e.NextIn = t.created() + e.Next.After - at
	}
	s := p.search
	s.start(t, at)
	defer s.finish()
	s.layLanes(p.stagesAllowed(t, e.Stage))
	if s.sweep(quickWork/2, false); s.found.players == 0 {
		e.Blocks = p.blocks(p.stages[e.Stage], e.Players)
	}
	return e, true
}

// blocks says what is wrong with the nearest thing to a match for the anchor of the search.
func (p *Pool) blocks(own *stage, others int) (blocks []Block) {
	s := p.search
	s.approach(own)
	// The partners' ages decide the stage, and that may call for other partners.
	if actual := p.stages[p.source.StageAt(s.draftAge())]; actual != own {
		s.approach(actual)
	}
	age := s.draftAge()
	actual, ageNote := p.stages[p.source.StageAt(age)], ""
	switch {
	case actual.number < own.number:
		ageNote = fmt.Sprintf("; an expansion does not apply yet, because the newest ticket of the match has waited only %v", age.Round(time.Second/10))
	case actual.number > own.number && p.source.Algorithm.AgeByOldest:
		ageNote = fmt.Sprintf("; an expansion applies already, because the oldest ticket of the match has waited %v", age.Round(time.Second/10))
	}
	s.judgeAt(actual)
	extent := finished
	if s.misfit(s.floor) > 0 {
		// What the missing players could put right is not held against those who are there.
		extent = partial
		detail := s.describeSizes(others)
		if !slices.Equal(own.teams, actual.teams) {
			detail += ageNote
		}
		blocks = append(blocks, Block{TeamSizes, detail})
	}
	d := newDescriber(p.model, actual, s.lineup, extent)
	for i, r := range actual.binding {
		if detail, violation := d.describe(r); violation > 0 {
			if ageNote != "" && d.violationOf(own.binding[i]) != violation {
				detail += ageNote
			}
			blocks = append(blocks, Block{r.Name, detail})
		}
	}
	return blocks
}

// draftAge returns the age of the draft as a match.
func (s *search) draftAge() time.Duration {
	byOldest, decider := s.source.Algorithm.AgeByOldest, s.anchor
	for k, member := range s.members {
		if t := s.candidates[member].ticket; k == 0 && !byOldest || t.age.Before(decider.age) == byOldest {
			decider = t
		}
	}
	return max(0, s.now-decider.created())
}

// describeSizes takes the number of other players who wait.
func (s *search) describeSizes(others int) string {
	if s.anchor.backfill != nil {
		return s.describeSeats(others)
	}
	largest := slices.MaxFunc(s.plan.limits, func(a, b flexmatch.Team) int { return a.Max - b.Max }).Max
	waiting := others + s.anchor.size
	switch {
	case s.anchor.size > min(largest, s.room):
		return fmt.Sprintf("a party of %d does not fit; there is room for %d in a team", s.anchor.size, min(largest, s.room))
	case s.floor > s.room:
		return fmt.Sprintf("the teams need %s, but a match may have only %d", counted(s.floor, "player"), s.room)
	case waiting < s.floor:
		return fmt.Sprintf("a match needs %s and has %d; %d more must come", counted(s.floor, "player"), waiting, s.floor-waiting)
	}
	for team, size := range s.lineup.sizes {
		if limit := s.plan.limits[team]; size < limit.Min || size > limit.Max {
			return fmt.Sprintf("the waiting parties do not fit the teams: team %s gets %s and must have %s",
				words.Quote(limit.Name), counted(size, "player"), bounds(interval{float64(limit.Min), float64(limit.Max)}))
		}
	}
	return fmt.Sprintf("the waiting parties add up to %s, and a match must have %s", counted(s.joined, "player"), bounds(interval{float64(s.floor), float64(s.room)}))
}

func (s *search) describeSeats(others int) string {
	switch {
	case s.room <= 0:
		return "no team has a free seat"
	case others == 0:
		return fmt.Sprintf("nobody is waiting for the %s", counted(s.room, "free seat"))
	case len(s.candidates) == 0:
		return "those who wait are barred from the match, or are seated in it already"
	}
	return fmt.Sprintf("no waiting party is small enough for a team's part of the %s", counted(s.room, "free seat"))
}
