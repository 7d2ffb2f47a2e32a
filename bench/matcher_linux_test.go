package bench

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
)

const (
	teamSkills = "teams[*].players.attributes[skill]"
	allSkills  = "flatten(" + teamSkills + ")"
	allTags    = "flatten(teams[*].players.attributes[tags])"
	skillBatch = `"type": "batchDistance", "batchAttribute": "skill", "maxDistance": 100`
)

func skillsWithin100(measured, reference string) string {
	return fmt.Sprintf(`"type": "distance", "measurements": %q, "referenceValue": %q, "maxDistance": 100`, measured, reference)
}

// waysToSayWithin100 are the usual rules for "skill within 100".
var waysToSayWithin100 = []struct{ name, rule string }{
	{"batch", skillBatch},
	{"max-min", skillsWithin100("max("+allSkills+")", "min("+allSkills+")")},
	{"player-match", skillsWithin100(allSkills, "avg("+allSkills+")")},
	{"team-match", skillsWithin100("avg("+teamSkills+")", "avg("+allSkills+")")},
	{"red-blue", skillsWithin100("avg(teams[red].players.attributes[skill])", "avg(teams[blue].players.attributes[skill])")},
}

func versus(size int, rule, expansions string) *flexmatch.RuleSet {
	rules, findings := flexmatch.Parse("bench", fmt.Appendf(nil, `{"ruleLanguageVersion": "1.0",
		"playerAttributes": [{"name": "skill", "type": "number", "default": 0}, {"name": "mode", "type": "string", "default": ""}, {"name": "tags", "type": "string_list", "default": []}],
		"teams": [{"name": "red", "minPlayers": %[1]d, "maxPlayers": %[1]d}, {"name": "blue", "minPlayers": %[1]d, "maxPlayers": %[1]d}],
		"rules": [{"name": "rule", %[2]s}], "expansions": [%[3]s]}`, size, rule, expansions))
	return must(rules, findings.Err())
}

// crowd makes the ticket with a number. What it leaves out, arrivals fills in.
type crowd func(i int, dice *rand.Rand) match.Ticket

func alone(name string, value any) match.Ticket {
	return match.Ticket{Players: []flexmatch.Player{{Attributes: map[string]flexmatch.Value{name: must(flexmatch.ValueOf(value))}}}}
}

func normalSkills(_ int, dice *rand.Rand) match.Ticket {
	return alone("skill", 1500+300*dice.NormFloat64())
}

var matchEpoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// arrivals returns tickets that come at 100,000 a second.
func arrivals(rules *flexmatch.RuleSet, count int, draw crowd) []match.Ticket {
	dice, tickets := rand.New(rand.NewPCG(1, uint64(count))), make([]match.Ticket, count)
	for i := range tickets {
		t := draw(i, dice)
		t.ID, t.CreatedAt = "ticket-"+strconv.Itoa(i), matchEpoch.Add(time.Duration(i)*10*time.Microsecond)
		for k := range t.Players {
			t.Players[k].ID = fmt.Sprintf("player-%d-%d", i, k)
			t.Players[k] = must(rules.Complete(t.Players[k]))
		}
		tickets[i] = t
	}
	return tickets
}

