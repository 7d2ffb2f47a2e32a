// Package roster follows the log of a world or server, and notes who joins and leaves.
package roster

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/outbox"
)

// ReadingPause is the least time between two readings of a log that keeps growing.
const ReadingPause = 50 * time.Millisecond

// rereadLimit is how much of a log the next agent may have to read again, which changes nothing.
const rereadLimit = 256 << 10

// Config says whose log it is.
type Config struct {
	// Host is the id of the world or server.
	Host string
	// File keeps the place in the log for the next agent.
	File   string
	Read   func(offset int64) (link.LogChunk, error)
	Outbox *outbox.Outbox
	// Link ties a stay to a connection, given the links of the other open stays. It is nil for a server that is not relayed.
	Link func(stay gamelog.Stay, others []presence.Link) presence.Link
}

// place is what the next agent needs. Its JSON only ever gains fields.
type place struct {
	Offset int64         `json:"offset"`
	State  gamelog.State `json:"state"`
	// Links is keyed by the ids of the open stays.
	Links map[string]stayLink `json:"links,omitempty"`
	// LastActivity is that of the last join or leave that may be acted on.
	LastActivity time.Time `json:"lastActivity,omitzero"`
	// Gaps counts the times that lines were rotated away unread.
	Gaps int `json:"gaps,omitempty"`
}

// stayLink is a link with the address that it was made for.
type stayLink struct {
	presence.Link
	Address string `json:"address,omitempty"`
}

// Roster is used by one goroutine.
type Roster struct {
	Config
	place
	parser   *gamelog.Parser
	suppress bool
	savedAt  int64
}

// Open continues where an earlier agent stopped.
func Open(config Config) *Roster {
	r := &Roster{Config: config}
	_ = disk.ReadJSON(r.File, &r.place) // without it the log is read from its start, which gives the same ids
	r.savedAt, r.LastActivity = r.Offset, moment.Past(r.LastActivity, time.Now())
	return r
}

var parsers = struct {
	sync.Mutex
	byTemplate map[string]*gamelog.Parser
}{byTemplate: map[string]*gamelog.Parser{}}

// Use says how the lines from here on are read.
func (r *Roster) Use(template gamelog.Template, suppressAddresses bool) {
	const keptParsers = 256
	if r.parser, r.suppress = nil, suppressAddresses; template.Empty() {
		return
	}
	key, _ := json.Marshal(template) // it came as JSON
	parsers.Lock()
	defer parsers.Unlock()
	if r.parser = parsers.byTemplate[string(key)]; r.parser != nil {
		return
	}
	if len(parsers.byTemplate) == keptParsers {
		clear(parsers.byTemplate)
	}
	var err error
	if r.parser, err = gamelog.Compile(template); err != nil {
		slog.Error("this agent cannot read a log template", "host", r.Host, "error", err)
	}
	parsers.byTemplate[string(key)] = r.parser
}

// CatchUp reads the log to where it ends now.
func (r *Roster) CatchUp() {
	for end := int64(math.MaxInt64); r.Offset < end; {
		chunk, err := r.Read(r.Offset)
		if err != nil {
			return
		}
		if end = min(end, chunk.End); len(chunk.Lines) == 0 {
			// A power cut can leave the log shorter than what had been read of it.
			r.Offset = chunk.Next
			return
		}
		r.take(chunk)
	}
}

func (r *Roster) take(chunk link.LogChunk) {
	var changed []gamelog.Stay
	if r.parser != nil {
		if chunk.Lines[0].Offset > r.Offset {
			r.Gaps++
		}
		for _, line := range chunk.Lines {
			changed = append(changed, r.parser.Feed(&r.State, r.Host, gamelog.Line{Text: line.Text, Read: line.Time, Position: line.Offset})...)
		}
	}
	if r.Offset = chunk.Next; len(changed) > 0 || r.Offset-r.savedAt > rereadLimit {
		r.tell(changed)
	}
}

// End reads the rest of the log, and ends every stay because the game has exited or has fallen asleep.
func (r *Roster) End(at time.Time, reason string) {
	r.CatchUp()
	r.tell(r.State.CloseAll(at, reason))
}

// tell queues the notes before it saves its place, so that none is lost in between.
func (r *Roster) tell(changed []gamelog.Stay) {
	notes := make([]presence.Note, len(changed))
	for i, stay := range changed {
		linked := r.link(stay)
		// A line's own time may lie in the future, where it would keep a world awake.
		at := moment.Past(cmp.Or(stay.End, stay.Start), time.Now())
		if !stay.Provisional && !linked.Unconfirmed && at.After(r.LastActivity) {
			r.LastActivity = at
		}
		if r.suppress {
			stay = stay.WithoutAddress()
		}
		notes[i] = presence.Note{Host: r.Host, Stay: &stay, Link: linked}
	}
	r.Outbox.Put(notes...)
	r.savedAt = r.Offset
	_ = disk.WriteJSON(r.File, r.place) // the next agent reads more again
}

// link keeps a stay's first link, unless the game has named its address since.
func (r *Roster) link(stay gamelog.Stay) presence.Link {
	if r.Link == nil {
		return presence.Link{}
	}
	linked, known := r.Links[stay.ID]
	delete(r.Links, stay.ID)
	if !known || linked.Address != stay.Player.Address {
		var others []presence.Link
		for other := range maps.Values(r.Links) {
			others = append(others, other.Link)
		}
		linked = stayLink{r.Link(stay, others), stay.Player.Address}
	}
	if r.Links == nil {
		r.Links = map[string]stayLink{}
	}
	if !stay.Over {
		r.Links[stay.ID] = linked
	}
	return linked.Link
}

// Confirmed counts the open stays of a promoted template that one of the open flows accounts for.
func (r *Roster) Confirmed(flows []presence.Flow) (count int) {
	for _, stay := range r.State.Open() {
		if !stay.Provisional && r.Links[stay.ID].Holds(flows) {
			count++
		}
	}
	return count
}

// EmptySince returns when the last player left, if the log is whole and shows nobody.
func (r *Roster) EmptySince() (since time.Time, empty bool) {
	return r.LastActivity, r.parser != nil && r.Gaps == 0 && len(r.State.Open()) == 0
}

// Skipped counts what could not be used, by cause.
func (r *Roster) Skipped() map[string]int {
	skipped := r.State.Skipped()
	if r.Gaps > 0 {
		skipped = maps.Collect(maps.All(skipped))
		skipped["lines rotated away unread"] = r.Gaps
	}
	return skipped
}
