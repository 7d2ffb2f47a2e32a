package match

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// describer puts into words how a lineup breaks rules.
type describer struct {
	*model
	teams []flexmatch.Team
	// secret has the attributes that a rule holds against player ids. Their strings are ids too, and are never shown.
	secret map[string]bool
	// regions are where the rules are judged: all of a backfill's, or else the best one.
	regions []*symbol
}

func newDescriber(m *model, s *stage, l *lineup, e extent) *describer {
	d := &describer{model: m, teams: s.teams, secret: map[string]bool{}, regions: l.regions}
	d.findSecrets(s.binding, map[*rule]bool{})
	if m.look(l, e); len(d.regions) == 0 {
		best, _ := m.bestRegion(s.binding)
		d.regions = []*symbol{best}
	}
	return d
}

func (d *describer) findSecrets(rules []*rule, seen map[*rule]bool) {
	for _, r := range rules {
		if seen[r] {
			continue
		}
		seen[r] = true
		d.findSecrets(r.operands, seen)
		if paths := r.textPaths(); slices.ContainsFunc(paths, func(path *expr) bool { return path.op == flexmatch.OpPlayerID }) {
			for _, path := range paths {
				d.secret[d.texts[path.column].attribute] = true
			}
		}
	}
}

// textPaths returns the paths by which a rule reads strings.
func (r *rule) textPaths() (paths []*expr) {
	for _, e := range append([]*expr{r.reference}, r.measurements...) {
		if e != nil && e.path != nil && (e.path.shape.Item == flexmatch.String || e.path.shape.Item == flexmatch.StringList) {
			paths = append(paths, e.path)
		}
	}
	return paths
}

// violationOf leaves the judge in a region in which the rule is broken, if there is one.
func (d *describer) violationOf(r *rule) (violation float64) {
	for _, d.region = range d.regions {
		if violation = d.rule(r); violation > 0 {
			break
		}
	}
	return violation
}

func (d *describer) describe(r *rule) (detail string, violation float64) {
	if violation = d.violationOf(r); violation == 0 {
		return "", 0
	}
	if r.Type == flexmatch.Compound {
		return d.describeCompound(r), violation
	}
	return d.describePlain(r), violation
}

// maxCauses bounds the operands that are described for one compound.
const maxCauses = 6

func (d *describer) describeCompound(r *rule) string {
	var causes []string
	seen := map[*rule]bool{}
	var blame func(r *rule)
	// blame follows the operands that give a statement its value.
	blame = func(r *rule) {
		if seen[r] {
			return
		}
		seen[r] = true
		holds := d.rule(r) == 0
		for _, operand := range r.operands {
			if r.logic == flexmatch.Not || r.logic == flexmatch.Xor || holds == (d.rule(operand) == 0) {
				blame(operand)
			}
		}
		switch {
		case r.Type == flexmatch.Compound:
		case len(causes) >= maxCauses:
			causes = append(causes[:maxCauses], "and so on")
		case holds:
			causes = append(causes, words.Quote(r.Name)+" holds")
		default:
			causes = append(causes, fmt.Sprintf("%s fails (%s)", words.Quote(r.Name), d.describePlain(r)))
		}
	}
	blame(r)
	return "the statement is false because " + strings.Join(causes, ", ")
}

func (d *describer) describePlain(r *rule) string {
	if r.Type == flexmatch.Latency {
		return d.describeLatency(r)
	}
	m := r.measurements[slices.IndexFunc(r.measurements, func(m *expr) bool { return d.measurement(r, m) > 0 })]
	for _, e := range [...]*expr{m, r.reference} {
		if e != nil && e.undefined && d.extent == finished {
			return d.name(e) + " has no value, because a team is empty"
		}
	}
	switch {
	case r.Type == flexmatch.Distance:
		return d.describeDistance(r, m)
	case r.Type == flexmatch.Collection:
		return d.describeCollection(r, m)
	case r.Type == flexmatch.BatchDistance && m.shape.Item == flexmatch.Number:
		all := rangeOf(m.numbers)
		return fmt.Sprintf("%s ranges from %s to %s, which is %s apart; at most %s is allowed",
			d.attribute(m.path), number(all.low), number(all.high), number(all.high-all.low), number(r.Max))
	case r.reference == nil:
		return d.describeLikeness(r, m)
	}
	return d.describeComparison(r, m)
}

func (d *describer) describeLatency(r *rule) string {
	if d.region == nil {
		return "no region has a latency from every player"
	}
	where := "in the best region, " + words.Quote(d.region.text) + ","
	if len(d.lineup.regions) > 0 {
		where = "in the match's region, " + words.Quote(d.region.text) + ","
	}
	all, total, players := nowhere, 0.0, 0.0
	for p := range d.lineup.parties {
		if ping := p.pingTo(d.region); ping != nil {
			millis := ping.under(r.Aggregation)
			all, total, players = all.with(millis), total+millis*float64(p.size), players+float64(p.size)
		} else if !p.seated {
			return where + " a player has no latency; all must have measured it"
		}
	}
	if r.excess(all.high-r.MaxLatency) > 0 {
		return fmt.Sprintf("%s a latency is %s ms; at most %s is allowed", where, number(all.high), number(r.MaxLatency))
	}
	from, base, far := "lowest", all.low, all.high
	if r.FromMeanLatency {
		if from, base = "mean", total/players; base-all.low > all.high-base {
			far = all.low
		}
	}
	return fmt.Sprintf("%s a latency of %s ms is %s from the %s, %s; at most %s is allowed",
		where, number(far), number(math.Abs(far-base)), from, number(base), number(r.Max))
}

