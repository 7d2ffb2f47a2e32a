package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

const (
	largestParty = 4
	// poorConnections is the share of parties that are too slow for the first latency limit everywhere.
	poorConnections = 0.05
)

// Population describes made-up players. DefaultPopulation gives one to start from.
type Population struct {
	Players int
	// Rate is the mean number of players who arrive in a second.
	Rate float64
	Seed uint64
	// Parties is the share of tickets that have several players.
	Parties float64
	// Attributes has a distribution for each attribute of the rule set, by name.
	Attributes map[string]Distribution
	// Regions are those that players measure a latency to. Each party is near to one of them.
	Regions []string
}

// DefaultPopulation returns players who differ in what the rule set looks at, but who can be matched.
func DefaultPopulation(rules *flexmatch.RuleSet) Population {
	seats := rules.Capacity()
	p := Population{Players: max(1000, 20*seats), Rate: float64(max(5, seats/2)), Seed: 1, Attributes: deriveDistributions(rules)}
	for _, rule := range rules.Stages[0].Rules {
		if rule.Type == flexmatch.Latency {
			p.Regions = []string{"east", "west"}
		}
	}
	return p
}

// DefaultTimeout is how long a made-up player waits: for every expansion, and then some.
func DefaultTimeout(rules *flexmatch.RuleSet) time.Duration {
	return max(2*time.Minute, rules.LastExpansion()+time.Minute)
}

func playerID(number int) string { return "p" + strconv.Itoa(number) }

// Draw takes a setting such as "skill=normal(1500,300)". Its error goes on from the word "attribute".
func (p Population) Draw(rules *flexmatch.RuleSet, setting string) error {
	name, how, _ := strings.Cut(setting, "=")
	name = strings.TrimSpace(name)
	index := slices.IndexFunc(rules.Attributes, func(declared flexmatch.Attribute) bool { return declared.Name == name })
	if index < 0 {
		return fmt.Errorf("takes NAME=HOW, and the rule set has no attribute %s; %s", words.Quote(name), words.Hint(name, words.Keys(p.Attributes)))
	}
	distribution, err := parseDistribution(how, rules.Attributes[index].Type)
	if err != nil {
		return fmt.Errorf("%s: %w", words.Quote(name), err)
	}
	p.Attributes[name] = distribution
	return nil
}

// Tickets draws the population's tickets, which arrive independently of each other.
func (p Population) Tickets(rules *flexmatch.RuleSet) (tickets []Ticket) {
	random := rand.New(rand.NewPCG(p.Seed, 0))
	largest := 1
	for _, team := range rules.Stages[0].Teams {
		largest = max(largest, min(team.Max, largestParty))
	}
	near, shared := nearLatencies(rules), sharedByParties(rules)
	seconds := 0.0
	for made := 0; made < p.Players; {
		size := 1
		if largest > 1 && random.Float64() < p.Parties {
			size = min(2+random.IntN(largest-1), p.Players-made)
		}
		ticket := Ticket{ID: "t" + strconv.Itoa(len(tickets)+1), At: time.Duration(min(seconds, maxArrival)*1e3) * time.Millisecond}
		latencies := p.drawLatencies(random, near)
		for member := range size {
			made++
			player := flexmatch.Player{ID: playerID(made), Attributes: map[string]flexmatch.Value{}, Latencies: latencies}
			for index, attribute := range rules.Attributes {
				if member > 0 && shared[index] {
					player.Attributes[attribute.Name] = ticket.Players[0].Attributes[attribute.Name]
				} else {
					player.Attributes[attribute.Name] = p.Attributes[attribute.Name].draw(random, attribute.Type, made)
				}
			}
			ticket.Players = append(ticket.Players, player)
		}
		tickets = append(tickets, ticket)
		seconds += random.ExpFloat64() * float64(size) / p.Rate
	}
	return tickets
}

// nearLatencies returns the range of a party's latency to its nearest region, which the first stage accepts.
func nearLatencies(rules *flexmatch.RuleSet) [2]float64 {
	const usual, highest = 100, 10_000
	limit, gap := math.Inf(1), math.Inf(1)
	for _, rule := range rules.Stages[0].Rules {
		if rule.Type == flexmatch.Latency {
			limit, gap = min(limit, rule.MaxLatency), min(gap, rule.Max)
		}
	}
	if limit > highest {
		limit = usual
	}
	return [2]float64{max(limit/5, limit-2*gap), limit}
}

func (p Population) drawLatencies(random *rand.Rand, near [2]float64) map[string]float64 {
	if len(p.Regions) == 0 {
		return nil
	}
	home, latencies := random.IntN(len(p.Regions)), map[string]float64{}
	if random.Float64() < poorConnections {
		home = -1
	}
	for i, region := range p.Regions {
		low, high := near[1], 2.5*near[1]
		if i == home {
			low, high = near[0], near[1]
		}
		latencies[region] = math.Floor(low + random.Float64()*(high-low))
	}
	return latencies
}

// sharedByParties tells for each attribute whether friends have the same value, since a rule wants everyone to agree on it.
func sharedByParties(rules *flexmatch.RuleSet) []bool {
	shared := make([]bool, len(rules.Attributes))
	for index, d := range demandsOf(rules) {
		shared[index] = d.alike || d.common > 0
	}
	return shared
}
