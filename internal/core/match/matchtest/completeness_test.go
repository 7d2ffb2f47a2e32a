package matchtest_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/match"
)

// errMissed marks a match that the matcher did not find, which it may do in one pool of a hundred.
var errMissed = errors.New("missed")

func (tr *trial) checkNoMatchAmong(tickets []match.Ticket, now time.Time) error {
	for m := range tr.checker.Matches(tickets, tr.Options, now) {
		return fmt.Errorf("at %v, after %d matches, the matcher %w %+v", now.Sub(epoch), len(tr.matches), errMissed, m)
	}
	return nil
}

// matchesAtOnce adds all tickets, and then matches.
func matchesAtOnce(tr *trial) error {
	now, err := tr.applyAll()
	if err = errors.Join(err, tr.match(now, untilSettled)); err != nil {
		return err
	}
	return tr.checkNoMatchAmong(tr.waitingTickets(), now)
}

// matchesInACrowd is for pools that brute force cannot search. It looks for a missed match in groups of those who are left.
func matchesInACrowd(tr *trial) error {
	now, err := tr.applyAll()
	err = errors.Join(err, tr.match(now, untilSettled))
	for group := range slices.Chunk(tr.waitingTickets(), 7) {
		err = cmp.Or(err, tr.checkNoMatchAmong(group, now))
	}
	return err
}

// matchesWhenDue calls Match only on arrivals and at NextDue, and looks for a missed match whenever one may have become possible.
func matchesWhenDue(tr *trial) error {
	events := tr.Events
	for _, now := range tr.turningPoints() {
		if err := tr.wakeUntil(now); err != nil {
			return err
		}
		for ; len(events) > 0 && !events[0].At.After(now); events = events[1:] {
			if events[0].Add == nil {
				continue
			}
			if err := errors.Join(tr.apply(events[0]), tr.match(now, untilSettled)); err != nil {
				return err
			}
		}
		if err := tr.checkNoMatchAmong(tr.waitingTickets(), now); err != nil {
			return err
		}
	}
	return nil
}

// turningPoints lists the times at which a ticket arrives or reaches a stage.
func (tr *trial) turningPoints() (points []time.Time) {
	for _, e := range tr.Events {
		if e.Add != nil {
			for _, stage := range tr.rules.Stages {
				points = append(points, e.Add.CreatedAt.Add(stage.After))
			}
		}
	}
	slices.SortFunc(points, time.Time.Compare)
	return slices.CompactFunc(points, time.Time.Equal)
}

func (tr *trial) wakeUntil(end time.Time) error {
	var last time.Time
	for {
		due, ok := tr.pool.NextDue()
		if !ok || due.After(end) {
			return nil
		}
		if !due.After(last) {
			return fmt.Errorf("after Match settled at %v, NextDue is %v", last.Sub(epoch), due.Sub(epoch))
		}
		if err := tr.match(due, untilSettled); err != nil {
			return err
		}
		last = due
	}
}

// expectCompleteness counts a pool as missed also if the matcher found one match in it and left another.
func expectCompleteness(t *testing.T, count int, draw func(dice) scenario, p property) {
	t.Helper()
	var pools, holding int
	var missed, wrong []failure
	forEachScenario(t, count, draw, func(seed int, s scenario) {
		tr, err := run(s, p)
		pools++
		switch {
		case errors.Is(err, errMissed):
			holding, missed = holding+1, append(missed, failure{seed, s})
		case err != nil:
			wrong = append(wrong, failure{seed, s})
		case len(tr.matches) > 0:
			holding++
		}
	})
	t.Logf("%d of %d pools hold a match; in %d of them the matcher left one", holding, pools, len(missed))
	if len(wrong) > 0 {
		t.Errorf("%d scenarios fail; %s", len(wrong), describe(t, wrong, p))
	}
	if len(missed)*100 > holding {
		t.Errorf("more than 1%% were missed; %s", describe(t, missed, p))
	} else if len(missed) > 0 && testing.Verbose() {
		t.Log(describe(t, missed, p))
	}
}

func TestMatchesAreFoundAtOnce(t *testing.T) { expectCompleteness(t, 800, smallPool(t), matchesAtOnce) }

func TestMatchesAreFoundWhenDue(t *testing.T) {
	expectCompleteness(t, 300, smallPool(t), matchesWhenDue)
}

func TestRareMatchesAreFound(t *testing.T) { expectCompleteness(t, 40, rarePool(t), matchesAtOnce) }

func TestMatchesAreFoundInACrowd(t *testing.T) {
	expectCompleteness(t, 30, func(d dice) scenario { return drawPool(t, d, pick(d, small, snug), 40) }, matchesInACrowd)
}
