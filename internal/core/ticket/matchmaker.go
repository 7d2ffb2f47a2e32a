// Package ticket defines matchmakers, the tickets that wait in them, and the matches that they form.
package ticket

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
)

// These limits are FlexMatch's.
const (
	maxTimeout       = 12 * time.Hour
	maxAcceptTimeout = 10 * time.Minute
)

// Spec is the body of a Matchmaker manifest. docs/reference/manifests.md explains each field.
type Spec struct {
	record.Labels
	Fleet      string `json:"fleet,omitempty"`
	Queue      string `json:"queue,omitempty"`
	Standalone bool   `json:"standalone,omitempty"`
	// Rules is a path in a manifest, and the rule set's text from then on.
	Rules            string            `json:"rules"`
	Backfill         bool              `json:"backfill,omitempty"`
	Timeout          game.Duration     `json:"timeout,omitempty"`
	AcceptTimeout    game.Duration     `json:"acceptTimeout,omitempty"`
	ClientAttributes []string          `json:"clientAttributes,omitempty"`
	ClientParties    bool              `json:"clientParties,omitempty"`
	ExtraSeats       int               `json:"extraSeats,omitempty"`
	Properties       map[string]string `json:"properties,omitempty"`
	Data             string            `json:"data,omitempty"`
	Options          map[string]string `json:"options,omitempty"`
	Notify           notice.Target     `json:"notify,omitzero"`
}

// Validate lists what is wrong with the matchmaker, whatever its fleet is.
func (s Spec) Validate(rules *flexmatch.RuleSet) fault.Problems {
	problems := append(s.Labels.Validate(), s.Notify.Validate("notify")...)
	hostsSomething := s.ExtraSeats != 0 || len(s.Properties)+len(s.Options) > 0 || s.Data != ""
	switch {
	case s.Fleet+s.Queue == "" && !s.Standalone:
		problems.Addf("fleet", `is required, unless there is a queue, or "standalone: true" hands matches back without hosting them`)
	case s.Fleet != "" && s.Queue != "":
		problems.Addf("queue", "chooses the fleet; remove one of the two")
	case s.Standalone && s.Fleet+s.Queue != "":
		problems.Addf("standalone", "a standalone matchmaker has no fleet or queue; remove one of the two")
	case s.Standalone && s.Backfill:
		problems.Addf("backfill", "follows the seats of a session, and a standalone matchmaker makes none")
	case s.Standalone && hostsSomething:
		problems.Addf("standalone", "a standalone matchmaker makes no session, so it takes no extraSeats, properties, data or options")
	}
	if time.Duration(s.Timeout) > maxTimeout {
		problems.Addf("timeout", "must be at most %s", maxTimeout)
	}
	if time.Duration(s.AcceptTimeout) > maxAcceptTimeout {
		problems.Addf("acceptTimeout", "must be at most %s", maxAcceptTimeout)
	}
	if room := session.MaxSeats - rules.Capacity(); s.ExtraSeats < 0 || s.ExtraSeats > room {
		problems.Addf("extraSeats", "must be between 0 and %d: a session has at most %d seats", room, session.MaxSeats)
	}
	problems.Check("properties", session.Settings{Seats: 1, Properties: s.Properties}.Validate(1))
	problems.Check("data", session.Settings{Seats: 1, Data: s.Data}.Validate(1))
	problems.CheckCount("clientAttributes", len(s.ClientAttributes), flexmatch.MaxAttributes)
	var declared []string
	for _, attribute := range rules.Attributes {
		declared = append(declared, attribute.Name)
	}
	for i, name := range s.ClientAttributes {
		if !slices.Contains(declared, name) {
			problems.Addf(fmt.Sprintf("clientAttributes[%d]", i), "the rule set declares no attribute %s; %s", words.Quote(name), words.Hint(name, declared))
		}
	}
	return problems
}

// Matchmaker is a rule set with its pool of tickets.
type Matchmaker struct {
	record.Header
	Name string `json:"name"`
	Spec Spec   `json:"spec"`
	// Rules is Spec.Rules, compiled.
	Rules *flexmatch.RuleSet `json:"-"`
	// RuleSet names the stored rule set that Spec.Rules was copied from, if there is one.
	RuleSet string `json:"ruleSet,omitempty"`
	// ResumedAt is when control last came back. Every ticket has its full time from then.
	ResumedAt time.Time `json:"resumedAt,omitzero"`
}

// Meta implements record.Record.
func (m Matchmaker) Meta() record.Meta {
	return record.Meta{Header: m.Header, Kind: record.Matchmaker, State: "active"}
}

// UnmarshalJSON implements json.Unmarshaler, and compiles the rule set.
func (m *Matchmaker) UnmarshalJSON(encoded []byte) error {
	type stored Matchmaker
	if err := json.Unmarshal(encoded, (*stored)(m)); err != nil {
		return err
	}
	var findings flexmatch.Findings
	m.Rules, findings = flexmatch.Parse("the rule set of matchmaker "+m.Name, []byte(m.Spec.Rules))
	return findings.Err()
}

// Timeout is how long a ticket searches. By default that is long enough for every expansion to be tried.
func (m Matchmaker) Timeout() time.Duration {
	return cmp.Or(time.Duration(m.Spec.Timeout), min(m.Rules.LastExpansion()+2*time.Minute, maxTimeout))
}

// Deadline is when t stops searching. It never comes earlier for a later ticket. An automatic backfill ticket has none: it ends with its session.
func (m Matchmaker) Deadline(t Ticket) time.Time {
	if t.IsAutomatic() {
		return time.Time{}
	}
	return moment.Later(t.CreatedAt, m.ResumedAt).Add(m.Timeout())
}
