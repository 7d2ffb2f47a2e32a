package match

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// column is an attribute as the rules with one partyAggregation see it.
type column struct {
	attribute   string
	playerID    bool
	aggregation flexmatch.Aggregation
}

// layout says which values a party needs under a rule set, and where it keeps them.
type layout struct {
	symbols
	numbers, texts []column
	// pings is set if anything in the search depends on latencies.
	pings bool
}

func columnIndex(columns *[]column, c column) int {
	if !slices.Contains(*columns, c) {
		*columns = append(*columns, c)
	}
	return slices.Index(*columns, c)
}

// party is players who share a team, with the values that the rules read.
type party struct {
	size int
	// numbers has one value for each number column, since all members have the party's aggregate.
	numbers []float64
	// texts has a list for each text column and member. A plain string is a list of one.
	texts [][]*symbol
	// pings has the regions that all members measured, fastest first.
	pings []ping
	// seated is set for players of a backfill ticket. They stay in their team.
	seated bool
	team   int
}

type ping struct {
	region *symbol
	summary
}

// summary holds what each partyAggregation makes of a party's numbers.
type summary struct{ avg, least, most float64 }

func (s summary) under(aggregation flexmatch.Aggregation) float64 {
	switch aggregation {
	case flexmatch.PartyMin:
		return s.least
	case flexmatch.PartyMax:
		return s.most
	}
	return s.avg
}

// summarize fails if a player lacks the number.
func summarize(players []flexmatch.Player, read func(*flexmatch.Player) (float64, bool)) (s summary, ok bool) {
	for i := range players {
		number, ok := read(&players[i])
		if !ok {
			return s, false
		}
		if i == 0 {
			s.least, s.most = number, number
		}
		s = summary{s.avg + number, min(s.least, number), max(s.most, number)}
	}
	s.avg /= float64(len(players))
	return s, true
}

func (p *party) lists(column int) [][]*symbol { return p.texts[column*p.size : (column+1)*p.size] }

func (p *party) pingTo(region *symbol) *ping {
	for i := range p.pings {
		if p.pings[i].region == region {
			return &p.pings[i]
		}
	}
	return nil
}

// home returns the party's fastest region, if it has one.
func (p *party) home() *symbol {
	if len(p.pings) == 0 {
		return nil
	}
	return p.pings[0].region
}

// newParty reads the members. They are the whole party, unless a backfill ticket seats it in several teams.
func (l *layout) newParty(members, whole []flexmatch.Player) party {
	p := party{size: len(members), numbers: make([]float64, len(l.numbers)), texts: make([][]*symbol, 0, len(l.texts)*len(members))}
	for i, c := range l.numbers {
		numbers, _ := summarize(whole, func(player *flexmatch.Player) (float64, bool) { return player.Attributes[c.attribute].Number, true })
		p.numbers[i] = numbers.under(c.aggregation)
	}
	for _, c := range l.texts {
		if c.aggregation != "" {
			shared := combineLists(whole, c)
			for range members {
				p.texts = append(p.texts, l.internAll(shared))
			}
			continue
		}
		for _, member := range members {
			value := flexmatch.Value{Type: flexmatch.String, Text: member.ID}
			if !c.playerID {
				value = member.Attributes[c.attribute]
			}
			p.texts = append(p.texts, l.internValue(value))
		}
	}
	if l.pings {
		p.pings = l.newPings(whole)
	}
	return p
}

func (l *layout) internValue(value flexmatch.Value) []*symbol {
	if value.Type == flexmatch.String {
		return []*symbol{l.intern(value.Text)}
	}
	return l.internAll(value.List)
}

func (l *layout) internAll(texts []string) []*symbol {
	list := make([]*symbol, len(texts))
	for i, text := range texts {
		list[i] = l.intern(text)
	}
	return list
}

// combineLists returns the union or the intersection of the players' string lists.
func combineLists(players []flexmatch.Player, c column) []string {
	if len(players) == 1 {
		return players[0].Attributes[c.attribute].List
	}
	needed := 1
	if c.aggregation == flexmatch.PartyIntersection {
		needed = len(players)
	}
	var combined []string
	holders := map[string]int{}
	for _, player := range players {
		for _, text := range player.Attributes[c.attribute].List {
			if holders[text]++; holders[text] == needed {
				combined = append(combined, text)
			}
		}
	}
	return combined
}

func (l *layout) newPings(players []flexmatch.Player) []ping {
	pings := make([]ping, 0, len(players[0].Latencies))
	for region := range players[0].Latencies {
		if millis, ok := summarize(players, latencyTo(region)); ok {
			pings = append(pings, ping{l.intern(region), millis})
		}
	}
	slices.SortFunc(pings, func(a, b ping) int {
		return cmp.Or(cmp.Compare(a.avg, b.avg), cmp.Compare(a.region.text, b.region.text))
	})
	return pings
}

func latencyTo(region string) func(*flexmatch.Player) (float64, bool) {
	return func(player *flexmatch.Player) (float64, bool) {
		millis, ok := player.Latencies[region]
		return millis, ok
	}
}

func (l *layout) releaseParty(p *party) {
	for _, list := range p.texts {
		for _, sym := range list {
			l.release(sym)
		}
	}
	for _, ping := range p.pings {
		l.release(ping.region)
	}
}
