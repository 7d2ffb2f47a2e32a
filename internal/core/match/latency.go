package match

import (
	"math"
	"slices"
)

// latency judges a latency rule in the region of the question. A nil region is one that nobody measured.
func (j *judge) latency(r *rule) (sum float64) {
	all, total, players := nowhere, 0.0, 0
	for p := range j.lineup.parties {
		j.work += 2 + len(p.pings)/2
		if ping := p.pingTo(j.region); ping != nil {
			millis := ping.under(r.Aggregation)
			sum += r.excess(millis - r.MaxLatency)
			all, total, players = all.with(millis), total+millis*float64(p.size), players+p.size
		} else if !p.seated {
			sum += unmeasuredViolation
		}
	}
	switch {
	case players == 0:
		return sum
	case !r.FromMeanLatency:
		return sum + r.excess(all.high-all.low-r.Max)
	case j.extent == partial:
		return sum + r.excess((all.high-all.low)/2-r.Max)
	}
	mean := total / float64(players)
	return sum + r.excess(all.high-mean-r.Max) + r.excess(mean-all.low-r.Max)
}

// unmeasuredViolation is what a party costs in a region to which it has no latency: more than a slow one does.
const unmeasuredViolation = 20

// violationIn sums the violations of the regional ones among some rules.
func (j *judge) violationIn(region *symbol, rules []*rule) (sum float64) {
	j.region = region
	for _, r := range rules {
		if r.regional {
			sum += j.rule(r)
		}
	}
	return sum
}

// bestRegion returns the region in which some rules are broken least.
func (j *judge) bestRegion(rules []*rule) (best *symbol, least float64) {
	least = math.Inf(1)
	for _, region := range j.possibleRegions() {
		if violation := j.violationIn(region, rules); violation < least {
			if best, least = region, violation; least == 0 {
				break
			}
		}
	}
	return best, least
}

// maxNamedRegions bounds the cost of players who each name other regions.
const maxNamedRegions = 128

// possibleRegions lists where the lineup might be hosted. The list lasts until the next call.
func (j *judge) possibleRegions() []*symbol {
	if len(j.hosts) > 0 {
		return j.hosts
	}
	j.named = j.named[:0]
	// Newcomers come first, because a latency rule can hold only in a region of theirs.
	for _, seated := range [...]bool{false, true} {
		for p := range j.lineup.parties {
			j.work += len(p.pings) * (1 + len(j.named)/8)
			for _, ping := range p.pings {
				if p.seated == seated && len(j.named) < maxNamedRegions && !slices.Contains(j.named, ping.region) {
					j.named = append(j.named, ping.region)
				}
			}
		}
	}
	// A further player may name a region that none of these has measured.
	if j.extent == partial || len(j.named) == 0 {
		j.named = append(j.named, nil)
	}
	return j.named
}
