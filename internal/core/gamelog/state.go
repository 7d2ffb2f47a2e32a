package gamelog

import (
	"maps"
	"slices"
	"time"
)

const (
	maxOpenStays = 1000
	maxExpected  = 256
)

// The causes of a skip.
const (
	SkipOverlong       = "overlong line"
	SkipNamelessJoin   = "join without a name or id"
	SkipLeaveOfNobody  = "leave of nobody"
	SkipRenameOfNobody = "rename of nobody"
	SkipTooMany        = "too many open stays"
)

// State is all that is remembered between the lines of one log. Its zero value is ready, it survives a JSON round
// trip and a change of template, and its fields are exported for JSON alone. A copy shares memory with the original.
type State struct {
	On []occupant `json:"on,omitempty"`
	// Expected has what lines said about players who have not joined yet, and about bots. The oldest comes first.
	Expected []claim `json:"expected,omitempty"`
	// Doubtful is the last line that may have been a join, and Unconfirmed counts the sure joins whose confirmation is still to come.
	Doubtful    *doubtfulJoin `json:"doubtful,omitempty"`
	Unconfirmed int           `json:"unconfirmed,omitempty"`
	// NewestStart, in Unix milliseconds, shows when a start alone cannot make an id unique.
	NewestStart int64          `json:"newestStart,omitempty"`
	Clock       clock          `json:"clock,omitzero"`
	Skips       map[string]int `json:"skips,omitempty"`
}

// occupant is an open stay.
type occupant struct {
	Stay Stay   `json:"stay"`
	Slot string `json:"slot,omitempty"`
	// Parting is a reason for leaving that came before the leave itself.
	Parting string `json:"parting,omitempty"`
}

func (o occupant) claim() claim { return claim{Slot: o.Slot, Player: o.Stay.Player} }

type doubtfulJoin struct {
	Who    claim     `json:"who"`
	At     time.Time `json:"at,omitzero"`
	Source Line      `json:"source"`
}

// StateOn returns the state for a log that begins on date, for a game that prints times without one.
func StateOn(date time.Time) State {
	// Stamps may run back by an hour, so this takes in the whole of the day.
	return State{Clock: clock{Latest: date.UTC().Truncate(day).Add(time.Hour - time.Nanosecond)}}
}

// Open returns the stays that are not over, in the order of their joins.
func (s *State) Open() []Stay {
	var stays []Stay
	for _, player := range s.On {
		stays = append(stays, player.Stay)
	}
	return stays
}

// CloseAll ends every stay and returns those. It also forgets joins that were half made.
func (s *State) CloseAll(at time.Time, reason string) []Stay {
	stays := s.Open()
	for i := range stays {
		stays[i].end(at, reason)
	}
	s.On, s.Expected, s.Doubtful, s.Unconfirmed = nil, nil, nil, 0
	return stays
}

// Skipped counts the lines that could not be used, by cause.
func (s *State) Skipped() map[string]int { return maps.Clone(s.Skips) }

// Latest returns the time of the last line that had one.
func (s *State) Latest() time.Time { return s.Clock.Latest }

func (s *State) skip(cause string) {
	if s.Skips == nil {
		s.Skips = map[string]int{}
	}
	s.Skips[cause]++
}

// find returns the index in On of the player whom who means, or -1.
func (s *State) find(who claim) int {
	return slices.IndexFunc(s.On, func(player occupant) bool { return who.means(player.claim()) })
}

// takeExpected removes and returns what was noted about who.
func (s *State) takeExpected(who claim) (claim, bool) { return s.takeFirst(who.means) }

func (s *State) takeFirst(wanted func(claim) bool) (claim, bool) {
	i := slices.IndexFunc(s.Expected, wanted)
	if i < 0 {
		return claim{}, false
	}
	noted := s.Expected[i]
	s.Expected = slices.Delete(s.Expected, i, i+1)
	return noted, true
}

// expect keeps who for a later join. When too many never joined, the oldest is forgotten.
func (s *State) expect(who claim) {
	if len(s.Expected) >= maxExpected {
		s.Expected = slices.Delete(s.Expected, 0, 1)
	}
	s.Expected = append(s.Expected, who)
}
