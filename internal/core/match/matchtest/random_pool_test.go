package matchtest_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
)

// crowd draws the tickets of one scenario.
type crowd struct {
	dice
	rules *flexmatch.RuleSet
	// attributes draws a player's attributes.
	attributes func() map[string]flexmatch.Value
	// alike is the chance in percent that a player is a copy of the first, which large matches need.
	alike   int
	players []flexmatch.Player
}

func newCrowd(d dice, rules *flexmatch.RuleSet) *crowd {
	c := &crowd{dice: d, rules: rules}
	c.attributes = c.usualAttributes
	return c
}

// usualAttributes suits the random rule sets. It leaves some attributes to their defaults.
func (c *crowd) usualAttributes() map[string]flexmatch.Value {
	attributes := map[string]flexmatch.Value{
		"skill":      numberValue(pick(c.dice, float64(c.IntN(9)), float64(c.IntN(9)), float64(c.IntN(81))/10)),
		"level":      numberValue(float64(c.IntN(3))),
		"mode":       stringValue(pick(c.dice, modes...)),
		"role":       stringValue(pick(c.dice, roles...)),
		"arenas":     listValue(append(some(c.dice, 55, arenas...), some(c.dice, 5, arenas...)...)),
		"block-list": listValue(some(c.dice, 10, "p0", "p1", "p2", "p3", "p4", "p5")),
		"taste":      {Type: flexmatch.StringNumberMap, Map: map[string]float64{pick(c.dice, arenas...): c.Float64(), pick(c.dice, arenas...): 0.5}},
	}
	for _, name := range some(c.dice, 25, "level", "mode", "arenas", "block-list", "taste") {
		delete(attributes, name)
	}
	return attributes
}

func (c *crowd) player() flexmatch.Player {
	p := flexmatch.Player{Attributes: c.attributes(), Latencies: map[string]float64{}}
	for _, region := range some(c.dice, 85, regions...) {
		p.Latencies[region] = float64(10 * c.between(1, 10))
	}
	if len(c.players) > 0 && c.chance(c.alike) {
		p = c.players[0]
	}
	p.ID = fmt.Sprint("p", len(c.players))
	c.players = append(c.players, p)
	return p
}

// tickets draws parties that the rule set admits and some backfill tickets, in the order of their arrival over a minute.
func (c *crowd) tickets(parties, backfills int) (tickets []match.Ticket) {
	for len(tickets) < parties {
		party := make([]flexmatch.Player, pick(c.dice, 1, 1, 1, 1, 1, 1, 2, 2, 3))
		for i := range party {
			party[i] = c.player()
		}
		if _, err := c.rules.Admit(party); err == nil {
			tickets = append(tickets, match.Ticket{ID: fmt.Sprint("t", len(tickets)), Players: party})
		}
	}
	for i := range backfills {
		tickets = append(tickets, c.backfill(fmt.Sprint("b", i), pick(c.dice, tickets[:parties]...).Players[0]))
	}
	for i := range tickets {
		tickets[i].CreatedAt = epoch.Add(time.Duration(pick(c.dice, 5*c.IntN(13), c.IntN(61))) * time.Second)
	}
	slices.SortStableFunc(tickets, func(a, b match.Ticket) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return tickets
}

// backfill may seat or bar the given player, who also waits in a ticket. A team may be empty, full or too full.
func (c *crowd) backfill(id string, waiting flexmatch.Player) match.Ticket {
	ticket := match.Ticket{ID: id, Backfill: &match.Backfill{Seats: pick(c.dice, 1, 2, 3, 200), Regions: some(c.dice, 35, regions...)}}
	for _, team := range c.rules.Stages[0].Teams {
		for range pick(c.dice, c.between(0, team.Max), team.Max-1, team.Max-1, team.Max, c.between(0, team.Max+1)) {
			p := c.player()
			p.Team, p.Party = team.Name, pick(c.dice, "", "", team.Name+"-party")
			ticket.Players = append(ticket.Players, p)
		}
	}
	ticket.Players = ticket.Players[:min(len(ticket.Players), flexmatch.MaxMatchPlayers-1)]
	if c.chance(25) {
		ticket.Backfill.Barred = []string{waiting.ID}
	} else if len(ticket.Players) > 0 && c.chance(25) {
		ticket.Players[0].ID = waiting.ID
	}
	return ticket
}

func (c *crowd) options() (options match.Options) {
	if c.chance(40) {
		options.Regions = some(c.dice, 60, append([]string{"moon"}, regions...)...)
	}
	if c.chance(15) {
		options.MaxPlayers = c.between((c.rules.Capacity()+1)/2, c.rules.Capacity())
	}
	return options
}
