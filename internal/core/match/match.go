// Package match forms matches from a pool of tickets under a rule set, and says why a ticket has none.
// It takes the time as an input, and gives the same result for the same calls.
package match

import (
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
)

// Ticket is a party that waits for a match, or a running match that waits for more players.
type Ticket struct {
	ID        string
	CreatedAt time.Time
	// Players come from the rule set's Admit, or from AdmitSeated in a backfill ticket. The pool never changes them.
	Players  []flexmatch.Player
	Backfill *Backfill
}

// Backfill is what a backfill ticket says beside who is seated. Nobody may be.
type Backfill struct {
	// Regions are where the match runs or may come to run: latency rules must hold in all of them. Empty leaves it open, as for a new match.
	Regions []string
	// Seats is the most newcomers that are wanted, at least 1.
	Seats int
	// Barred players may not join. Nor may one who is seated already.
	Barred []string
}

// Match is a set of tickets that satisfies the rule set.
type Match struct {
	// Backfill is the id of the backfill ticket that the entries join, or empty in a new match.
	Backfill string
	// Entries holds at least one ticket, and no backfill ticket.
	Entries []Entry
	// Stage is the index of the stage that the match's age gives.
	Stage int
	// Regions are where the match may be hosted, by rising mean latency. Empty means anywhere.
	Regions []string
}

// Entry is a ticket's place in a match.
type Entry struct {
	Ticket string
	// Team is an index into a stage's teams.
	Team int
}

// Explanation says why a ticket waits.
type Explanation struct {
	Age time.Duration
	// Stage is the index of the stage that the ticket's own age gives.
	Stage int
	// Tickets and Players count the others who wait, without backfill tickets.
	Tickets, Players int
	// Blocks is what is wrong with the nearest thing to a match that was found. It is empty if that is a match.
	Blocks []Block
	// Next is the next stage that the ticket's own age reaches, in NextIn. It is nil after the last.
	Next   *flexmatch.Stage
	NextIn time.Duration
}

// TeamSizes stands in a Block for the teams' minPlayers and maxPlayers.
const TeamSizes = flexmatch.TeamSizes

// Block is one reason why some tickets are no match.
type Block struct {
	// Rule is the name of a rule, or TeamSizes.
	Rule string
	// Detail gives the values in a sentence, such as "skill 1500 is 400 from 1900; at most 100 is allowed".
	Detail string
}
