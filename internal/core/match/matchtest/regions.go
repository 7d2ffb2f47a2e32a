package matchtest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/match"
)

// unmeasured stands for any region to which nobody has a latency. No real region can have this name.
const unmeasured = "(any region)"

// isPlaced reports whether the match is a backfill that says where it runs.
func (l lineup) isPlaced() bool { return l.backfill != nil && len(l.backfill.Regions) > 0 }

func (l lineup) hostable(options match.Options) []string {
	if l.isPlaced() {
		return l.backfill.Regions
	}
	if len(options.Regions) > 0 {
		return options.Regions
	}
	var named []string
	for _, p := range slices.Concat(l.players...) {
		named = slices.AppendSeq(named, maps.Keys(p.Latencies))
	}
	return asSet(named)
}

// checkRegions checks the regions that a match claims, and its rules in each region where it may come to run.
func (l lineup) checkRegions(claimed []string, options match.Options) error {
	hostable := l.hostable(options)
	for i, region := range claimed {
		if !slices.Contains(hostable, region) {
			return fmt.Errorf("region %s cannot host the match; %v can", region, hostable)
		}
		if slices.Contains(claimed[:i], region) {
			return fmt.Errorf("region %s is listed twice", region)
		}
	}
	switch {
	case l.isPlaced():
		return l.checkRulesIn(hostable...)
	case len(claimed) == 0:
		return l.checkRulesIn(append([]string{unmeasured}, hostable...)...)
	}
	if err := l.checkRulesIn(claimed...); err != nil {
		return err
	}
	if !slices.IsSortedFunc(l.measuredByAll(claimed), l.compareLatency) {
		return fmt.Errorf("the regions %v are not in the order of rising mean latency", claimed)
	}
	return nil
}

// findRegions returns regions that the match may claim, and false if there is no way to host it.
func (l lineup) findRegions(options match.Options) ([]string, bool) {
	hostable := l.hostable(options)
	switch {
	case l.isPlaced():
		return nil, l.checkRulesIn(hostable...) == nil
	case len(hostable) == 0 || !slices.ContainsFunc(l.rules, func(r rule) bool { return r.form == "latency" }):
		return nil, l.checkRulesIn(unmeasured) == nil
	}
	for _, region := range hostable {
		if l.checkRulesIn(region) == nil {
			return []string{region}, true
		}
	}
	return nil, false
}

// measuredByAll keeps the regions that have a mean latency. The place of the others in the order is open.
func (l lineup) measuredByAll(regions []string) []string {
	return slices.DeleteFunc(slices.Clone(regions), func(region string) bool {
		return !all(slices.Concat(l.players...), func(p player) bool { _, ok := p.Latencies[region]; return ok })
	})
}

func (l lineup) compareLatency(a, b string) int {
	meanTo := func(region string) float64 {
		return mean(mapped(slices.Concat(l.players...), func(p player) float64 { return p.Latencies[region] }))
	}
	return compareNumbers(meanTo(a), meanTo(b))
}
