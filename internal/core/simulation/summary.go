package simulation

import (
	"maps"
	"math"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// Summary is the statistics of a run's matches. Times are in seconds.
type Summary struct {
	// Waits are those of the matched tickets.
	Waits     Quantiles `json:"waits"`
	Histogram []Bucket  `json:"histogram"`
	Sizes     []Size    `json:"sizes"`
	// Stages has an entry for each stage of the rule set.
	Stages []Stage `json:"stages"`
	// Balance is nil if no match has two teams with players, or no rule measures a number.
	Balance *Balance `json:"balance,omitempty"`
}

// Quantiles describes some numbers by nearest rank. All are zero if there are none.
type Quantiles struct {
	Count int     `json:"count"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
}

// Bucket counts the tickets that waited for at least From, and less than To.
type Bucket struct {
	From    float64 `json:"from"`
	To      float64 `json:"to"`
	Tickets int     `json:"tickets"`
}

// Size counts the matches that have a number of players.
type Size struct {
	Players int `json:"players"`
	Matches int `json:"matches"`
}

// Stage counts the matches that formed under one stage.
type Stage struct {
	After   float64 `json:"after"`
	Matches int     `json:"matches"`
}

// Balance describes the gap between the highest and the lowest of a match's team means.
type Balance struct {
	Attribute string `json:"attribute"`
	Quantiles
}

// Summarize measures the matches of a run.
func Summarize(rules *flexmatch.RuleSet, matches []Match) Summary {
	summary := Summary{Sizes: []Size{}}
	for _, stage := range rules.Stages {
		summary.Stages = append(summary.Stages, Stage{After: stage.After.Seconds()})
	}
	attribute := balancedAttribute(rules)
	var waits, gaps []float64
	sizes := map[int]int{}
	for _, m := range matches {
		players := 0
		for _, ticket := range m.Tickets {
			waits, players = append(waits, (m.At-ticket.At).Seconds()), players+len(ticket.Players)
		}
		sizes[players]++
		summary.Stages[m.Stage].Matches++
		if means := m.teamMeans(rules, attribute); attribute != "" && len(means) > 1 {
			gaps = append(gaps, slices.Max(means)-slices.Min(means))
		}
	}
	for _, players := range slices.Sorted(maps.Keys(sizes)) {
		summary.Sizes = append(summary.Sizes, Size{players, sizes[players]})
	}
	summary.Waits, summary.Histogram = quantiles(waits), histogram(waits)
	if len(gaps) > 0 {
		summary.Balance = &Balance{attribute, quantiles(gaps)}
	}
	return summary
}

// Teams returns the players of each team of the rule set.
func (m Match) Teams(rules *flexmatch.RuleSet) [][]flexmatch.Player {
	teams := make([][]flexmatch.Player, len(rules.Stages[0].Teams))
	for i, entry := range m.Entries {
		teams[entry.Team] = append(teams[entry.Team], m.Tickets[i].Players...)
	}
	return teams
}

func (m Match) teamMeans(rules *flexmatch.RuleSet, attribute string) (means []float64) {
	for _, team := range m.Teams(rules) {
		sum := 0.0
		for _, player := range team {
			sum += player.Attributes[attribute].Number
		}
		if len(team) > 0 {
			means = append(means, sum/float64(len(team)))
		}
	}
	return means
}

// balancedAttribute names the number that the rule set levels, or else the first that it keeps close, compares or sorts by.
func balancedAttribute(rules *flexmatch.RuleSet) string {
	var candidates []int
	if rules.Algorithm.Balanced {
		candidates = append(candidates, rules.Algorithm.BalancedAttribute)
	}
	for _, ruleType := range []flexmatch.RuleType{flexmatch.Distance, flexmatch.BatchDistance, flexmatch.DistanceSort, flexmatch.Comparison, flexmatch.AbsoluteSort} {
		for _, rule := range rules.Stages[0].Rules {
			if rule.Type == ruleType && rule.Measurements == nil {
				candidates = append(candidates, rule.Attribute)
			}
			for _, measured := range rule.Measurements {
				// A number that must equal something is a flag or a code, whose mean says nothing.
				isCode := rule.Operation == flexmatch.Equal || rule.Operation == flexmatch.NotEqual
				if source := measured.Source(); rule.Type == ruleType && source.Op == flexmatch.OpAttribute && !isCode {
					candidates = append(candidates, source.Attribute)
				}
			}
		}
	}
	for _, index := range append(candidates, rules.Algorithm.SortBy...) {
		if attribute := rules.Attributes[index]; attribute.Type == flexmatch.Number {
			return attribute.Name
		}
	}
	return ""
}

func quantiles(numbers []float64) Quantiles {
	if len(numbers) == 0 {
		return Quantiles{}
	}
	slices.Sort(numbers)
	rank := func(percent int) float64 { return numbers[(len(numbers)*percent+99)/100-1] }
	return Quantiles{Count: len(numbers), P50: rank(50), P90: rank(90), P99: rank(99), Max: rank(100)}
}

// histogram has bounds that rise as 1, 2, 5, 10, since most waits are short and a few are long.
func histogram(waits []float64) []Bucket {
	const mostBuckets, narrowest = 10, 0.01
	if len(waits) == 0 {
		return []Bucket{}
	}
	longest, bounds := slices.Max(waits), []float64{narrowest}
	for i := 1; bounds[i-1] <= longest; i++ {
		bounds = append(bounds, []float64{1, 2, 5}[i%3]*math.Pow10(i/3)/(1/narrowest))
	}
	bounds = bounds[max(0, len(bounds)-mostBuckets):]
	buckets := make([]Bucket, len(bounds))
	for i, bound := range bounds {
		if buckets[i].To = bound; i > 0 {
			buckets[i].From = bounds[i-1]
		}
	}
	for _, wait := range waits {
		buckets[slices.IndexFunc(bounds, func(bound float64) bool { return wait < bound })].Tickets++
	}
	return buckets
}
