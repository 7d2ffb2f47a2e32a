package routing

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/session"
)

// Site is one of a queue's fleets in one region. An empty region is any, for a fleet that has none yet.
type Site struct {
	FleetID, Region string
	Cost            float64
}

type candidate struct {
	session.Choice
	// preference is the place among the requester's own regions, and the rest are the values of the priorities.
	preference int
	values     map[Priority]float64
}

// Rank orders sites, which come in the order of the destinations, and leaves out those that a placement could never take.
func (q Queue) Rank(sites []Site, wishes session.Wishes) []session.Choice {
	var candidates []candidate
	var fleets []string
	for _, site := range sites {
		if !slices.Contains(fleets, site.FleetID) {
			fleets = append(fleets, site.FleetID)
		}
		mean, worst := latencyTo(site.Region, wishes.Latencies)
		after, ever := q.allowedAfter(worst)
		preference := placeIn(wishes.Preferred, site.Region)
		filtered := len(q.Spec.Regions) > 0 && !slices.Contains(q.Spec.Regions, site.Region)
		if !ever || filtered || wishes.OnlyPreferred && preference == len(wishes.Preferred) {
			continue
		}
		candidates = append(candidates, candidate{
			Choice: session.Choice{FleetID: site.FleetID, Region: site.Region, After: after}, preference: preference,
			values: map[Priority]float64{
				ByLatency: mean, ByCost: site.Cost,
				ByDestination: float64(slices.Index(fleets, site.FleetID)), ByRegion: float64(placeIn(q.Spec.RegionOrder, site.Region)),
			},
		})
	}
	priorities := q.priorities(len(wishes.Latencies) > 0)
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		order := cmp.Compare(a.preference, b.preference)
		for _, priority := range priorities {
			order = cmp.Or(order, cmp.Compare(a.values[priority], b.values[priority]))
		}
		return cmp.Or(order, cmp.Compare(a.Region, b.Region))
	})
	choices := make([]session.Choice, len(candidates))
	for i, c := range candidates {
		choices[i] = c.Choice
	}
	return choices
}

// priorities are the queue's own, and then the default ones. Without latencies the destinations decide.
func (q Queue) priorities(measured bool) []Priority {
	if measured {
		return slices.Concat(q.Spec.Priorities, []Priority{ByLatency, ByCost, ByDestination, ByRegion})
	}
	return slices.Concat(q.Spec.Priorities, []Priority{ByDestination, ByRegion})
}

// placeIn puts a region that is not listed behind all that are.
func placeIn(order []string, region string) int {
	if i := slices.Index(order, region); i >= 0 {
		return i
	}
	return len(order)
}

// latencyTo is infinite if some player did not measure the region, and zero if nobody measured any.
func latencyTo(region string, latencies []session.Latency) (mean, worst float64) {
	measured := map[string]bool{}
	total, count := 0.0, 0.0
	for _, l := range latencies {
		if measured[l.Player] = measured[l.Player] || l.Region == region; l.Region == region {
			total, count, worst = total+l.Millis, count+1, max(worst, l.Millis)
		}
	}
	for _, ok := range measured {
		if !ok {
			return math.Inf(1), math.Inf(1)
		}
	}
	return total / max(count, 1), worst
}

// allowedAfter goes through the limits from the lowest. When the last has run out, any latency will do.
func (q Queue) allowedAfter(worst float64) (after time.Duration, ever bool) {
	limits := slices.SortedStableFunc(slices.Values(q.Spec.LatencyLimits), func(a, b LatencyLimit) int { return cmp.Compare(a.Max, b.Max) })
	for _, limit := range limits {
		if worst <= float64(limit.Max) {
			break
		}
		if limit.For == 0 {
			return 0, false
		}
		after += time.Duration(limit.For)
	}
	return after, after < q.Timeout()
}
