package routing

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxDestinations  = 32
	maxLatencyLimits = 32
	maxRegions       = 100
	defaultTimeout   = 10 * time.Minute
	maxTimeout       = time.Hour
)

// Priority is something that a queue orders its choices by.
type Priority string

// The priorities.
const (
	ByLatency     Priority = "latency"
	ByCost        Priority = "cost"
	ByDestination Priority = "destination"
	ByRegion      Priority = "region"
)

// Choices lists the values that a manifest may use, in their default order.
func (Priority) Choices() []string {
	return []string{string(ByLatency), string(ByCost), string(ByDestination), string(ByRegion)}
}

// LatencyLimit is the most milliseconds that any player may have, for a part of a placement's wait. Without For it holds to the end.
type LatencyLimit struct {
	Max int           `json:"max"`
	For game.Duration `json:"for,omitempty"`
}

// QueueSpec is the body of a Queue manifest. docs/reference/manifests.md explains each field.
type QueueSpec struct {
	record.Labels
	// Destinations holds names or ids of fleets and aliases.
	Destinations  []string       `json:"destinations,omitempty"`
	Timeout       game.Duration  `json:"timeout,omitempty"`
	LatencyLimits []LatencyLimit `json:"latencyLimits,omitempty"`
	Regions       []string       `json:"regions,omitempty"`
	Priorities    []Priority     `json:"priorities,omitempty"`
	RegionOrder   []string       `json:"regionOrder,omitempty"`
	Notify        notice.Target  `json:"notify,omitzero"`
}

// Validate lists what is wrong with the queue, whatever its destinations are.
func (s QueueSpec) Validate() fault.Problems {
	problems := append(s.Labels.Validate(), s.Notify.Validate("notify")...)
	if time.Duration(s.Timeout) > maxTimeout {
		problems.Addf("timeout", "must be at most %s", maxTimeout)
	}
	checkList(&problems, "destinations", s.Destinations, maxDestinations)
	checkList(&problems, "priorities", s.Priorities, len(Priority("").Choices()))
	checkRegions(&problems, "regions", s.Regions)
	checkRegions(&problems, "regionOrder", s.RegionOrder)
	if !checkList(&problems, "latencyLimits", s.LatencyLimits, maxLatencyLimits) {
		return problems
	}
	for i, limit := range s.LatencyLimits {
		field := fmt.Sprintf("latencyLimits[%d]", i)
		if limit.Max < 0 {
			problems.Addf(field+".max", "must not be negative")
		} else if limit.For == 0 && slices.ContainsFunc(s.LatencyLimits, func(other LatencyLimit) bool { return other.Max > limit.Max }) {
			problems.Addf(field, "lasts to the end, so a higher limit would never be reached; give it a duration")
		}
	}
	return problems
}

// checkList reports whether the list is short enough to be looked at further.
func checkList[T comparable](problems *fault.Problems, field string, list []T, limit int) bool {
	if !problems.CheckCount(field, len(list), limit) {
		return false
	}
	for i, entry := range list {
		if slices.Index(list, entry) < i {
			problems.Addf(fmt.Sprintf("%s[%d]", field, i), "is listed twice")
		}
	}
	return true
}

func checkRegions(problems *fault.Problems, field string, regions []string) {
	if checkList(problems, field, regions, maxRegions) {
		for i, region := range regions {
			problems.Check(fmt.Sprintf("%s[%d]", field, i), words.CheckName("the region", region))
		}
	}
}

// Queue puts each placement into the best of several fleets and regions that has room.
type Queue struct {
	record.Header
	Name string    `json:"name"`
	Spec QueueSpec `json:"spec"`
}

// Meta implements record.Record.
func (q Queue) Meta() record.Meta {
	return record.Meta{Header: q.Header, Kind: record.Queue, State: "active"}
}

// Timeout is how long a placement may wait.
func (q Queue) Timeout() time.Duration { return q.Spec.Timeout.Or(defaultTimeout) }
