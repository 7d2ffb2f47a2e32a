package fleet

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
)

// Version is what a fleet's servers were started from at one revision.
type Version struct {
	Revision string    `json:"revision"`
	Spec     Spec      `json:"spec"`
	Game     game.Spec `json:"game"`
}

// RolloutState is the state of a rollout.
type RolloutState string

// The states of a rollout.
const (
	// Trying: no server of the new version has been ready yet.
	Trying    RolloutState = "trying"
	Replacing RolloutState = "replacing"
	// Halted: the new version has failed, and the previous one serves.
	Halted   RolloutState = "halted"
	Complete RolloutState = "complete"
)

// RolloutLifecycle is the transition table of a rollout. A change of the fleet begins another, from any state.
var RolloutLifecycle = record.Lifecycle[RolloutState]{
	Trying:    {Replacing, Halted},
	Replacing: {Complete, Halted},
	Halted:    {Trying},
	Complete:  nil,
}

// Rollout is the change from a fleet's earlier versions to its present one.
type Rollout struct {
	State RolloutState `json:"state"`
	// Since is when it entered that state.
	Since time.Time `json:"since"`
	// Previous is the version that served before. It takes over at a halt, and an undo returns to it.
	Previous *Version `json:"previous,omitempty"`
	// Others are the further versions that had idle servers when it began.
	Others []Version `json:"others,omitempty"`
	// Reason, Server and LastLines are about the failure that halted it.
	Reason    string   `json:"reason,omitempty"`
	Server    string   `json:"server,omitempty"`
	LastLines []string `json:"lastLines,omitempty"`
}

// Move follows RolloutLifecycle to the state to.
func (r *Rollout) Move(to RolloutState, now time.Time, reason string) {
	RolloutLifecycle.Move(&record.Header{ID: "a rollout"}, &r.State, to, now, reason)
	r.Since, r.Reason, r.Server, r.LastLines = now, reason, "", nil
}

// Open reports whether idle servers of several versions may serve. A fleet that has never changed has the zero Rollout.
func (r Rollout) Open() bool { return r.State != "" && r.State != Complete }

// Version returns the fleet's present version.
func (f Fleet) Version() Version { return Version{f.Revision, f.Spec, f.Game} }

// Versions lists the present version, and then those that the rollout remembers.
func (f Fleet) Versions() []Version {
	versions := []Version{f.Version()}
	if f.Rollout.Previous != nil {
		versions = append(versions, *f.Rollout.Previous)
	}
	return append(versions, f.Rollout.Others...)
}

// As returns the fleet with all of v that a server is started from, and its own sizes, regions and deadlines.
func (f Fleet) As(v Version) Fleet {
	if v.Revision == f.Revision {
		return f
	}
	f.Revision, f.Game, f.LaunchOptions = v.Revision, v.Game, v.Game.LaunchOptions()
	f.Spec.Game, f.Spec.Command, f.Spec.Options, f.Spec.EmptyTimeout = v.Spec.Game, v.Spec.Command, v.Spec.Options, v.Spec.EmptyTimeout
	if v.Game.Uses(game.VarSeats) {
		f.Spec.Seats = v.Spec.Seats
	}
	return f
}

// At is As for a revision. It reports whether servers of that revision may still be given a session.
func (f Fleet) At(revision string) (Fleet, bool) {
	if revision == f.Revision || !f.Rollout.Open() {
		return f, revision == f.Revision
	}
	versions := f.Versions()
	if i := slices.IndexFunc(versions, func(v Version) bool { return v.Revision == revision }); i >= 0 {
		return f.As(versions[i]), true
	}
	return f, false
}

// Goal returns the fleet at the version that all its idle servers should come to have.
func (f Fleet) Goal() Fleet {
	if f.Rollout.State == Halted {
		return f.As(*f.Rollout.Previous)
	}
	return f
}
