package matchtest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
)

// blocksAreNamed wants a reason for each ticket that is in no possible match.
func blocksAreNamed(tr *trial) error {
	now, err := tr.applyAll()
	if err != nil {
		return err
	}
	matchable := map[string]bool{}
	for m := range tr.checker.Matches(tr.waitingTickets(), tr.Options, now) {
		matchable[m.Backfill] = true
		for _, entry := range m.Entries {
			matchable[entry.Ticket] = true
		}
	}
	for _, ticket := range tr.waitingTickets() {
		explanation, ok := tr.pool.Explain(ticket.ID, now)
		if !ok || !matchable[ticket.ID] && len(explanation.Blocks) == 0 {
			return fmt.Errorf("nothing is said to block %s: %+v, %v", ticket.ID, explanation, ok)
		}
		for _, block := range explanation.Blocks {
			isRule := slices.ContainsFunc(tr.rules.Stages[0].Rules, func(r flexmatch.Rule) bool { return r.Name == block.Rule })
			if block.Detail == "" || !isRule && block.Rule != match.TeamSizes {
				return fmt.Errorf("the block %+v of %s lacks a rule or a detail", block, ticket.ID)
			}
		}
	}
	return nil
}

func TestTicketWithoutAMatchIsToldWhy(t *testing.T) {
	var failures []failure
	forEachScenario(t, 300, smallPool(t), func(seed int, s scenario) {
		if _, err := run(s, blocksAreNamed); err != nil {
			failures = append(failures, failure{seed, s})
		}
	})
	if len(failures) > 0 {
		t.Errorf("%d scenarios fail; %s", len(failures), describe(t, failures, blocksAreNamed))
	}
}
