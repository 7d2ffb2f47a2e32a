package manifest

import (
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/world"
)

// Blanks returns, by kind, the struct that a document is read into, with its defaults.
func Blanks() map[string]any {
	return map[string]any{
		"Alias": aliasDocument{}, "Fleet": blankFleet(), "Game": gameDocument{},
		"Matchmaker": matchmakerDocument{}, "Queue": queueDocument{}, "World": blankWorld(),
	}
}

type heading struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

type aliasDocument struct {
	heading
	routing.AliasSpec
}

type fleetDocument struct {
	heading
	fleet.Spec
	Warm Warmth `json:"warm"`
}

func blankFleet() fleetDocument { return fleetDocument{Spec: fleet.DefaultSpec(), Warm: "0"} }

type gameDocument struct {
	heading
	Preset string `json:"preset"`
	game.Spec
}

type matchmakerDocument struct {
	heading
	ticket.Spec
}

type queueDocument struct {
	heading
	routing.QueueSpec
}

type worldDocument struct {
	heading
	world.Spec
}

func blankWorld() worldDocument { return worldDocument{Spec: world.DefaultSpec()} }
