package presence

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/record"
)

const day = 24 * time.Hour

// Use is what one world, or one fleet, used on one day in UTC.
type Use struct {
	Day          time.Time
	World, Fleet string
	Awake        time.Duration
	Wakes        int
	PlayerTime   time.Duration
	Joins        int
	// Waits holds how long each player waited who found the world asleep, shortest first.
	Waits []time.Duration
}

type useKey struct {
	day          time.Time
	world, fleet string
}

// Usage adds records up between two times.
type Usage struct {
	from, until time.Time
	rows        map[useKey]*Use
}

// NewUsage returns an empty sum. until must not lie in the future: what has not ended counts up to it.
func NewUsage(from, until time.Time) *Usage {
	return &Usage{from: from, until: until, rows: map[useKey]*Use{}}
}

func (u *Usage) row(host Host, at time.Time) *Use {
	key := useKey{at.UTC().Truncate(day), host.World, host.Fleet}
	if u.rows[key] == nil {
		u.rows[key] = &Use{Day: key.day, World: key.world, Fleet: key.fleet}
	}
	return u.rows[key]
}

func (u *Usage) covers(at time.Time) bool { return !at.Before(u.from) && at.Before(u.until) }

// spread calls add with each day's share of a record's life.
func (u *Usage) spread(h record.Header, host Host, add func(*Use, time.Duration)) {
	start, end := h.CreatedAt, u.until
	if start.Before(u.from) {
		start = u.from
	}
	if h.Ended() && h.EndedAt.Before(end) {
		end = h.EndedAt
	}
	for start.Before(end) {
		midnight := start.Truncate(day).Add(day)
		add(u.row(host, start), min(midnight.Sub(start), end.Sub(start)))
		start = midnight
	}
}

// AddSpan counts awake time.
func (u *Usage) AddSpan(s Span) {
	u.spread(s.Header, s.Host, func(use *Use, share time.Duration) { use.Awake += share })
	if u.covers(s.CreatedAt) {
		u.row(s.Host, s.CreatedAt).Wakes++
	}
}

// AddPlayerSession counts player time, unless the session is provisional or unconfirmed.
func (u *Usage) AddPlayerSession(p PlayerSession) {
	if !p.Counts() {
		return
	}
	u.spread(p.Header, p.Host, func(use *Use, share time.Duration) { use.PlayerTime += share })
	if u.covers(p.CreatedAt) {
		u.row(p.Host, p.CreatedAt).Joins++
	}
}

// AddConnection counts the wait of a player who found the world asleep.
func (u *Usage) AddConnection(c Connection) {
	if c.Flow.ServerWasAsleep && !c.Flow.Query && c.Flow.Wait > 0 && u.covers(c.CreatedAt) {
		row := u.row(c.Host, c.CreatedAt)
		row.Waits = append(row.Waits, c.Flow.Wait)
	}
}

// Rows returns the sums by day, then by name.
func (u *Usage) Rows() []*Use {
	rows := slices.SortedFunc(maps.Values(u.rows), func(a, b *Use) int {
		return cmp.Or(a.Day.Compare(b.Day), cmp.Compare(a.Fleet, b.Fleet), cmp.Compare(a.World, b.World))
	})
	for _, row := range rows {
		slices.Sort(row.Waits)
	}
	return rows
}
