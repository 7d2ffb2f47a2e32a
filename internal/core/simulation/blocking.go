package simulation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/match"
)

// ProbeAge is how long a sampled ticket has waited when it is asked why.
const ProbeAge = 5 * time.Second

// sampleSize bounds each kind of explanation, since one costs about as much as a search for a match.
const sampleSize = 200

// Blocking says which rules held tickets up.
type Blocking struct {
	// Waiting and TimedOut count the tickets that were explained at ProbeAge, and as they timed out.
	Waiting  int `json:"waiting"`
	TimedOut int `json:"timedOut"`
	// Rules has the rule that blocked most tickets first.
	Rules []BlockingRule `json:"rules"`
}

// BlockingRule counts the explained tickets that one rule blocked.
type BlockingRule struct {
	Rule     string `json:"rule"`
	Waiting  int    `json:"waiting"`
	TimedOut int    `json:"timedOut"`
	Example  string `json:"example"`
}

// sampler tallies explanations. Its sample is every stride-th ticket, and also the first that time out.
type sampler struct {
	stride            int
	waiting, timedOut int
	rules             map[string]*BlockingRule
}

func newSampler(tickets int) *sampler {
	return &sampler{stride: max(1, (tickets+sampleSize-1)/sampleSize), rules: map[string]*BlockingRule{}}
}

func (s *sampler) wantsTimedOut(index int) bool {
	return s.timedOut < sampleSize || index%s.stride == 0
}

func (s *sampler) noteWaiting(explanation match.Explanation) {
	s.waiting++
	for _, rule := range s.blockers(explanation) {
		rule.Waiting++
	}
}

// noteTimedOut returns the explanation as one line.
func (s *sampler) noteTimedOut(explanation match.Explanation) string {
	s.timedOut++
	for _, rule := range s.blockers(explanation) {
		rule.TimedOut++
	}
	var reasons []string
	for _, block := range explanation.Blocks {
		reasons = append(reasons, block.Rule+": "+block.Detail)
	}
	return strings.Join(reasons, "; ")
}

// blockers returns the tally of each rule that the explanation names, once.
func (s *sampler) blockers(explanation match.Explanation) (rules []*BlockingRule) {
	for _, block := range explanation.Blocks {
		if s.rules[block.Rule] == nil {
			s.rules[block.Rule] = &BlockingRule{Rule: block.Rule, Example: block.Detail}
		}
		if rule := s.rules[block.Rule]; !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (s *sampler) blocking() Blocking {
	blocking := Blocking{Waiting: s.waiting, TimedOut: s.timedOut, Rules: []BlockingRule{}}
	for _, rule := range s.rules {
		blocking.Rules = append(blocking.Rules, *rule)
	}
	slices.SortFunc(blocking.Rules, func(a, b BlockingRule) int {
		return cmp.Or(cmp.Compare(b.Waiting+b.TimedOut, a.Waiting+a.TimedOut), cmp.Compare(a.Rule, b.Rule))
	})
	return blocking
}
