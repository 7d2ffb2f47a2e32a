// Package simulation runs the real matcher on virtual time, over tickets from a file or a made-up population.
// The same input always gives the same result.
package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/words"
)

// Ticket is a party that asks for a match. Its id is unique in a run.
type Ticket struct {
	ID string
	// At is the time of its arrival, from the start of the run.
	At      time.Duration
	Players []flexmatch.Player
}

// Options are the settings of a run.
type Options struct {
	// Regions can host a match. Empty means any.
	Regions []string
	// Timeout is how long a ticket waits. With zero, all wait until the last to arrive has reached every expansion.
	Timeout time.Duration
	// GiveUp, if set, is asked every few milliseconds of work. The result of a run that it ends is incomplete.
	GiveUp func() bool
}

// Result is what became of the tickets. Each is in one match, or unmatched.
type Result struct {
	// Matches are in the order of their times, and Unmatched in that of their arrival.
	Matches   []Match
	Unmatched []Unmatched
	Blocking  Blocking
}

// Match is a match and the time at which it formed.
type Match struct {
	match.Match
	At time.Duration
	// Tickets runs parallel to the entries, and has the players as the rule set admitted them.
	Tickets []Ticket
}

// Outcome is how a ticket ended without a match.
type Outcome string

// The outcomes.
const (
	Refused   Outcome = "refused"
	Cancelled Outcome = "cancelled"
	TimedOut  Outcome = "timed out"
)

// Unmatched is a ticket that ended without a match. One that timed out has a reason only if it was among those explained.
type Unmatched struct {
	Ticket  string
	Outcome Outcome
	Reason  string
}

// epoch is the clock's reading when a run begins.
var epoch = time.Unix(0, 0).UTC()

// run holds the tickets in order of arrival. Since all have the same timeout, they also expire in that order.
type run struct {
	pool    *match.Pool
	rules   *flexmatch.RuleSet
	timeout time.Duration
	giveUp  func() bool
	tickets []Ticket
	// arrived, probed and expired count the tickets that are past that event.
	arrived, probed, expired int

	// waiting and waitingPlayers give indexes of tickets, by the ids of tickets and of players.
	waiting, waitingPlayers map[string]int
	ended                   map[int]Unmatched
	matches                 []Match
	sampler                 *sampler
}

// Run matches whenever tickets arrive or an expansion falls due, until no ticket waits.
func Run(rules *flexmatch.RuleSet, tickets []Ticket, options Options) Result {
	r := &run{
		pool: match.NewPool(rules, match.Options{Regions: options.Regions}), rules: rules, timeout: options.Timeout, giveUp: options.GiveUp,
		tickets: slices.SortedStableFunc(slices.Values(tickets), func(a, b Ticket) int { return cmp.Compare(a.At, b.At) }),
		waiting: map[string]int{}, waitingPlayers: map[string]int{}, ended: map[int]Unmatched{},
		sampler: newSampler(len(tickets)),
	}
	for r.expired < len(r.tickets) && !r.givenUp() {
		now := r.nextEvent()
		for ; r.arrived < len(r.tickets) && r.tickets[r.arrived].At <= now; r.arrived++ {
			r.arrive(r.arrived)
		}
		r.match(now)
		r.probe(now)
		r.expire(now)
	}
	result := Result{Matches: r.matches, Blocking: r.sampler.blocking()}
	for index := range r.tickets {
		if unmatched, ok := r.ended[index]; ok {
			result.Unmatched = append(result.Unmatched, unmatched)
		}
	}
	return result
}

func (r *run) givenUp() bool { return r.giveUp != nil && r.giveUp() }

func (r *run) deadline(index int) time.Duration {
	if r.timeout > 0 {
		return r.tickets[index].At + r.timeout
	}
	return r.tickets[len(r.tickets)-1].At + r.rules.LastExpansion()
}

func (r *run) isWaiting(index int) bool {
	_, ok := r.waiting[r.tickets[index].ID]
	return ok
}

func (r *run) nextEvent() time.Duration {
	next := r.deadline(r.expired)
	if r.arrived < len(r.tickets) {
		next = min(next, r.tickets[r.arrived].At)
	}
	if r.probed < r.arrived {
		next = min(next, r.tickets[r.probed].At+ProbeAge)
	}
	if due, ok := r.pool.NextDue(); ok {
		next = min(next, due.Sub(epoch))
	}
	return next
}

func (r *run) arrive(index int) {
	ticket := &r.tickets[index]
	players, err := r.rules.Admit(ticket.Players)
	if err != nil {
		r.ended[index] = Unmatched{ticket.ID, Refused, err.Error()}
		return
	}
	ticket.Players = players
	for _, player := range players {
		if older, ok := r.waitingPlayers[player.ID]; ok {
			r.end(older, Cancelled, "player "+words.Quote(player.ID)+" queued again with ticket "+words.Quote(ticket.ID))
		}
		r.waitingPlayers[player.ID] = index
	}
	r.waiting[ticket.ID] = index
	r.pool.Add(match.Ticket{ID: ticket.ID, CreatedAt: epoch.Add(ticket.At), Players: players})
}

func (r *run) end(index int, outcome Outcome, reason string) {
	r.ended[index] = Unmatched{r.tickets[index].ID, outcome, reason}
	r.pool.Remove(r.tickets[index].ID)
	r.leave(index)
}

func (r *run) leave(index int) {
	delete(r.waiting, r.tickets[index].ID)
	for _, player := range r.tickets[index].Players {
		delete(r.waitingPlayers, player.ID)
	}
}

func (r *run) match(now time.Duration) {
	for more := true; more && !r.givenUp(); {
		var found []match.Match
		found, more = r.pool.Match(epoch.Add(now), match.Slice)
		for _, m := range found {
			formed := Match{Match: m, At: now}
			for _, entry := range m.Entries {
				index := r.waiting[entry.Ticket]
				formed.Tickets = append(formed.Tickets, r.tickets[index])
				r.leave(index)
			}
			r.matches = append(r.matches, formed)
		}
	}
}

// probe asks what holds up the sampled tickets that have waited for ProbeAge.
func (r *run) probe(now time.Duration) {
	for ; r.probed < len(r.tickets) && r.tickets[r.probed].At+ProbeAge <= now; r.probed += r.sampler.stride {
		if r.isWaiting(r.probed) {
			explanation, _ := r.pool.Explain(r.tickets[r.probed].ID, epoch.Add(now))
			r.sampler.noteWaiting(explanation)
		}
	}
}

// expire explains the tickets that are due before it removes any, so that each is seen beside the others.
func (r *run) expire(now time.Duration) {
	var due []int
	var reasons []string
	for ; r.expired < r.arrived && (!r.isWaiting(r.expired) || r.deadline(r.expired) <= now); r.expired++ {
		if !r.isWaiting(r.expired) {
			continue
		}
		reason := ""
		if r.sampler.wantsTimedOut(r.expired) {
			explanation, _ := r.pool.Explain(r.tickets[r.expired].ID, epoch.Add(now))
			reason = r.sampler.noteTimedOut(explanation)
		}
		due, reasons = append(due, r.expired), append(reasons, reason)
	}
	for i, index := range due {
		r.end(index, TimedOut, reasons[i])
	}
}
