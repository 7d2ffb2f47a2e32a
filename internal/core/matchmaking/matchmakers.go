// Package matchmaking makes control's decisions about tickets, matches and backfill. Its functions follow the
// contract of package hosting, and its Settle runs after that package's. Package match only proposes.
package matchmaking

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/difference"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// Apply is hosting.Apply, followed by the matchmakers of set. Waiting tickets stay if the new rules admit them.
func Apply(tx state.Tx, project string, set manifest.Set) ([]hosting.Applied, error) {
	results, err := hosting.Apply(tx, project, set)
	if err != nil {
		return nil, err
	}
	var problems manifest.Errors
	for _, document := range set.Matchmakers {
		m, existed := tx.MatchmakersByName.First(state.Pair{project, document.Name})
		if !existed {
			m = ticket.Matchmaker{Header: tx.Header(tx.NewID("mm"), project), Name: document.Name}
		}
		same, dropped := reflect.DeepEqual(m.Spec, document.Spec), difference.Dropped(m.Spec.Labels, document.Spec.Labels)
		if m.Spec.Rules != document.Spec.Rules {
			m.Rules, m.RuleSet = document.Rules, ""
		}
		m.Spec = document.Spec
		problems = append(problems, document.Source.Errors(Put(tx, m))...)
		results = append(results, hosting.Applied{
			Kind: record.Matchmaker, Name: m.Name, Outcome: hosting.Outcome(existed, same), Warnings: slices.Concat(dropped, document.Warnings, warnings(tx.State, m)),
		})
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	for m := range tx.Matchmakers.Where(func(m *ticket.Matchmaker) bool { return m.Project == project }) {
		for _, problem := range checkFleet(tx.State, m) {
			return nil, fault.InvalidManifest.Errorf("matchmaker %s could not use its fleet any more: %s: %s", m.Name, problem.Field, problem.Message)
		}
	}
	return results, nil
}

// Put creates or replaces a matchmaker whose spec is valid.
func Put(tx state.Tx, m ticket.Matchmaker) fault.Problems {
	stored, existed := tx.Matchmakers.Get(m.ID)
	if !reflect.DeepEqual(stored.Spec, m.Spec) || stored.RuleSet != m.RuleSet {
		tx.Matchmakers.Put(m)
		unsettleMatches(tx, m)
	}
	if existed && stored.Rules != m.Rules {
		for t := range Waiting(tx.State, m) {
			readmit(tx, m, t)
		}
	}
	return checkFleet(tx.State, m)
}

func checkFleet(s *state.State, m ticket.Matchmaker) (problems fault.Problems) {
	field := "fleet"
	if m.Spec.Queue != "" {
		field = "queue"
	}
	fleets, err := findFleets(s, m)
	problems.Check(field, err)
	for _, f := range fleets {
		if m.Spec.Backfill && !f.Game.JoinsAreReported() {
			problems.Addf("backfill", "game %s reports no joins, so every seat would time out and be given away under its player; "+
				`use an SDK, or set "reportsJoins: true" and have your backend accept and remove seats`, f.Spec.Game)
		}
		if smallest := smallestMatch(m); mostPlayers(m, f) < smallest {
			problems.Addf(field, "fleet %s has %d seats, and the smallest match needs %d", f.Name, f.Spec.Seats, smallest+m.Spec.ExtraSeats)
		}
		problems.Check("options", f.CheckOptions(m.Spec.Options))
	}
	return problems
}

func smallestMatch(m ticket.Matchmaker) int {
	smallest := session.MaxSeats
	for _, stage := range m.Rules.Stages {
		players := 0
		for _, team := range stage.Teams {
			players += team.Min
		}
		smallest = min(smallest, max(players, 1))
	}
	return smallest
}

// mostPlayers is the rule set's size, unless the game cannot be told to take so many.
func mostPlayers(m ticket.Matchmaker, fleets ...fleet.Fleet) int {
	most := m.Rules.Capacity()
	for _, f := range fleets {
		most = min(most, hosting.MaxSeats(f, "")-m.Spec.ExtraSeats)
	}
	return most
}

func warnings(s *state.State, m ticket.Matchmaker) (warnings []string) {
	if m.Rules.LastExpansion() >= m.Timeout() {
		warnings = append(warnings, fmt.Sprintf("tickets time out after %s, so the expansion at %s is never reached", m.Timeout(), m.Rules.LastExpansion()))
	}
	for _, f := range FleetsOf(s, m) {
		if mostPlayers(m, f) < m.Rules.Capacity() {
			warnings = append(warnings, fmt.Sprintf("the rule set allows %d players, but fleet %s has seats for %d", m.Rules.Capacity(), f.Name, mostPlayers(m, f)))
		}
	}
	return warnings
}

func findFleets(s *state.State, m ticket.Matchmaker) ([]fleet.Fleet, error) {
	switch {
	case m.Spec.Queue != "":
		q, err := state.Named(s.QueuesByName, m.Project, m.Spec.Queue)
		return hosting.Destinations(s, q), err
	case m.Spec.Fleet == "":
		return nil, nil
	}
	f, err := hosting.FindFleet(s, m.Project, m.Spec.Fleet)
	if err != nil {
		return nil, err
	}
	return []fleet.Fleet{f}, nil
}

// FleetsOf returns the fleets that may host a matchmaker's matches.
func FleetsOf(s *state.State, m ticket.Matchmaker) []fleet.Fleet {
	fleets, _ := findFleets(s, m) // Put has checked that
	return fleets
}

// PoolOptions says what a matchmaker's fleets can host now.
func PoolOptions(s *state.State, m ticket.Matchmaker) (options match.Options) {
	fleets := FleetsOf(s, m)
	q, _ := state.Lookup(s.QueuesByName, m.Project, m.Spec.Queue)
	for _, site := range hosting.Sites(s, fleets) {
		allowed := len(q.Spec.Regions) == 0 || slices.Contains(q.Spec.Regions, site.Region)
		if site.Region != "" && allowed && !slices.Contains(options.Regions, site.Region) {
			options.Regions = append(options.Regions, site.Region)
		}
	}
	if most := mostPlayers(m, fleets...); most < m.Rules.Capacity() {
		options.MaxPlayers = most
	}
	return options
}

// Find returns a project's matchmaker by its name or id.
func Find(s *state.State, project, name string) (ticket.Matchmaker, error) {
	return state.Named(s.MatchmakersByName, project, name)
}

// Delete removes a matchmaker, and ends its tickets that have no server on its way. Hosted matches go on without backfill.
func Delete(tx state.Tx, project, name string) error {
	m, err := Find(tx.State, project, name)
	if err != nil {
		return err
	}
	const reason = "the matchmaker was deleted"
	for proposal := range tx.Proposals.All(m.ID) {
		dissolve(tx, proposal, reason, nil)
	}
	for t := range Waiting(tx.State, m) {
		if t.Backfill == nil {
			end(tx, t, ticket.Cancelled, reason)
		} else {
			end(tx, t, ticket.Failed, reason)
		}
	}
	tx.Matchmakers.Delete(m.ID)
	unsettleMatches(tx, m)
	return nil
}

func unsettleMatches(tx state.Tx, m ticket.Matchmaker) {
	for hosted := range tx.Matches.Where(func(v *ticket.Match) bool { return v.MatchmakerID == m.ID }) {
		tx.UnsettleMatch(hosted.ID)
	}
}
