package gamelog

import (
	"strings"
	"time"
)

// Line is one line of a game's output, without its end.
type Line struct {
	Text string `json:"text"`
	// Read is when the line came out of the game. It is zero if that is not known.
	Read time.Time `json:"read,omitzero"`
	// Position rises from line to line: an offset in a stored log, or a line number in a file.
	Position int64 `json:"position"`
}

// Player is who a game says that somebody is. Games disagree on that, so any field may be empty.
type Player struct {
	Name string `json:"name,omitempty"`
	// ID is stable within Namespace, such as "steam".
	ID        string `json:"id,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Address is an IP address without a port.
	Address string `json:"address,omitempty"`
}

// Stay is one player's time on a server, as its log tells it.
type Stay struct {
	// ID is derived from the server, Key and Start. Later stays sort after earlier ones.
	ID string `json:"id"`
	// Key is what "the same player" means: the stable id where the game logs one, and otherwise the name at the join.
	Key    string `json:"key"`
	Player Player `json:"player"`
	// JoinedAs is the name at the join, if the player has another now.
	JoinedAs string    `json:"joinedAs,omitempty"`
	Start    time.Time `json:"start,omitzero"`
	Over     bool      `json:"over,omitempty"`
	End      time.Time `json:"end,omitzero"`
	// Reason says in a sentence why the stay is over.
	Reason string `json:"reason,omitempty"`
	// Provisional says that the template was shadowed when it recognised the join.
	Provisional bool `json:"provisional,omitempty"`
	// Source is the line that opened the stay, without terminal escapes.
	Source Line `json:"source"`
}

// end never puts the end before the start, although a game's clock may have been set back.
func (s *Stay) end(at time.Time, reason string) {
	s.Over, s.End, s.Reason = true, at.UTC(), clip(strings.ToValidUTF8(reason, "\ufffd"), maxSourceBytes)
	if s.End.Before(s.Start) {
		s.End = s.Start
	}
}
