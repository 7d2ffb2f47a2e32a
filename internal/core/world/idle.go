package world

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/moment"
)

// Occupancy is what decides whether an awake world may sleep. Queries and shadowed templates are no part of it.
type Occupancy struct {
	AwakeSince time.Time
	// LastActivity is the latest of a player's traffic, a confirmed join or leave, and an operator's wake.
	// It lies before AwakeSince if what woke the world turned out to be no player.
	LastActivity time.Time
	// LiveUntil is when the last open flow stops counting as a player, unless it carries more traffic.
	LiveUntil time.Time
	// Players counts the player sessions of a promoted template that an open connection accounts for.
	Players int
}

// Occupied reports whether somebody is playing.
func (o Occupancy) Occupied(now time.Time) bool { return o.Players > 0 || now.Before(o.LiveUntil) }

// Due returns the earliest time at which a world may fall asleep. If that is later than now, ask again then.
func (s Sleep) Due(o Occupancy, now time.Time) time.Time {
	after := s.After.Or(0)
	// A connection that closes ends its own liveness, and starts the wait.
	liveUntil := slices.MinFunc([]time.Time{o.LiveUntil, now.Add(after)}, time.Time.Compare)
	times := []time.Time{moment.Past(o.AwakeSince, now).Add(s.MinAwake.Or(min(after, time.Minute))), moment.Past(o.LastActivity, now).Add(after), liveUntil}
	if o.Players > 0 {
		times = append(times, now.Add(after))
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
