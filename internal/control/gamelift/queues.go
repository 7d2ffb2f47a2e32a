package gamelift

import (
	"cmp"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

var priorityNames = map[routing.Priority]string{
	routing.ByLatency: "LATENCY", routing.ByCost: "COST", routing.ByDestination: "DESTINATION", routing.ByRegion: "LOCATION",
}

// notifying is the part of a queue or a configuration that says where its events go. An empty text takes the old one away.
type notifying struct {
	NotificationTarget *string `size:"..300"`
	CustomEventData    *string `size:"..256"`
}

func (n notifying) applyTo(target *notice.Target) error {
	target.URL, target.Data = *cmp.Or(n.NotificationTarget, &target.URL), *cmp.Or(n.CustomEventData, &target.Data)
	if strings.HasPrefix(target.URL, "arn:") {
		return fault.Unsupported.Errorf("NotificationTarget: Berth publishes to no SNS topic; give an http or https URL, to which it posts the same events")
	}
	return nil
}

func showNotifying(target notice.Target) (n notifying) {
	if target.URL != "" {
		n.NotificationTarget = &target.URL
	}
	if target.Data != "" {
		n.CustomEventData = &target.Data
	}
	return n
}

type latencyPolicy struct {
	MaximumIndividualPlayerLatencyMilliseconds int `need:"" size:"0..2147483647"`
	PolicyDurationSeconds                      int `json:",omitzero" size:"0..2147483647"`
}

type destination struct {
	DestinationArn string `need:"" size:"1..512"`
}

type locationFilter struct {
	AllowedLocations []string `size:"..100" each:"1..64"`
}

type priorities struct {
	PriorityOrder []string `size:"..4" oneof:"LATENCY|COST|DESTINATION|LOCATION"`
	LocationOrder []string `size:"..100" each:"1..64"`
}

// queueSettings leaves as it is what it does not give.
type queueSettings struct {
	notifying
	TimeoutInSeconds      int             `size:"10..600"`
	PlayerLatencyPolicies []latencyPolicy `size:"..32"`
	Destinations          []destination   `size:"..32"`
	FilterConfiguration   *locationFilter
	PriorityConfiguration *priorities
}

type queue struct {
	queueSettings
	Name, GameSessionQueueArn string
}

type queueReply struct{ GameSessionQueue queue }

func (c call) showQueue(s *state.State, q routing.Queue) queue {
	shown := queue{Name: q.Name, GameSessionQueueArn: terms.Queue.ARN(q.Name), queueSettings: queueSettings{
		notifying: showNotifying(q.Spec.Notify), TimeoutInSeconds: wholeSeconds(q.Timeout()),
		PlayerLatencyPolicies: each(q.Spec.LatencyLimits, func(l routing.LatencyLimit) latencyPolicy { return latencyPolicy{l.Max, wholeSeconds(l.For)} }),
		Destinations:          each(q.Spec.Destinations, func(name string) destination { return destination{c.destinationARN(s, name)} }),
	}}
	if len(q.Spec.Regions) > 0 {
		shown.FilterConfiguration = &locationFilter{c.locationNames(s, q.Spec.Regions)}
	}
	if len(q.Spec.Priorities)+len(q.Spec.RegionOrder) > 0 {
		shown.PriorityConfiguration = &priorities{each(q.Spec.Priorities, func(p routing.Priority) string { return priorityNames[p] }), c.locationNames(s, q.Spec.RegionOrder)}
	}
	return shown
}

func (c call) destinationARN(s *state.State, name string) string {
	if f, ok := s.FleetsByName.First(state.Pair{c.Project, name}); ok {
		return terms.Fleet.ARN(f.ID)
	}
	if a, ok := s.AliasesByName.First(state.Pair{c.Project, name}); ok {
		name = a.ID
	}
	if strings.HasPrefix(name, "alias-") {
		return terms.Alias.ARN(name)
	}
	return terms.Fleet.ARN(name)
}

func (c call) putQueue(tx state.Tx, q routing.Queue, in queueSettings) (queueReply, error) {
	spec := &q.Spec
	if in.TimeoutInSeconds != 0 {
		spec.Timeout = seconds(in.TimeoutInSeconds)
	}
	if in.PlayerLatencyPolicies != nil {
		spec.LatencyLimits = each(in.PlayerLatencyPolicies, func(p latencyPolicy) routing.LatencyLimit {
			return routing.LatencyLimit{Max: p.MaximumIndividualPlayerLatencyMilliseconds, For: seconds(p.PolicyDurationSeconds)}
		})
	}
	if in.Destinations != nil {
		spec.Destinations = each(in.Destinations, func(d destination) string { return terms.Fleet.Name(terms.Alias.Name(d.DestinationArn)) })
	}
	if in.FilterConfiguration != nil {
		spec.Regions = each(in.FilterConfiguration.AllowedLocations, regionName)
	}
	if order := in.PriorityConfiguration; order != nil {
		spec.RegionOrder = each(order.LocationOrder, regionName)
		spec.Priorities = each(order.PriorityOrder, func(name string) routing.Priority { p, _ := keyOf(priorityNames, name); return p })
	}
	if err := in.applyTo(&spec.Notify); err != nil {
		return queueReply{}, err
	}
	return queueReply{c.showQueue(tx.State, q)}, hosting.PutQueue(tx, q).Err()
}

type createQueueInput struct {
	Name string `need:"" size:"1..128" match:"[a-zA-Z0-9-]+"`
	queueSettings
	tagged
}

func (c call) createQueue(tx state.Tx, in createQueueInput) (queueReply, error) {
	if _, taken := tx.QueuesByName.First(state.Pair{c.Project, in.Name}); taken {
		return queueReply{}, fault.NameTaken.Errorf("queue %s exists", in.Name)
	}
	q := routing.Queue{Header: tx.Header(tx.NewID("queue"), c.Project), Name: in.Name, Spec: routing.QueueSpec{Labels: in.labels()}}
	return c.putQueue(tx, q, in.queueSettings)
}

// nameRef is the name or ARN of a queue, a configuration or a rule set.
type nameRef struct {
	Name string `need:"" size:"1..256"`
}

type updateQueueInput struct {
	nameRef
	queueSettings
}

func (c call) updateQueue(tx state.Tx, in updateQueueInput) (queueReply, error) {
	q, err := named(c, tx.QueuesByName, terms.Queue, in.Name)
	if err != nil {
		return queueReply{}, err
	}
	return c.putQueue(tx, q, in.queueSettings)
}

func (c call) deleteQueue(tx state.Tx, in nameRef) (nothing, error) {
	q, err := named(c, tx.QueuesByName, terms.Queue, in.Name)
	return remove(tx, q, err)
}

type namesInput struct {
	paging
	Names []string `size:"..1000" each:"1..256"`
}

type queueList struct {
	GameSessionQueues []queue
	NextToken         string
}

func (c call) describeQueues(s *state.State, in namesInput) (out queueList, err error) {
	queues := chosen(c, s.Queues, s.QueuesByName, terms.Queue, in.Names)
	out.GameSessionQueues, out.NextToken, err = pageOf(c, in.paging, queues, idOf, func(q routing.Queue) queue { return c.showQueue(s, q) })
	return out, err
}
