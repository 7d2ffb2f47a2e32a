// Package moment adds to package time what its users here keep needing.
package moment

import "time"

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Anchor returns t as so far from now on both of now's clocks. A time that was stored or came from another process has only
// a wall clock reading, and one that is kept in memory has an outdated one after that clock is stepped. Zero stays zero.
func Anchor(t, now time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return now.Add(t.Sub(now))
}

// Past is Anchor for something that has happened. If a clock was set back and t seems to lie ahead, it returns now.
func Past(t, now time.Time) time.Time {
	if t.After(now) {
		return now
	}
	return Anchor(t, now)
}

// Within reports whether t lies less than span before now. One that lies ahead, since a clock was set back, does not.
func Within(t, now time.Time, span time.Duration) bool { return !t.After(now) && now.Sub(t) < span }
