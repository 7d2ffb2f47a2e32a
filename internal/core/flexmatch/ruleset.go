// Package flexmatch reads FlexMatch rule sets. It checks a rule set once, and gives it a form
// in which every name is resolved and every expansion applied. docs/reference/rule-sets.md says what each part means.
package flexmatch

import (
	"sort"
	"time"
)

// Tolerance is how far apart two numbers may be and still count as equal, so that rounding decides no rule.
const Tolerance = 1e-9

// MaxMatchPlayers bounds the players of a match, at every stage.
const MaxMatchPlayers = 200

// TeamSizes is what explanations call the teams' minPlayers and maxPlayers. No rule can have this name.
const TeamSizes = "(team sizes)"

// RuleSet is a valid rule set. It is never changed, so any number of goroutines may share it.
type RuleSet struct {
	Name       string
	Attributes []Attribute
	Algorithm  Algorithm
	// Stages holds the rule set as written, then once for each time at which an expansion falls due.
	// All stages have the same teams and rules in the same order; any other property of a rule may differ.
	Stages []Stage
}

// StageAt returns the index of the stage that judges a match of the given age.
func (r *RuleSet) StageAt(age time.Duration) int {
	return max(0, sort.Search(len(r.Stages), func(i int) bool { return r.Stages[i].After > age })-1)
}

// LastExpansion is the age from which the rules no longer change.
func (r *RuleSet) LastExpansion() time.Duration { return r.Stages[len(r.Stages)-1].After }

// Attribute is a declared player attribute.
type Attribute struct {
	Name string
	Type Type
	// Default has the type Missing if there is none.
	Default Value
}

// Algorithm says which of the possible matches are preferred. Only AgeByOldest changes which are valid.
type Algorithm struct {
	// Balanced levels the teams on the number attribute with the index BalancedAttribute.
	Balanced          bool
	BalancedAttribute int
	Batching          Batching
	// SortBy holds the indexes of the attributes of BatchSorted.
	SortBy           []int
	BackfillPriority Priority
	// AgeByOldest takes a match's age from its oldest ticket, not its newest.
	AgeByOldest bool
}

// Batching is a batchingPreference.
type Batching string

// The batching preferences.
const (
	BatchRandom            Batching = "random"
	BatchSorted            Batching = "sorted"
	BatchLargestPopulation Batching = "largestPopulation"
	BatchFastestRegion     Batching = "fastestRegion"
)

// Priority is a backfillPriority.
type Priority string

// The priorities of backfill.
const (
	PriorityNormal Priority = "normal"
	PriorityHigh   Priority = "high"
	PriorityLow    Priority = "low"
)

// Stage is the rule set as it is for matches of at least a certain age.
type Stage struct {
	// After is zero in the first stage, and rises.
	After time.Duration
	// Teams has an entry for each copy of a team with a quantity.
	Teams []Team
	Rules []Rule
	// Changes says in words how the stage differs from the one before, such as "rules[Fair].maxDistance becomes 50".
	Changes []string
}

// Team is one team of a match. Min is at most Max.
type Team struct {
	Name     string
	Min, Max int
}

// RuleType is the type of a rule.
type RuleType string

// The types of rule.
const (
	Distance      RuleType = "distance"
	Comparison    RuleType = "comparison"
	Collection    RuleType = "collection"
	Latency       RuleType = "latency"
	BatchDistance RuleType = "batchDistance"
	AbsoluteSort  RuleType = "absoluteSort"
	DistanceSort  RuleType = "distanceSort"
	Compound      RuleType = "compound"
)

// Operation is the operation of a comparison or collection rule.
type Operation string

// The operations.
const (
	Less           Operation = "<"
	LessOrEqual    Operation = "<="
	Equal          Operation = "="
	NotEqual       Operation = "!="
	Greater        Operation = ">"
	GreaterOrEqual Operation = ">="

	Intersection               Operation = "intersection"
	Contains                   Operation = "contains"
	ReferenceIntersectionCount Operation = "reference_intersection_count"
)

// Aggregation is a partyAggregation.
type Aggregation string

// The aggregations. The last two are for collection rules, the others for all other rules.
const (
	PartyAvg          Aggregation = "avg"
	PartyMin          Aggregation = "min"
	PartyMax          Aggregation = "max"
	PartyUnion        Aggregation = "union"
	PartyIntersection Aggregation = "intersection"
)

// Rule is one rule at one stage. A field is zero in the types of rule that do not use it.
type Rule struct {
	Name string
	Type RuleType
	// Binding is false for a sort rule, and for a rule that a compound names.
	Binding     bool
	Aggregation Aggregation

	// Measurements and Reference are for distance, comparison and collection rules. Reference may be nil.
	Measurements []*Expr
	Reference    *Expr
	Operation    Operation
	// Min and Max bound the distance of a distance, batchDistance or latency rule, or the count of
	// a collection rule. Min is zero and Max is infinite where the rule set gives none.
	Min, Max float64

	// MaxLatency is infinite where the rule set gives none.
	MaxLatency float64
	// FromMeanLatency measures a latency rule's distance from the mean latency, not the lowest.
	FromMeanLatency bool

	// Attribute is the index of the attribute of a batchDistance or sort rule.
	Attribute  int
	Descending bool
	// ByHighestKey sorts a map by the key with the anchor's highest value, not its lowest.
	ByHighestKey bool

	Statement *Statement
}

// Logic is an operator of a compound rule.
type Logic string

// The operators. Operand is a leaf.
const (
	Operand Logic = ""
	And     Logic = "and"
	Or      Logic = "or"
	Xor     Logic = "xor"
	Not     Logic = "not"
)

// Statement is the statement of a compound rule, or a part of it.
type Statement struct {
	Logic    Logic
	Operands []*Statement
	// Rule is the index of the rule that a leaf names. It is lower than the compound's own.
	Rule int
}

// TeamNames lists the teams in order.
func (r *RuleSet) TeamNames() []string {
	names := make([]string, len(r.Stages[0].Teams))
	for i, team := range r.Stages[0].Teams {
		names[i] = team.Name
	}
	return names
}

func (r *RuleSet) largestTeam() (players int) {
	for _, stage := range r.Stages {
		for _, team := range stage.Teams {
			players = max(players, team.Max)
		}
	}
	return players
}

// Capacity returns the most players that a match can have, at any stage.
func (r *RuleSet) Capacity() (players int) {
	for _, stage := range r.Stages {
		sum := 0
		for _, team := range stage.Teams {
			sum += team.Max
		}
		players = max(players, sum)
	}
	return players
}