// cpuSeconds counts every thread, so the garbage collector's work too.
func cpuSeconds(work func()) float64 {
	used := func() float64 {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	runtime.GC()
	start := used()
	work()
	return used() - start
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// runMatcher matches after each ticket of a stream or after all of a burst, then at each expansion.
func runMatcher(rules *flexmatch.RuleSet, tickets []match.Ticket, stream bool) *match.Pool {
	pool := match.NewPool(rules, match.Options{})
	settle := func(now time.Time) {
		for more := true; more; {
			_, more = pool.Match(now, match.Slice)
		}
	}
	for i, t := range tickets {
		if pool.Add(t); stream || i == len(tickets)-1 {
			settle(t.CreatedAt)
		}
	}
	for due, ok := pool.NextDue(); ok; due, ok = pool.NextDue() {
		settle(due)
	}
	return pool
}

// plainScan is the peer, and knows only one rule. For each ticket of a burst it goes through the pool, oldest first, until it has enough within 100 of each other.
func plainScan(tickets []match.Ticket, players int) {
	skills, matched := make([]float64, len(tickets)), make([]bool, len(tickets))
	for i, t := range tickets {
		skills[i] = t.Players[0].Attributes["skill"].Number
	}
	for anchor := range tickets {
		if matched[anchor] {
			continue
		}
		group, low, high := []int{anchor}, skills[anchor], skills[anchor]
		for other := 0; other < len(tickets) && len(group) < players; other++ {
			if other != anchor && !matched[other] && max(high, skills[other])-min(low, skills[other]) <= 100 {
				group, low, high = append(group, other), min(low, skills[other]), max(high, skills[other])
			}
		}
		for _, member := range group {
			matched[member] = len(group) == players
		}
	}
}

// measureMatcher reports on pools of 100,000, and returns the share of their tickets that were matched.
func measureMatcher(b *testing.B, rules *flexmatch.RuleSet, draw crowd, stream bool) float64 {
	const large, small = 100_000, 10_000
	empty := heapBytes()
	tickets := arrivals(rules, large, draw)
	pool := match.NewPool(rules, match.Options{})
	for _, t := range tickets {
		pool.Add(t)
	}
	added := heapBytes()
	runtime.KeepAlive(pool)
	pool = nil
	largeCost := cpuSeconds(func() { pool = runMatcher(rules, tickets, stream) })
	b.ReportMetric((max(added, heapBytes())-empty)/large, "B/ticket")
	matched := large - pool.Len()
	pool = nil

	// Both sizes run on the same heap, and the small one often enough to meet as many collections.
	few := arrivals(rules, small, draw)
	smallCost := cpuSeconds(func() {
		for range large / small {
			runMatcher(rules, few, stream)
		}
	}) / (large / small)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large/largeCost, "tickets/cpu-s")
	b.ReportMetric(largeCost/smallCost, "100k/10k")
	b.ReportMetric(100*float64(matched)/large, "%matched")
	if r := rules.Stages[0].Rules[0]; r.Max == 100 && few[0].Backfill == nil {
		b.ReportMetric(cpuSeconds(func() { plainScan(few, rules.Capacity()) })/smallCost, "scan/matcher")
	}
	runtime.KeepAlive(tickets)
	return float64(matched) / large
}

func inBurstAndStream(b *testing.B, name string, run func(b *testing.B, stream bool)) {
	b.Run(name+"/burst", func(b *testing.B) { run(b, false) })
	b.Run(name+"/stream", func(b *testing.B) { run(b, true) })
}

func BenchmarkMatcher(b *testing.B) {
	for _, size := range []int{1, 5} {
		for _, way := range waysToSayWithin100 {
			inBurstAndStream(b, fmt.Sprintf("%dv%[1]d/%s", size, way.name), func(b *testing.B, stream bool) {
				if share := measureMatcher(b, versus(size, way.rule, ""), normalSkills, stream); share < 0.99 {
					b.Errorf("only %.3f of the tickets were matched", share)
				}
			})
		}
	}
}

func farApart(i int, _ *rand.Rand) match.Ticket {
	return alone("skill", float64(i*7919%1_000_003)*1000)
}

// halfBackfills makes every other ticket a match with one free seat, and lets nobody fit.
func halfBackfills(i int, dice *rand.Rand) match.Ticket {
	t := farApart(i, dice)
	if i%2 == 0 {
		t.Players = slices.Repeat(t.Players, 3)
		t.Players[0].Team, t.Players[1].Team, t.Players[2].Team = "red", "red", "blue"
		t.Backfill = &match.Backfill{Seats: 1}
	}
	return t
}

// BenchmarkMatcherHopeless measures pools in which nobody can be matched.
func BenchmarkMatcherHopeless(b *testing.B) {
	const (
		sameMode = `"type": "batchDistance", "batchAttribute": "mode"`
		widening = `{"target": "rules[rule].maxDistance", "steps": [{"waitTimeSeconds": 5, "value": 200}, {"waitTimeSeconds": 10, "value": 400}]}`
	)
	for _, c := range []struct {
		name  string
		rules *flexmatch.RuleSet
		draw  crowd
	}{
		{"far-apart-1v1", versus(1, waysToSayWithin100[3].rule, ""), farApart},
		{"far-apart-5v5", versus(5, skillBatch, ""), farApart},
		{"far-apart-expanding", versus(1, skillBatch, widening), farApart},
		{"own-mode", versus(1, sameMode, ""), func(i int, _ *rand.Rand) match.Ticket { return alone("mode", strconv.Itoa(i)) }},
		{"nine-per-mode", versus(5, sameMode, ""), func(i int, _ *rand.Rand) match.Ticket { return alone("mode", strconv.Itoa(i/9)) }},
		{"own-region", versus(1, `"type": "latency", "maxLatency": 50`, ""), func(i int, _ *rand.Rand) match.Ticket {
			return match.Ticket{Players: []flexmatch.Player{{Latencies: map[string]float64{"far": 90, "near-" + strconv.Itoa(i): 20}}}}
		}},
		{"disjoint-lists", versus(1, `"type": "collection", "operation": "intersection", "minCount": 1, "measurements": "`+allTags+`"`, ""),
			func(i int, _ *rand.Rand) match.Ticket {
				return alone("tags", []any{fmt.Sprint("a", i), fmt.Sprint("b", i)})
			}},
		{"missing-role", versus(5, `"type": "collection", "operation": "contains", "referenceValue": "healer", "minCount": 2, "measurements": "`+allTags+`"`, ""),
			func(int, *rand.Rand) match.Ticket { return alone("tags", []any{"tank"}) }},
		{"none-qualifies", versus(5, `"type": "comparison", "operation": ">", "referenceValue": 9000, "measurements": "`+allSkills+`"`, ""), normalSkills},
		{"backfills", versus(2, skillBatch, ""), halfBackfills},
		{"team-means", versus(5, `"type": "comparison", "operation": ">", "referenceValue": 9000, "measurements": "avg(`+teamSkills+`)"`, ""), normalSkills},
	} {
		inBurstAndStream(b, c.name, func(b *testing.B, stream bool) {
			if share := measureMatcher(b, c.rules, c.draw, stream); share > 0 {
				b.Errorf("%.5f of the tickets were matched", share)
			}
		})
	}
}
