package match

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// preferences say which of the valid matches is wanted.
type preferences struct {
	// criteria order the candidates of an anchor before their age does.
	criteria []criterion
	// byHome prefers the anchor's fastest region, and candidates who are fastest there too.
	byHome bool
	// balance is the number column on which teams are levelled.
	balance int
}

// criterion is a sort rule, or an attribute of sorted batching.
type criterion struct {
	flexmatch.Attribute
	// column is unused for a map, which is read from the players.
	column      int
	aggregation flexmatch.Aggregation

	byDistance, descending, byHighestKey bool
}

func (c *criterion) numeric() bool { return c.Type == flexmatch.Number }

func (p *preferences) sorts() bool { return len(p.criteria) > 0 || p.byHome }

// sortsBlindly reports whether no index has the order of the criteria, so that only a large sample holds the best candidates.
func (p *preferences) sortsBlindly() bool {
	return len(p.criteria) > 1 || len(p.criteria) == 1 && !p.criteria[0].numeric()
}

func (c *compiler) preferences() preferences {
	algorithm := c.source.Algorithm
	p := preferences{byHome: algorithm.Batching == flexmatch.BatchFastestRegion, balance: none}
	c.layout.pings = c.layout.pings || p.byHome
	if algorithm.Balanced {
		p.balance = c.attributeColumn(algorithm.BalancedAttribute, flexmatch.PartyAvg)
	}
	add := func(attribute int, by criterion) {
		if by.Attribute = c.source.Attributes[attribute]; by.Type != flexmatch.StringNumberMap {
			by.column = c.attributeColumn(attribute, by.aggregation)
		}
		p.criteria = append(p.criteria, by)
	}
	for _, r := range c.source.Stages[0].Rules {
		if r.Type == flexmatch.AbsoluteSort || r.Type == flexmatch.DistanceSort {
			add(r.Attribute, criterion{aggregation: r.Aggregation, byDistance: r.Type == flexmatch.DistanceSort, descending: r.Descending, byHighestKey: r.ByHighestKey})
		}
	}
	if algorithm.Batching == flexmatch.BatchSorted {
		for _, attribute := range algorithm.SortBy {
			add(attribute, criterion{byDistance: true})
		}
	}
	return p
}

// viewpoint is the anchor's side of a criterion.
type viewpoint struct {
	number float64
	key    string
}

// viewpoints appends one for each criterion.
func (m *model) viewpoints(list []viewpoint, anchor *ticket) []viewpoint {
	for i := range m.criteria {
		var v viewpoint
		switch c := &m.criteria[i]; {
		case anchor.lead() == nil:
		case c.Type == flexmatch.StringNumberMap:
			v = c.chooseKey(anchor.players)
			m.work += costTree * len(anchor.players)
		case c.numeric() && anchor.backfill != nil:
			for _, p := range anchor.backfill.seated {
				v.number += p.numbers[c.column] * float64(p.size) / float64(len(anchor.players))
			}
		case c.numeric():
			v.number = anchor.numbers[c.column]
		}
		list = append(list, v)
	}
	return list
}

// chooseKey returns the key with the players' lowest or highest value, and the first by name of several.
func (c *criterion) chooseKey(players []flexmatch.Player) (chosen viewpoint) {
	players = players[:min(len(players), flexmatch.MaxParty)]
	found := false
	for i := range players {
		for key := range players[i].Attributes[c.Name].Map {
			number, _ := c.readKey(players, key)
			order := cmp.Compare(number, chosen.number)
			if c.byHighestKey {
				order = -order
			}
			if !found || order < 0 || order == 0 && key < chosen.key {
				chosen, found = viewpoint{number, key}, true
			}
		}
	}
	return chosen
}

// readKey aggregates over those of the players who have the key.
func (c *criterion) readKey(players []flexmatch.Player, key string) (float64, bool) {
	all, sum, holders := nowhere, 0.0, 0.0
	for i := range players {
		if number, ok := players[i].Attributes[c.Name].Map[key]; ok {
			all, sum, holders = all.with(number), sum+number, holders+1
		}
	}
	return summary{sum / holders, all.low, all.high}.under(c.aggregation), holders > 0
}

// appendScores appends what orders a candidate for the anchor. Lower is better.
func (s *search) appendScores(scores []float64, t *ticket) []float64 {
	for i := range s.criteria {
		scores = append(scores, s.score(&s.criteria[i], s.views[i], t))
	}
	if s.byHome {
		home := s.lane.region
		if lead := s.anchor.lead(); home == nil && lead != nil {
			home = lead.home()
		}
		scores = append(scores, oneIf(t.home() != home))
	}
	return scores
}

func (s *search) score(c *criterion, from viewpoint, t *ticket) float64 {
	var number float64
	lead := s.anchor.lead()
	switch {
	case lead == nil && (c.byDistance || !c.numeric()):
		return 0
	case c.numeric():
		number = t.numbers[c.column]
	case c.Type == flexmatch.StringNumberMap:
		s.work += costTicket * t.size
		var ok bool
		if number, ok = c.readKey(t.players, from.key); !ok {
			return math.Inf(1)
		}
	default:
		number = oneIf(s.tally.fingerprint(t.lists(c.column)[0]) != s.tally.fingerprint(lead.lists(c.column)[0]))
	}
	if c.byDistance {
		number = math.Abs(number - from.number)
	}
	if c.descending {
		return -number
	}
	return number
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// preferred orders candidates from the best to the worst.
func preferred(a, b *candidate) int {
	if order := slices.Compare(a.scores, b.scores); order != 0 {
		return order
	}
	return byAge(a.ticket, b.ticket)
}

func byAge(a, b *ticket) int {
	return cmp.Or(cmp.Compare(a.age.Created, b.age.Created), cmp.Compare(a.age.Serial, b.age.Serial))
}
