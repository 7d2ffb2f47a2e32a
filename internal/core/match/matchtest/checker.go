// Package matchtest judges matches by the readings of docs/reference/rule-sets.md, plainly and slowly.
// It reads the text of a rule set itself and shares no logic with the parser or the matcher, so it catches the mistakes of both.
//
// The package's tests hold the matcher to this checker, on seeded random rule sets and pools. For a longer run:
//
//	go test ./internal/core/match/matchtest -v -times 50 -timeout 0
package matchtest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
)

// Checker judges matches under one rule set. Any number of goroutines may share it.
type Checker struct {
	stages      []stage
	ageByOldest bool
}

// NewChecker reads a rule set, which it trusts to be valid.
func NewChecker(ruleSet []byte) (*Checker, error) {
	document, err := readDocument(ruleSet)
	if err != nil {
		return nil, fmt.Errorf("read the rule set: %w", err)
	}
	stages, err := readStages(document)
	if err != nil {
		return nil, fmt.Errorf("read the rule set: %w", err)
	}
	return &Checker{stages: stages, ageByOldest: document.object("algorithm").keyword("expansionAgeSelection") == "oldest"}, nil
}

// Check returns what is wrong with a match formed at now from tickets (by id), or nil.
func (c *Checker) Check(m match.Match, tickets map[string]match.Ticket, options match.Options, now time.Time) error {
	if err := c.checkEntries(m, tickets); err != nil {
		return err
	}
	l := c.lineUp(m, tickets, now)
	if m.Stage != l.stageIndex {
		return fmt.Errorf("the match claims stage %d, but its age gives stage %d", m.Stage, l.stageIndex)
	}
	if err := l.checkSizes(options); err != nil {
		return err
	}
	if err := l.checkPlayers(); err != nil {
		return err
	}
	return l.checkRegions(m.Regions, options)
}

func (c *Checker) checkEntries(m match.Match, tickets map[string]match.Ticket) error {
	if len(m.Entries) == 0 {
		return errors.New("the match has no entries")
	}
	if m.Backfill != "" && tickets[m.Backfill].Backfill == nil {
		return fmt.Errorf("%s is no backfill ticket", m.Backfill)
	}
	for _, entry := range m.Entries {
		switch ticket := tickets[entry.Ticket]; {
		case len(ticket.Players) == 0 || ticket.Backfill != nil:
			return fmt.Errorf("%s is no waiting party", entry.Ticket)
		case entry.Team < 0 || entry.Team >= len(c.stages[0].teams):
			return fmt.Errorf("%s is in the unknown team %d", entry.Ticket, entry.Team)
		}
	}
	return nil
}

// lineup is a match with its players in their teams, and the stage that its age gives.
type lineup struct {
	stage
	stageIndex int
	players    [][]player
	// backfill is nil in a new match.
	backfill *match.Backfill
}

func (c *Checker) lineUp(m match.Match, tickets map[string]match.Ticket, now time.Time) lineup {
	index := c.stageAt(c.age(m, tickets, now))
	l := lineup{stage: c.stages[index], stageIndex: index, players: make([][]player, len(c.stages[index].teams))}
	if m.Backfill != "" {
		l.backfill = tickets[m.Backfill].Backfill
		l.seat(tickets[m.Backfill].Players)
	}
	for _, entry := range m.Entries {
		party := tickets[entry.Ticket].Players
		for i := range party {
			l.players[entry.Team] = append(l.players[entry.Team], player{Player: &party[i], party: party})
		}
	}
	return l
}

func (l lineup) seat(seated []flexmatch.Player) {
	for i, p := range seated {
		party := seated[i : i+1]
		if p.Party != "" {
			party = slices.DeleteFunc(slices.Clone(seated), func(other flexmatch.Player) bool { return other.Party != p.Party })
		}
		index := slices.IndexFunc(l.teams, func(t team) bool { return t.name == p.Team })
		l.players[index] = append(l.players[index], player{Player: &seated[i], party: party, seated: true})
	}
}

func (c *Checker) age(m match.Match, tickets map[string]match.Ticket, now time.Time) time.Duration {
	ages := mapped(m.Entries, func(entry match.Entry) time.Duration { return now.Sub(tickets[entry.Ticket].CreatedAt) })
	if !c.ageByOldest {
		return slices.Min(ages)
	}
	if m.Backfill != "" {
		ages = append(ages, now.Sub(tickets[m.Backfill].CreatedAt))
	}
	return slices.Max(ages)
}

func (l lineup) checkSizes(options match.Options) error {
	newcomers := 0
	for i, t := range l.teams {
		size, joining := len(l.players[i]), 0
		for _, p := range l.players[i] {
			if !p.seated {
				joining++
			}
		}
		if l.backfill == nil && size < t.min || joining > 0 && size > t.max {
			return fmt.Errorf("team %s has %d players, not %d to %d", t.name, size, t.min, t.max)
		}
		newcomers += joining
	}
	if l.backfill != nil && newcomers > l.backfill.Seats {
		return fmt.Errorf("%d newcomers take %d seats", newcomers, l.backfill.Seats)
	}
	if l.backfill == nil && options.MaxPlayers > 0 && newcomers > options.MaxPlayers {
		return fmt.Errorf("the match has %d players, above the cap of %d", newcomers, options.MaxPlayers)
	}
	return nil
}

func (l lineup) checkPlayers() error {
	seen := map[string]bool{}
	for _, p := range slices.Concat(l.players...) {
		if seen[p.ID] {
			return fmt.Errorf("player %s is in the match twice", p.ID)
		}
		seen[p.ID] = true
		if l.backfill != nil && !p.seated && slices.Contains(l.backfill.Barred, p.ID) {
			return fmt.Errorf("player %s is barred", p.ID)
		}
	}
	return nil
}

// checkRulesIn names the first binding rule that fails in one of the regions.
func (l lineup) checkRulesIn(regions ...string) error {
	for _, region := range regions {
		outcomes := map[string]bool{}
		for _, r := range l.rules {
			outcomes[r.name] = r.holds(l.players, region, outcomes)
			if r.binding && !outcomes[r.name] {
				return fmt.Errorf("rule %s fails at stage %d in %s", r.name, l.stageIndex, region)
			}
		}
	}
	return nil
}
