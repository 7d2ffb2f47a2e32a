package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fleet"
)

// pod is the little that is read of a Pod.
type pod struct {
	Metadata struct {
		Name, UID string
		Labels    map[string]string
		// DeletionGracePeriodSeconds is set once the pod is being deleted.
		DeletionGracePeriodSeconds *int64
	}
	Spec   struct{ NodeName string }
	Status struct {
		Phase, Reason, Message, PodIP string
		Conditions                    []condition
		ContainerStatuses             []struct {
			Name  string
			State containerState
		}
	}
}

type condition struct{ Type, Status, Reason, Message string }

type containerState struct {
	Waiting    *struct{ Reason, Message string }
	Running    *struct{}
	Terminated *struct {
		ExitCode        int
		Reason, Message string
		FinishedAt      time.Time
	}
}

// unpullable lists the reasons to wait that end a server at once. Its fleet tries again, with pauses of its own.
var unpullable = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}

// game is the state of the game's container, beside which a cluster may have put others.
func (p *pod) game() containerState {
	for _, container := range p.Status.ContainerStatuses {
		if container.Name == containerName {
			return container.State
		}
	}
	return containerState{}
}

func (p *pod) condition(kind, status string) (condition, bool) {
	i := slices.IndexFunc(p.Status.Conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return condition{}, false
	}
	return p.Status.Conditions[i], true
}

func (p *pod) occupied() bool { return p.Metadata.Labels[occupiedLabel] == "true" }

// hasRun reports whether there is a log to read.
func (p *pod) hasRun() bool { return p.game().Running != nil || p.game().Terminated != nil }

// grace returns the time that a pod which is being deleted was given.
func (p *pod) grace() (grace time.Duration, deleting bool) {
	if seconds := p.Metadata.DeletionGracePeriodSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second, true
	}
	return 0, false
}

// waiting says why the game's program has not begun.
func (p *pod) waiting() string {
	unscheduled, _ := p.condition("PodScheduled", "False")
	switch state := p.game(); {
	case p.hasRun():
		return ""
	case p.Spec.NodeName == "":
		return explain("its pod could not be scheduled", unscheduled.Message)
	case state.Waiting != nil:
		return explain("its container has not started on "+p.Spec.NodeName, cmp.Or(state.Waiting.Message, state.Waiting.Reason))
	default:
		return "its container has not started on " + p.Spec.NodeName
	}
}

// removal says why the cluster is taking the pod away, if it is.
func (p *pod) removal() string {
	_, deleting := p.grace()
	disruption, disrupted := p.condition("DisruptionTarget", "True")
	switch {
	case p.Status.Reason == "Evicted":
		return explain("its pod was evicted", p.Status.Message)
	case disrupted && (deleting || p.Status.Phase == "Failed"):
		return explain("its pod was evicted", cmp.Or(disruption.Message, disruption.Reason))
	case deleting:
		return "its pod was deleted"
	default:
		return ""
	}
}

// exit is how the game has ended, if it has or will never start.
func (p *pod) exit() *fleet.Exit {
	state := p.game()
	switch end := state.Terminated; {
	case end != nil && (end.Reason == "StartError" || end.Reason == "ContainerCannotRun"):
		return noStatus(explain("could not start", end.Message))
	case end != nil && end.Reason == "ContainerStatusUnknown":
		return noStatus("its container is gone from " + p.Spec.NodeName)
	case end != nil:
		return &fleet.Exit{Code: end.ExitCode, OutOfMemory: end.Reason == "OOMKilled"}
	case state.Waiting != nil && slices.Contains(unpullable, state.Waiting.Reason):
		return noStatus(explain("its image could not be pulled", cmp.Or(state.Waiting.Message, state.Waiting.Reason)))
	case p.Status.Phase == "Failed" && p.removal() != "":
		return noStatus(noExitStatus)
	case p.Status.Phase == "Failed":
		return noStatus(explain("its pod failed", cmp.Or(p.Status.Message, p.Status.Reason)))
	default:
		return nil
	}
}

const noExitStatus = "no exit status was reported"

func noStatus(why string) *fleet.Exit { return &fleet.Exit{Code: -1, Error: why} }

// explain adds the cluster's own words, as one line of bounded length.
func explain(what, detail string) string {
	const longest = 600
	if detail = strings.Join(strings.Fields(detail), " "); detail == "" {
		return what
	}
	return what + ": " + strings.ToValidUTF8(detail[:min(len(detail), longest)], "")
}

// node is the little that is read of a Node.
type node struct {
	Status struct {
		Addresses []struct{ Type, Address string }
	}
}

// publicAddress is the node's address that players are most likely to reach.
func (n node) publicAddress() string {
	for _, kind := range []string{"ExternalIP", "ExternalDNS", "InternalIP", "InternalDNS", "Hostname"} {
		for _, address := range n.Status.Addresses {
			if address.Type == kind {
				return address.Address
			}
		}
	}
	return ""
}
