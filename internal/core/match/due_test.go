package match_test

import (
	"testing"
	"time"
)

// sleep moves to NextDue, which must be 10 seconds after a ticket was created.
func (r *rig) sleep(id string) {
	r.t.Helper()
	due, ok := r.NextDue()
	if want := r.tickets[id].CreatedAt.Add(10 * time.Second); !ok || !due.Equal(want) {
		r.t.Fatalf("NextDue is %v, %v, want %v", due, ok, want)
	}
	r.now = due
}

var widening = expansion("rules[near].maxDistance", 10, 300)

func TestExpansionFallsDueByTheNewestTicket(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: near, expansions: widening})
	r.add("a", skill(0))
	r.wait(4)
	r.add("b", skill(300))
	r.expect()
	r.sleep("a")
	r.expect()
	r.sleep("b")
	r.expect("a b")
	if due, ok := r.NextDue(); ok {
		t.Errorf("an empty pool is due at %v", due)
	}
}

func TestExpansionFallsDueByTheOldestTicket(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: near, expansions: widening, algorithm: `"expansionAgeSelection": "oldest"`})
	r.add("a", skill(0))
	r.add("b", skill(1000))
	r.wait(4)
	r.add("c", skill(300))
	r.expect()
	r.sleep("a")
	r.expect("a c")
	r.sleep("b")
	r.expect()
	r.add("d", skill(1300))
	r.expect("b d")
}

func TestFreshTicketDoesNotHoldUpOlderOnes(t *testing.T) {
	r := newRig(t, ruleSet{teams: team("all", 4, 4), expansions: expansion("teams[all].minPlayers", 10, 2)})
	r.addAll("ab", who{})
	r.wait(10)
	r.add("c", who{})
	r.expect("a b")
}

func TestFreshTicketsJoinIfTheyFillTheMatch(t *testing.T) {
	r := newRig(t, ruleSet{teams: team("all", 4, 4), expansions: expansion("teams[all].minPlayers", 10, 2)})
	r.addAll("ab", who{})
	r.wait(10)
	r.addAll("cd", who{})
	r.expect("a b c d")
}

func TestTighteningStepStillAdmitsAFreshPartner(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: near, expansions: expansion("rules[near].maxDistance", 10, 1)})
	r.add("a", skill(0))
	r.add("b", skill(50))
	r.wait(10)
	r.expect()
	r.add("c", skill(90))
	r.expect("a c")
}

func TestTicketFromTheFutureWaitsForItsOwnTime(t *testing.T) {
	r := newRig(t, ruleSet{teams: team("all", 2, 2), expansions: expansion("teams[all].minPlayers", 10, 1)})
	r.add("a", who{})
	r.wait(-1)
	r.expect()
	r.sleep("a")
	r.expect("a")
}

func TestRemovedAndReplacedTicketsAreForgotten(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: near, expansions: widening})
	r.add("a", skill(0))
	r.add("b", skill(0))
	r.add("c", skill(0))
	r.Remove("b")
	r.Remove("unknown")
	r.add("a", skill(5000))
	if r.expect(); r.Len() != 2 {
		t.Errorf("the pool holds %d tickets", r.Len())
	}
	r.sleep("c")
}
