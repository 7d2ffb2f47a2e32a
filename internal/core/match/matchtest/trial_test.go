package matchtest_test

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/match/matchtest"
)

// untilSettled is more calls of Match than any pool here may need.
const untilSettled = 1_000_000

var errRefused = errors.New("a ticket was refused")

// trial runs a scenario on the matcher, and checks every match.
type trial struct {
	scenario
	rules   *flexmatch.RuleSet
	checker *matchtest.Checker
	pool    *match.Pool
	// waiting is what the pool should hold. The players are as they were drawn, so the checker applies defaults itself.
	waiting map[string]match.Ticket
	matches []match.Match
	// largest is the most newcomers of any match.
	largest int
}

// run returns no trial if the rule set cannot be read.
func run(s scenario, p property) (tr *trial, err error) {
	rules, findings := flexmatch.Parse("rules.json", s.RuleSet)
	if err := findings.Err(); err != nil {
		return nil, err
	}
	checker, err := matchtest.NewChecker(s.RuleSet)
	if err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	tr = &trial{scenario: s, rules: rules, checker: checker, waiting: map[string]match.Ticket{}}
	tr.pool = match.NewPool(rules, s.Options)
	return tr, p(tr)
}

func (tr *trial) apply(e event) (err error) {
	if e.Remove != "" {
		tr.pool.Remove(e.Remove)
		delete(tr.waiting, e.Remove)
	}
	if e.Add == nil {
		return nil
	}
	admitted := *e.Add
	if admitted.Backfill == nil {
		admitted.Players, err = tr.rules.Admit(admitted.Players)
	} else {
		admitted.Players, err = tr.rules.AdmitSeated(admitted.Players)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	tr.pool.Add(admitted)
	tr.waiting[admitted.ID] = *e.Add
	return nil
}

// applyAll lets every event happen without matching, and returns the time of the last.
func (tr *trial) applyAll() (now time.Time, err error) {
	for _, e := range tr.Events {
		now, err = e.At, errors.Join(err, tr.apply(e))
	}
	return now, err
}

// match calls Match while there is more to do, but at most the given number of times.
func (tr *trial) match(now time.Time, calls int) error {
	for range calls {
		matches, more := tr.pool.Match(now, tr.Budget)
		for _, m := range matches {
			if err := tr.accept(m, now); err != nil {
				return fmt.Errorf("at %v, the match %+v is wrong: %w", now.Sub(epoch), m, err)
			}
		}
		if tr.pool.Len() != len(tr.waiting) {
			return fmt.Errorf("at %v, the pool counts %d tickets, not %d", now.Sub(epoch), tr.pool.Len(), len(tr.waiting))
		}
		if !more {
			return nil
		}
	}
	if calls == untilSettled {
		return fmt.Errorf("at %v, Match never runs out of work", now.Sub(epoch))
	}
	return nil
}

// accept fails for a ticket that was removed or matched before, as that no longer waits.
func (tr *trial) accept(m match.Match, now time.Time) error {
	if err := tr.checker.Check(m, tr.waiting, tr.Options, now); err != nil {
		return err
	}
	newcomers := 0
	for _, entry := range m.Entries {
		newcomers += len(tr.waiting[entry.Ticket].Players)
		delete(tr.waiting, entry.Ticket)
	}
	delete(tr.waiting, m.Backfill)
	tr.matches, tr.largest = append(tr.matches, m), max(tr.largest, newcomers)
	return nil
}

func (tr *trial) waitingTickets() (tickets []match.Ticket) {
	for _, id := range slices.Sorted(maps.Keys(tr.waiting)) {
		tickets = append(tickets, tr.waiting[id])
	}
	return tickets
}
