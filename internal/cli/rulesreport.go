package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/simulation"
	"github.com/berth/berth/internal/core/words"
)

// simulationReport is what "berth rules simulate -o json" prints. No list in it is null.
type simulationReport struct {
	Matches []simulatedMatch `json:"matches"`
	// Unmatched has the ids of all the tickets of the next three lists.
	Unmatched []string          `json:"unmatched"`
	Refused   []unmatchedTicket `json:"refused"`
	Cancelled []unmatchedTicket `json:"cancelled"`
	TimedOut  []unmatchedTicket `json:"timedOut"`

	TicketCount int `json:"ticketCount"`
	PlayerCount int `json:"playerCount"`
	simulation.Summary
	Blocking simulation.Blocking `json:"blocking"`
}

type simulatedMatch struct {
	Time    float64             `json:"time"`
	Teams   map[string][]string `json:"teams"`
	Tickets []string            `json:"tickets"`
	Regions []string            `json:"regions"`
	Stage   int                 `json:"stage"`
}

type unmatchedTicket struct {
	Ticket string `json:"ticket"`
	Reason string `json:"reason,omitempty"`
}

func newSimulationReport(rules *flexmatch.RuleSet, tickets []simulation.Ticket, result simulation.Result) simulationReport {
	r := simulationReport{
		Matches: []simulatedMatch{}, Unmatched: []string{}, Refused: []unmatchedTicket{}, Cancelled: []unmatchedTicket{}, TimedOut: []unmatchedTicket{},
		TicketCount: len(tickets), Summary: simulation.Summarize(rules, result.Matches), Blocking: result.Blocking,
	}
	for _, ticket := range tickets {
		r.PlayerCount += len(ticket.Players)
	}
	names := rules.TeamNames()
	for _, m := range result.Matches {
		shown := simulatedMatch{Time: m.At.Seconds(), Teams: map[string][]string{}, Regions: append([]string{}, m.Regions...), Stage: m.Stage}
		for team, players := range m.Teams(rules) {
			shown.Teams[names[team]] = make([]string, len(players))
			for i, player := range players {
				shown.Teams[names[team]][i] = player.ID
			}
		}
		for _, ticket := range m.Tickets {
			shown.Tickets = append(shown.Tickets, ticket.ID)
		}
		r.Matches = append(r.Matches, shown)
	}
	lists := map[simulation.Outcome]*[]unmatchedTicket{simulation.Refused: &r.Refused, simulation.Cancelled: &r.Cancelled, simulation.TimedOut: &r.TimedOut}
	for _, ended := range result.Unmatched {
		r.Unmatched = append(r.Unmatched, ended.Ticket)
		*lists[ended.Outcome] = append(*lists[ended.Outcome], unmatchedTicket{ended.Ticket, ended.Reason})
	}
	return r
}

func (r simulationReport) showRefusals() {
	const shown = 20
	for _, refused := range r.Refused[:min(len(r.Refused), shown)] {
		progress("Ticket %s is refused: %s.", words.Quote(refused.Ticket), refused.Reason)
	}
	if len(r.Refused) > shown {
		progress("And %d more, which -o json lists.", len(r.Refused)-shown)
	}
}

func (r simulationReport) print() error {
	lines := []string{fmt.Sprintf("%s with %s: %s, %d unmatched", countOf(r.TicketCount, "ticket"),
		countOf(r.PlayerCount, "player"), countOf(len(r.Matches), "match"), len(r.Unmatched))}
	if len(r.Unmatched) > 0 {
		lines[0] += fmt.Sprintf(" (%d timed out, %d refused, %d cancelled)", len(r.TimedOut), len(r.Refused), len(r.Cancelled))
	}
	if len(r.Matches) > 0 {
		lines = slices.Concat(lines, []string{"", "Waits: " + quantileLine(r.Waits, inSeconds)}, histogramLines(r.Histogram), []string{""}, r.matchLines())
	}
	if b := r.Blocking; len(b.Rules) > 0 {
		lines = append(lines, "", fmt.Sprintf("Blocking rules, for a sample of %s that still waited after %v and %d that timed out:", countOf(b.Waiting, "ticket"), simulation.ProbeAge, b.TimedOut))
		for _, rule := range b.Rules {
			lines = append(lines, fmt.Sprintf("  %s: %d waiting, %d timed out", rule.Rule, rule.Waiting, rule.TimedOut), "    for example, "+rule.Example)
		}
	}
	return printLines(lines)
}

func (r simulationReport) matchLines() []string {
	var sizes, stages []string
	for _, size := range slices.Backward(r.Sizes) {
		sizes = append(sizes, fmt.Sprintf("%d of %s", size.Matches, countOf(size.Players, "player")))
	}
	for _, stage := range r.Stages {
		if stage.After == 0 {
			stages = append(stages, fmt.Sprintf("%d as written", stage.Matches))
		} else if stage.Matches > 0 {
			stages = append(stages, fmt.Sprintf("%d after %s", stage.Matches, inSeconds(stage.After)))
		}
	}
	lines := []string{"Matches by size: " + abridged(sizes), "Matches by stage: " + abridged(stages)}
	if r.Balance != nil {
		lines = append(lines, fmt.Sprintf("Gap between the teams' mean %s: %s", r.Balance.Attribute, quantileLine(r.Balance.Quantiles, words.Roughly)))
	}
	return lines
}

func quantileLine(q simulation.Quantiles, format func(float64) string) string {
	return fmt.Sprintf("p50 %s, p90 %s, p99 %s, max %s", format(q.P50), format(q.P90), format(q.P99), format(q.Max))
}

func histogramLines(buckets []simulation.Bucket) (lines []string) {
	const longestBar = 40
	most := slices.MaxFunc(buckets, func(a, b simulation.Bucket) int { return cmp.Compare(a.Tickets, b.Tickets) }).Tickets
	for _, bucket := range buckets {
		bar := strings.Repeat("#", (bucket.Tickets*longestBar+most-1)/most)
		lines = append(lines, strings.TrimRight(fmt.Sprintf("  under %6s %*d %s", inSeconds(bucket.To), len(strconv.Itoa(most))+1, bucket.Tickets, bar), " "))
	}
	return lines
}

func inSeconds(seconds float64) string { return words.Roughly(seconds) + "s" }
