// Package cgroup gives a server's process tree control groups of its own, where the host allows.
package cgroup

import "github.com/berth/berth/internal/core/game"

// Group is the directories of one server's control groups. Any of them may be empty.
// A host may serve each ability from cgroup v2 or from a v1 hierarchy, so each is found apart.
type Group struct {
	Unified   string `json:"unified,omitempty"`
	MemoryV1  string `json:"memoryV1,omitempty"`
	CPUV1     string `json:"cpuV1,omitempty"`
	FreezerV1 string `json:"freezerV1,omitempty"`
}

// Needs is what a server's groups are for. Limits have to be enforced; a server that sleeps makes do with what there is.
type Needs struct {
	game.Limits
	Sleeps bool
}

// Abilities is what a host lets a world's groups do. Freezer and Memory are "v2", "v1" or empty.
type Abilities struct {
	Freezer, Memory string
	Reclaim         bool
}
