package hosting

import (
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

// KnownRegions lists the regions that a fleet names, or else all that have a machine for it.
func KnownRegions(s *state.State, f fleet.Fleet) []string { return regionsOf(f, machinesOf(s, f)) }

func regionsOf(f fleet.Fleet, machines []*fleet.Node) (regions []string) {
	if len(f.Spec.Regions) > 0 {
		return f.Spec.Regions
	}
	for _, machine := range machines {
		if at, known := slices.BinarySearch(regions, machine.Offer.Region); !known {
			regions = slices.Insert(regions, at, machine.Offer.Region)
		}
	}
	return regions
}

// machinesOf returns a fleet's computes, or else every node that can run its game at a version that may serve. They must not be changed.
func machinesOf(s *state.State, f fleet.Fleet) (machines []*fleet.Node) {
	if !f.Spec.Anywhere {
		// A rollout between processes and pods needs both kinds of node.
		both := f.Rollout.Open() && slices.ContainsFunc(f.Versions(), func(v fleet.Version) bool { return v.Game.InPod() != f.Game.InPod() })
		for node := range s.AllNodes.Scan(struct{}{}) {
			if both || node.Offer.Runs(f.Game) {
				machines = append(machines, node)
			}
		}
		return machines
	}
	for c := range s.ComputesByFleet.Scan(f.ID) {
		machines = append(machines, new(c.AsNode()))
	}
	return machines
}

func acceptableRegions(tx state.Tx, f fleet.Fleet, request Request) ([]string, error) {
	switch {
	case request.Match != "":
		return request.MatchRegions, nil
	case request.Region != "" && len(request.Latencies) > 0:
		return nil, fault.Invalid.Errorf("give a region or latencies, not both")
	case len(request.Latencies) > 0:
		return regionsByLatency(KnownRegions(tx.State, f), request)
	case request.MaxLatency != 0:
		return nil, fault.Invalid.Errorf("a latency limit needs latencies")
	case request.Region == "":
		return nil, nil
	}
	region, known := fleet.RegionName(request.Region), KnownRegions(tx.State, f)
	if !slices.Contains(known, region) {
		return nil, fault.UnknownRegion.Errorf("fleet %s has no region %s; %s", f.Name, words.Quote(request.Region), words.Hint(region, known))
	}
	return []string{region}, nil
}

// checkedLatencies returns a request's latencies under the names by which regions are compared.
func checkedLatencies(request Request) ([]session.Latency, error) {
	const maxLatencies = session.MaxSeats * fleet.MaxRegions
	isTime := func(millis float64) bool { return millis >= 0 && !math.IsInf(millis, 0) }
	if len(request.Latencies) > maxLatencies {
		return nil, fault.Invalid.Errorf("%d latencies; the limit is %d", len(request.Latencies), maxLatencies)
	}
	latencies := slices.Clone(request.Latencies)
	for i, l := range latencies {
		if !isTime(l.Millis) || !isTime(request.MaxLatency) {
			return nil, fault.Invalid.Errorf("a latency must be a number of milliseconds, zero or more")
		}
		latencies[i].Region = fleet.RegionName(l.Region)
	}
	return latencies, nil
}

func regionsByLatency(known []string, request Request) ([]string, error) {
	latencies, err := checkedLatencies(request)
	if err != nil {
		return nil, err
	}
	rank := func(limit float64) []string {
		return slices.DeleteFunc(session.RankRegions(latencies, limit), func(region string) bool { return !slices.Contains(known, region) })
	}
	if ranked := rank(request.MaxLatency); len(ranked) > 0 {
		return ranked, nil
	}
	if len(rank(0)) > 0 {
		return nil, fault.Invalid.Errorf("no region of the fleet is within %g ms of every player", request.MaxLatency)
	}
	return nil, fault.UnknownRegion.Errorf("no region of the fleet has a latency from every player; its regions are [%s]", strings.Join(known, ", "))
}