func (d *describer) describeDistance(r *rule, m *expr) string {
	var item int
	var from, worst float64
	for i, measured := range m.numbers {
		for _, other := range r.reference.numbers {
			if distance := math.Abs(measured - other); max(distance-r.Max, r.Min-distance) > worst {
				item, from, worst = i, other, max(distance-r.Max, r.Min-distance)
			}
		}
	}
	return fmt.Sprintf("%s is %s, which is %s from %s; the distance must be %s",
		d.nameItem(m, item), number(m.numbers[item]), number(math.Abs(m.numbers[item]-from)), d.citeReference(r, number(from)), bounds(interval{r.Min, r.Max}))
}

var operationWords = map[flexmatch.Operation]string{
	flexmatch.Less: "be below", flexmatch.LessOrEqual: "be at most", flexmatch.Equal: "equal",
	flexmatch.NotEqual: "differ from", flexmatch.Greater: "be above", flexmatch.GreaterOrEqual: "be at least",
}

func (d *describer) describeComparison(r *rule, m *expr) string {
	sentence := func(item int, measured, reference string) string {
		return fmt.Sprintf("%s is %s; it must %s %s", d.nameItem(m, item), measured, operationWords[r.Operation], d.citeReference(r, reference))
	}
	for i, measured := range m.numbers {
		for _, other := range r.reference.numbers {
			if !inOrder(r.Operation, compareNumber(measured, other)) {
				return sentence(i, number(measured), number(other))
			}
		}
	}
	others := appendJoined(nil, r.reference.lists)
	d.tally.of(r.reference.lists)
	hardest := hardestString(r.Operation, r.reference.lists)
	for i, list := range m.lists {
		for _, sym := range list {
			if !d.stringPasses(r.Operation, sym, hardest) {
				at := slices.IndexFunc(others, func(other *symbol) bool { return !inOrder(r.Operation, strings.Compare(sym.text, other.text)) })
				return sentence(i, d.show(r, sym), d.show(r, others[at]))
			}
		}
	}
	return d.name(m) + " must " + operationWords[r.Operation] + " " + d.name(r.reference)
}

func (d *describer) describeLikeness(r *rule, m *expr) string {
	different := r.Operation == flexmatch.NotEqual
	same := func(a, b int) bool { return compareNumber(m.numbers[a], m.numbers[b]) == 0 }
	show := func(item int) string { return number(m.numbers[item]) }
	if m.shape.Item != flexmatch.Number {
		var hashes []uint64
		for _, list := range m.lists {
			hashes = append(hashes, d.tally.fingerprint(list))
		}
		same = func(a, b int) bool { return hashes[a] == hashes[b] }
		show = func(item int) string { return d.show(r, m.lists[item]...) }
	}
	for group := range m.ends {
		start, end := m.group(group)
		for b := start; b < end; b++ {
			for a := start; a < b; a++ {
				if different && same(a, b) {
					return fmt.Sprintf("%s is %s twice%s; all must differ", d.name(m), show(a), d.within(m, group))
				} else if !different && !same(a, b) {
					return fmt.Sprintf("%s is %s for one and %s for another%s; all must be alike", d.name(m), show(a), show(b), d.within(m, group))
				}
			}
		}
	}
	return d.name(m) + " is not alike for all"
}

func (d *describer) describeCollection(r *rule, m *expr) string {
	wanted := "; the count must be " + bounds(interval{r.Min, r.Max})
	breaks := func(count int) bool { return r.countViolation(exactly(count)) > 0 }
	for group := range m.ends {
		start, end := m.group(group)
		lists := m.lists[start:end]
		switch r.Operation {
		case flexmatch.Intersection:
			if d.intersection(r, m, lists) > 0 {
				common, _ := d.commonStrings(lists)
				return fmt.Sprintf("the lists of %s%s have %s in common%s", d.attribute(m.path), d.within(m, group), counted(common, "string"), wanted)
			}
		case flexmatch.Contains:
			if d.contains(r, m, group) > 0 {
				return d.describeContains(r, m, group) + wanted
			}
		default:
			d.tally.of(r.reference.lists)
			for i, list := range lists {
				if count := d.tally.overlap(list); breaks(count) {
					return fmt.Sprintf("%s shares %s with %s%s", d.nameItem(m, start+i), counted(count, "string"), d.name(r.reference), wanted)
				}
			}
		}
	}
	return d.name(m) + " is outside its bounds" + wanted
}

// describeContains needs the lists of the group in the tally.
func (d *describer) describeContains(r *rule, m *expr, group int) string {
	worst := slices.MaxFunc(appendJoined(nil, r.reference.lists), func(a, b *symbol) int {
		return cmp.Compare(r.countViolation(exactly(d.tally.holders(a))), r.countViolation(exactly(d.tally.holders(b))))
	})
	holder := "list"
	if m.perPlayer {
		holder = "player"
	}
	return fmt.Sprintf("%s is in the %s of %s%s", d.show(r, worst), d.attribute(m.path), counted(d.tally.holders(worst), holder), d.within(m, group))
}
