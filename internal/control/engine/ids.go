package engine

import (
	"encoding/binary"
	"strings"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
)

// ids makes UUIDs of version 7. Queues are served in the order of ids, so that order has to survive a clock that is set back between two runs.
type ids struct {
	// last is the time of the latest id: 48 bits of milliseconds and 12 of their fraction.
	last uint64
}

func stampOf(id uuid.UUID) uint64 {
	high := binary.BigEndian.Uint64(id[:8])
	return high>>16<<12 | high&0xfff
}

func (g *ids) next(prefix string) string {
	const version = 0x7000
	id := uuid.Must(uuid.NewV7())
	g.last = max(g.last+1, stampOf(id))
	binary.BigEndian.PutUint64(id[:8], g.last>>12<<16|version|g.last&0xfff)
	return prefix + "-" + id.String()
}

// follow makes later ids sort after those of the records that wait or are waited for.
func (g *ids) follow(records []record.Record) {
	for _, r := range records {
		switch r.(type) {
		case session.Placement, ticket.Ticket, ticket.Match, fleet.Server:
			_, text, _ := strings.Cut(r.Meta().ID, "-")
			if id, err := uuid.Parse(text); err == nil && id.Version() == 7 {
				g.last = max(g.last, stampOf(id))
			}
		}
	}
}
