// Package cgroup gives a server's process tree control groups of its own, where the host allows.
package cgroup

// Group is the directories of one server's control groups. Any of them may be empty.
// A host may serve each ability from cgroup v2 or from a v1 hierarchy, so each is found apart.
type Group struct {
	Unified  string `json:"unified,omitempty"`
	MemoryV1 string `json:"memoryV1,omitempty"`
	CPUV1    string `json:"cpuV1,omitempty"`
}
