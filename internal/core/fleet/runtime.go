package fleet

import "github.com/berth/berth/internal/core/game"

// Runtime is what a node's servers are.
type Runtime string

// The runtimes.
const (
	Processes  Runtime = ""
	Kubernetes Runtime = "kubernetes"
)

// Runs reports whether the node can run servers of a game.
func (o Offer) Runs(spec game.Spec) bool { return spec.InPod() == (o.Runtime == Kubernetes) }
