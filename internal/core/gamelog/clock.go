package gamelog

import (
	"strconv"
	"strings"
	"time"
)

const (
	// agreement is how long after its stamp a line may be read and count as read at once: a second, and the way through a pipe.
	agreement = 1250 * time.Millisecond
	// skew is how far a stamp may be ahead of its reading without being from a zone further east.
	skew               = time.Minute
	zoneStep           = 15 * time.Minute
	westmost, eastmost = -12 * time.Hour, 14 * time.Hour
	day                = 24 * time.Hour
)

// stamp is the time that a game printed. It has no zone.
type stamp struct {
	// date is midnight UTC, or zero if the game prints none.
	date      time.Time
	timeOfDay time.Duration
}

// readStamp returns false if the prefix holds no time, or one that no calendar has.
func readStamp(prefix match) (stamp, bool) {
	hour, minute, second := number(prefix.group("hour")), number(prefix.group("minute")), number(prefix.group("second"))
	if min(hour, minute, second) < 0 || hour > 23 || minute > 59 || second > 60 {
		return stamp{}, false
	}
	printed := stamp{timeOfDay: time.Duration((hour*60+minute)*60+second) * time.Second}
	yearText, dated := prefix.lookup("year")
	if !dated {
		return printed, true
	}
	year, month, dayOfMonth := number(yearText), monthOf(prefix.group("month")), number(prefix.group("day"))
	if len(yearText) == 2 {
		year += 2000
	}
	printed.date = time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	return printed, year >= 1970 && year < 9999 && printed.date.Month() == month && printed.date.Day() == dayOfMonth
}

// number is negative for what is not one.
func number(text string) int {
	if value, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
		return value
	}
	return -1
}

// monthOf reads a number, or an English name of which three letters are enough.
func monthOf(text string) time.Month {
	const short = 3
	for month := time.January; month <= time.December && len(text) >= short; month++ {
		if strings.EqualFold(text[:short], month.String()[:short]) {
			return month
		}
	}
	return time.Month(number(text))
}

// near returns the stamp as a time in UTC. One without a date gets the date that brings it nearest to reference.
func (s stamp) near(reference time.Time) time.Time {
	if !s.date.IsZero() {
		return s.date.Add(s.timeOfDay)
	}
	return reference.Add(-s.timeOfDay).Round(day).Add(s.timeOfDay)
}

// clock turns stamps into moments.
type clock struct {
	// Latest is the time of the last line that had one.
	Latest time.Time `json:"latest,omitzero"`
	// Stamped is that of the last line with a stamp. It is kept only for lines whose reading is known.
	Stamped time.Time `json:"stamped,omitzero"`
	// Zone is the game's offset from UTC, once a line that was read at once has shown it.
	Zone *time.Duration `json:"zone,omitempty"`
}

// timeOf returns when a line was printed, or zero if nothing tells.
func (c *clock) timeOf(prefix match, read time.Time) time.Time {
	at := read.UTC()
	switch printed, stamped := readStamp(prefix); {
	case !stamped:
	case !read.IsZero():
		at = c.reconcile(printed, at)
		c.Stamped = at
	case !printed.date.IsZero() || !c.Latest.IsZero():
		// A log runs forwards, but for the hour that the end of summer time repeats.
		at = printed.near(c.Latest.Add(day/2 - time.Hour))
	}
	if !at.IsZero() {
		c.Latest = at
	}
	return at
}

// reconcile splits the difference between a stamp and its reading into a zone and a delay, which is never negative.
func (c *clock) reconcile(printed stamp, read time.Time) time.Time {
	var known time.Duration
	if c.Zone != nil {
		known = *c.Zone
	}
	local := printed.near(read.Add(known))
	ahead := local.Sub(read)
	if ahead > eastmost+day/2 {
		return read
	}
	if zone := ahead.Round(zoneStep); (ahead-zone).Abs() <= agreement && isZone(zone) && c.believes(zone, local) {
		c.Zone = new(zone)
		return read
	}
	at := local.Add(-known)
	if at.After(read.Add(skew)) || c.Zone == nil && ahead >= westmost {
		// Nearly every zone is a whole hour off. Take the one that means the shortest delay.
		at = local.Add(-(ahead - skew + time.Hour/2).Round(time.Hour))
	}
	if c.Zone != nil && at.Before(c.Stamped) {
		// No line is older than the one before it, whatever a forged stamp says.
		at = c.Stamped
	}
	if at.After(read) {
		return read
	}
	return at
}

// isZone knows that the zones near Greenwich are whole hours off.
func isZone(offset time.Duration) bool {
	return westmost <= offset && offset <= eastmost && (offset%time.Hour == 0 || offset.Abs() > 2*time.Hour)
}

// believes tells a change of zone from a line that happens to be read whole quarters of an hour late.
func (c *clock) believes(zone time.Duration, local time.Time) bool {
	return c.Zone == nil || zone >= *c.Zone || zone == *c.Zone-time.Hour || local.Add(-*c.Zone).Before(c.Stamped.Add(-skew))
}
