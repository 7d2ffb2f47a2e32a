package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	// timelineRecords is how many of the latest spans, connections and player sessions are read.
	timelineRecords = 200
	timelinePlayers = 8
	// thinnest keeps a moment visible, in percent.
	thinnest = 0.25
)

// timeline is a world's last period.
type timeline struct {
	Tracks []track
	// Abridged says that more has happened than it shows.
	Abridged bool

	from   time.Time
	length time.Duration
}

type track struct {
	Label string
	Marks []mark
}

// mark adds a stretch of time to a track, as far as it lies in the period.
func (t *timeline) mark(to *track, start, end time.Time, class, title string) {
	percent := func(at time.Time) float64 { return min(max(100*float64(at.Sub(t.from))/float64(t.length), 0), 100) }
	if end.After(t.from) {
		left := min(percent(start), 100-thinnest)
		to.Marks = append(to.Marks, mark{X: left, Width: max(percent(end)-left, thinnest), Class: class, Title: title})
	}
}

// newTimeline takes each list newest first.
func newTimeline(p period, w *berthv1.World, spans []presence.Span, connections []*berthv1.Connection, stays []*berthv1.PlayerSession) timeline {
	now := time.Now()
	t := timeline{from: now.Add(-p.length), length: p.length}
	sleep, flows := track{Label: "World"}, track{Label: "Connections"}
	known := w.GetCreateTime().AsTime()
	if len(spans) == timelineRecords {
		known = spans[len(spans)-1].CreatedAt
		t.Abridged = known.After(t.from)
	}
	t.mark(&sleep, known, now, "asleep", "Asleep or stopped")
	for _, span := range slices.Backward(spans) {
		end := orNow(rpc.Time(span.EndedAt))
		t.mark(&sleep, span.CreatedAt, end, "awake", "Awake for "+coarse(end.Sub(span.CreatedAt)))
	}
	for _, c := range slices.Backward(connections) {
		class, title := "connection", fmt.Sprintf("%s, for %s", cmp.Or(c.GetClientAddress(), c.GetProtocol()), lasted(c.GetStartTime(), c.GetEndTime()))
		if c.GetQuery() {
			class, title = "query", title+": a server browser"
		} else if c.GetServerWasAsleep() {
			class, title = "waker", title+": waited "+duration(c.GetWaitDuration().AsDuration())+" for the wake"
		}
		t.mark(&flows, c.GetStartTime().AsTime(), orNow(c.GetEndTime()), class, title)
	}
	t.Abridged = t.Abridged || len(flows.Marks) == timelineRecords
	t.Tracks = append([]track{sleep, flows}, t.playerTracks(stays)...)
	return t
}

// playerTracks has a track for each of the latest players, and one for all others.
func (t *timeline) playerTracks(stays []*berthv1.PlayerSession) []track {
	var tracks []track
	others, shown := track{Label: "Others"}, 0
	for _, stay := range stays {
		end, name := orNow(stay.GetEndTime()), cmp.Or(stay.GetPlayer().GetName(), stay.GetKey())
		if !end.After(t.from) {
			continue
		}
		own := &others
		if i := slices.IndexFunc(tracks, func(other track) bool { return other.Label == name }); i >= 0 {
			own = &tracks[i]
		} else if len(tracks) < timelinePlayers {
			tracks = append(tracks, track{Label: name})
			own = &tracks[len(tracks)-1]
		}
		t.mark(own, stay.GetStartTime().AsTime(), end, "stay", name+", for "+lasted(stay.GetStartTime(), stay.GetEndTime()))
		shown++
	}
	t.Abridged = t.Abridged || shown == timelineRecords
	slices.SortFunc(tracks, func(a, b track) int { return cmp.Compare(a.Label, b.Label) })
	if len(others.Marks) > 0 {
		tracks = append(tracks, others)
	}
	return tracks
}
