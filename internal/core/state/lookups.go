package state

import (
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/words"
)

// IsHeard reports whether a node's agent is connected and has spoken just now.
func (s *State) IsHeard(node string, now time.Time) bool {
	link := s.Links[node]
	return link.ID != 0 && now.Sub(link.HeardAt) < exchange.OutageGap
}

// WasPaused reports whether control has missed its ticks for as long as an outage.
func (tx Tx) WasPaused() bool { return tx.Now.Sub(tx.TickedAt) >= exchange.OutageGap }

// TakesWork reports whether a node may be given a new server or world.
func (tx Tx) TakesWork(node fleet.Node) bool {
	return tx.IsHeard(node.ID, tx.Now) && !node.Draining && !tx.Links[node.ID].Closing
}

// FindGame prefers a project's own game to a preset of the same name.
func (s *State) FindGame(project, name string) (game.Spec, error) {
	if g, ok := s.Games.Get(game.ID(project, name)); ok {
		return g.Spec, nil
	}
	if spec, ok := manifest.Presets()[name]; ok {
		return spec, nil
	}
	names := words.Keys(manifest.Presets())
	for g := range s.Games.Where(func(g *game.Game) bool { return g.Project == project }) {
		names = append(names, g.Name)
	}
	return game.Spec{}, fault.NotFound.Errorf("no game or preset is called %s; %s", words.Quote(name), words.Hint(name, names))
}

// Busy counts a fleet's servers in a region that are neither spare nor stopping.
func (s *State) Busy(fleetID, region string) int {
	here := Pair{fleetID, region}
	return s.ServersByRegion.Count(here) - s.Spares.Count(here) - s.Leaving.Count(here)
}
