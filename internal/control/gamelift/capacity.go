package gamelift

import (
	"slices"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// An instance is a block of a fleet's servers, as many as ConcurrentExecutions says. In an Anywhere fleet it is a compute.
type instanceCounts struct {
	Desired     int `json:"DESIRED"`
	Minimum     int `json:"MINIMUM"`
	Maximum     int `json:"MAXIMUM"`
	Pending     int `json:"PENDING"`
	Active      int `json:"ACTIVE"`
	Idle        int `json:"IDLE"`
	Terminating int `json:"TERMINATING"`
}

type fleetCapacity struct {
	fleetIDs
	Location       string
	InstanceCounts instanceCounts
}

func (c call) showCapacity(s *state.State, f fleet.Fleet, region string) fleetCapacity {
	shown := fleetCapacity{fleetIDs: showFleetID(f.ID), Location: c.locationName(s, region)}
	servers, hosts := map[fleet.ServerState]int{}, map[string]bool{}
	for server := range s.ServersByRegion.Scan(state.Pair{f.ID, region}) {
		if servers[server.State]++; server.Session != "" {
			hosts[server.Node] = true
		}
	}
	if f.Spec.Anywhere {
		n := len(slices.DeleteFunc(computesOf(s, f), func(compute fleet.Compute) bool { return compute.Region != region }))
		shown.InstanceCounts = instanceCounts{Desired: n, Minimum: n, Maximum: n, Active: n, Idle: max(n-len(hosts), 0)}
		return shown
	}
	scaling, size := f.Spec.Scaling, presentSize(s, f, region)
	active := servers[fleet.Ready] + servers[fleet.Hosting] + servers[fleet.Resetting]
	shown.InstanceCounts = instanceCounts{
		Desired: size.Desired, Minimum: size.Min, Maximum: size.Max,
		Active: scaling.Blocks(active), Pending: scaling.Blocks(active+servers[fleet.Starting]) - scaling.Blocks(active),
		Idle: servers[fleet.Ready] / scaling.BlockSize(), Terminating: scaling.Blocks(servers[fleet.Stopping]),
	}
	return shown
}

// presentSize is a region's size with what is desired right now, also where a policy or the warm count decides that.
func presentSize(s *state.State, f fleet.Fleet, region string) fleet.Size {
	scaling := f.Spec.Scaling
	size, sized := scaling.Regions[region]
	if !sized {
		size.Max = scaling.Blocks(f.Spec.Max)
	}
	busy := s.Busy(f.ID, region)
	idle, _ := f.Spec.Wanted(region, busy)
	if !sized || scaling.IdlePercent != nil && !size.Paused {
		size.Desired = min(scaling.Blocks(busy+idle), size.Max)
	}
	return size
}

type capacityList struct {
	FleetCapacity []fleetCapacity
	NextToken     string
}

func (c call) describeFleetCapacity(s *state.State, in fleetsInput) (out capacityList, err error) {
	out.FleetCapacity, out.NextToken, err = pageOfFleets(c, s, in, func(f fleet.Fleet) fleetCapacity {
		return c.showCapacity(s, f, homeOf(hosting.KnownRegions(s, f)))
	})
	return out, err
}

type fleetLocationRef struct {
	fleetRef
	locationRef
}

func (c call) describeFleetLocationCapacity(s *state.State, in fleetLocationRef) (struct{ FleetCapacity fleetCapacity }, error) {
	f, region, err := c.resolve(s, target{FleetID: in.FleetID, Location: in.Location})
	return struct{ FleetCapacity fleetCapacity }{c.showCapacity(s, f, region)}, err
}

type fleetUtilization struct {
	fleetIDs
	Location                                             string
	ActiveServerProcessCount, ActiveGameSessionCount     int
	CurrentPlayerSessionCount, MaximumPlayerSessionCount int
}

func (c call) showUtilization(s *state.State, f fleet.Fleet, region string) fleetUtilization {
	shown := fleetUtilization{fleetIDs: showFleetID(f.ID), Location: c.locationName(s, region)}
	for server := range s.ServersByRegion.Scan(state.Pair{f.ID, region}) {
		if server.State != fleet.Starting && server.State != fleet.Stopping {
			shown.ActiveServerProcessCount++
		}
		if hosted, _ := s.Sessions.Get(server.Session); hosted.State == session.Active {
			shown.ActiveGameSessionCount++
			shown.CurrentPlayerSessionCount += s.TakenSeats.Count(hosted.ID)
			shown.MaximumPlayerSessionCount += hosted.Settings.Seats
		}
	}
	return shown
}

type utilizationList struct {
	FleetUtilization []fleetUtilization
	NextToken        string
}

func (c call) describeFleetUtilization(s *state.State, in fleetsInput) (out utilizationList, err error) {
	out.FleetUtilization, out.NextToken, err = pageOfFleets(c, s, in, func(f fleet.Fleet) fleetUtilization {
		return c.showUtilization(s, f, homeOf(hosting.KnownRegions(s, f)))
	})
	return out, err
}

func (c call) describeFleetLocationUtilization(s *state.State, in fleetLocationRef) (struct{ FleetUtilization fleetUtilization }, error) {
	f, region, err := c.resolve(s, target{FleetID: in.FleetID, Location: in.Location})
	return struct{ FleetUtilization fleetUtilization }{c.showUtilization(s, f, region)}, err
}
