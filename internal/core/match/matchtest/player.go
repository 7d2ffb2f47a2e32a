package matchtest

import (
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// player is a player of a match, as one rule sees them.
type player struct {
	*flexmatch.Player
	// party includes the player.
	party  []flexmatch.Player
	seated bool
	// aggregation is the rule's partyAggregation.
	aggregation string
}

var partyNumbers = map[string]func([]float64) float64{"avg": mean, "min": slices.Min[[]float64], "max": slices.Max[[]float64]}

// latencyTo returns the party's latency, which it has only if all members measured the region.
func (p player) latencyTo(region string) (float64, bool) {
	var latencies []float64
	for _, member := range p.party {
		latency, ok := member.Latencies[region]
		if !ok {
			return 0, false
		}
		latencies = append(latencies, latency)
	}
	return partyNumbers[p.aggregation](latencies), true
}

type attribute struct {
	name     string
	kind     kind
	fallback item
}

func readAttribute(written object) attribute {
	return attribute{
		name:     written.text("name"),
		kind:     map[string]kind{"number": number, "string": text, "string_list": textList}[written.keyword("type")],
		fallback: item{number: written.number("default", 0), strings: asSet(mapped(asList(written.get("default")), asText))},
	}
}

// ownOf returns a player's own value, or the default.
func (a attribute) ownOf(p flexmatch.Player) item {
	given, ok := p.Attributes[a.name]
	switch {
	case !ok:
		return a.fallback
	case a.kind == text:
		return item{strings: []string{given.Text}}
	}
	return item{number: given.Number, strings: asSet(given.List)}
}

// seenOf returns a player's value after party aggregation.
func (a attribute) seenOf(p player) item {
	ofParty, aggregatesNumbers := partyNumbers[p.aggregation]
	switch {
	case a.kind == number && aggregatesNumbers:
		return item{number: ofParty(numbersOf(mapped(p.party, a.ownOf)))}
	case a.kind == textList && p.aggregation == "union":
		return item{strings: asSet(stringsOf(mapped(p.party, a.ownOf)))}
	case a.kind == textList && p.aggregation == "intersection":
		return item{strings: common(mapped(p.party, a.ownOf))}
	}
	return a.ownOf(*p.Player)
}
