package session

import (
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxReports = 32
	// MaxKickReason bounds the reason of a kick, in bytes.
	MaxKickReason = 256
)

// What a game may report of a player.
const (
	Connected = "connected"
	NoShow    = "no_show"
	Left      = "left"
)

// Report is what a game says of one player.
type Report struct {
	Player string `json:"player"`
	State  string `json:"state"`
}

// Outcome is what a report or a kick did.
type Outcome string

// The outcomes.
const (
	Recorded   Outcome = "recorded"
	Removed    Outcome = "removed"
	NotAMember Outcome = "not_a_member"
)

// CheckReports refuses the whole list if any part of it is wrong.
func CheckReports(reports []Report) error {
	if len(reports) < 1 || len(reports) > maxReports {
		return fault.Invalid.Errorf("a call may report 1 to %d players, not %d", maxReports, len(reports))
	}
	states := []string{Connected, NoShow, Left}
	for _, report := range reports {
		if !slices.Contains(states, report.State) {
			return fault.Invalid.Errorf("a player cannot be reported as %s; %s", words.Quote(report.State), words.Hint(report.State, states))
		}
		if err := CheckPlayerID(report.Player); err != nil {
			return err
		}
	}
	return nil
}

// Kick says that a player was put out of a session.
type Kick struct {
	Player string `json:"player"`
	Seat   string `json:"seat"`
	Reason string `json:"reason,omitempty"`
}

// Answer is what a game's call gave that would give something else if it ran again.
type Answer struct {
	Key      string    `json:"key"`
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Freed lists seats.
	Freed  []string `json:"freed,omitempty"`
	Ticket string   `json:"ticket,omitempty"`
}
