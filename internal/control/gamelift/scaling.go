package gamelift

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

const (
	autoScaling  = "AUTO_SCALING"
	targetMetric = "PercentAvailableGameSessions"
)

func checkScalable(f fleet.Fleet) error {
	if f.Spec.Anywhere {
		return fault.Invalid.Errorf("fleet %s is an Anywhere fleet, whose size is the number of servers that you start", f.Name)
	}
	return nil
}

// fitMax raises a fleet's limit where it would keep its regions below their sizes.
func fitMax(spec *fleet.Spec) {
	const maxServers = 100_000
	total := 0
	for _, size := range spec.Scaling.Regions {
		total += size.Max * spec.Scaling.BlockSize()
	}
	spec.Max = max(spec.Max, min(total, maxServers))
}

// sizeRef is one location of a fleet, or else its home.
type sizeRef struct {
	fleetRef
	Location string `size:"1..64"`
}

// resize lets change work on one region of a fleet, whose present size it is given.
func (c call) resize(tx state.Tx, ref sizeRef, change func(f *fleet.Fleet, region string, size fleet.Size)) (ids fleetIDs, region string, err error) {
	ids, err = c.changeFleet(tx, ref.fleetRef, func(f *fleet.Fleet) (err error) {
		if region, err = regionOf(tx.State, *f, ref.Location); err == nil {
			change(f, region, presentSize(tx.State, *f, region))
		}
		return cmp.Or(checkScalable(*f), err)
	})
	return ids, region, err
}

// setSize gives a region a size of its own. A frozen one lasts only until its scaling is resumed.
func setSize(f *fleet.Fleet, region string, size fleet.Size, frozen bool) {
	if f.Spec.Scaling.Regions == nil {
		f.Spec.Scaling.Regions = map[string]fleet.Size{}
	}
	f.Spec.Scaling.Regions[region] = size
	f.Frozen = slices.DeleteFunc(slices.Clone(f.Frozen), func(other string) bool { return other == region })
	if frozen {
		f.Frozen = append(f.Frozen, region)
	}
}

type updateCapacityInput struct {
	sizeRef
	DesiredInstances, MinSize, MaxSize *int `size:"0..100000"`
	ManagedCapacityConfiguration       any  `refuse:"a fleet scales to zero with a MinSize of 0 and a target-based policy, or with warm: 0 in its manifest"`
}

type updateCapacityReply struct {
	fleetIDs
	Location string
}

func (c call) updateFleetCapacity(tx state.Tx, in updateCapacityInput) (updateCapacityReply, error) {
	ids, region, err := c.resize(tx, in.sizeRef, func(f *fleet.Fleet, region string, size fleet.Size) {
		if cmp.Or(in.MinSize, in.MaxSize, in.DesiredInstances) == nil {
			return
		}
		size.Min, size.Max = *cmp.Or(in.MinSize, &size.Min), *cmp.Or(in.MaxSize, &size.Max)
		size.Desired = *cmp.Or(in.DesiredInstances, new(min(max(size.Desired, size.Min), size.Max)))
		setSize(f, region, size, false)
		fitMax(&f.Spec)
	})
	return updateCapacityReply{ids, c.locationName(tx.State, region)}, err
}

type actionsInput struct {
	sizeRef
	Actions []string `need:"" size:"1..1" oneof:"AUTO_SCALING"`
}

func (c call) startFleetActions(tx state.Tx, in actionsInput) (fleetIDs, error) {
	ids, _, err := c.resize(tx, in.sizeRef, func(f *fleet.Fleet, region string, size fleet.Size) {
		if !size.Paused {
			return
		}
		frozen := slices.Contains(f.Frozen, region)
		size.Paused = false
		if setSize(f, region, size, false); frozen {
			delete(f.Spec.Scaling.Regions, region)
		}
	})
	return ids, err
}

func (c call) stopFleetActions(tx state.Tx, in actionsInput) (fleetIDs, error) {
	ids, _, err := c.resize(tx, in.sizeRef, func(f *fleet.Fleet, region string, size fleet.Size) {
		if _, sized := f.Spec.Scaling.Regions[region]; !size.Paused {
			size.Paused = true
			setSize(f, region, size, !sized)
		}
	})
	return ids, err
}

func stoppedActions(f fleet.Fleet, region string) []string {
	if f.Spec.Scaling.Regions[region].Paused {
		return []string{autoScaling}
	}
	return nil
}

type policyRef struct {
	fleetRef
	Name string `need:"" size:"1..1024"`
}

type policySettings struct {
	PolicyType          string `oneof:"RuleBased|TargetBased"`
	MetricName          string `need:"" size:"1..64"`
	TargetConfiguration *targetConfiguration
}

type targetConfiguration struct {
	TargetValue float64 `need:"" size:"0..100"`
}

type putPolicyInput struct {
	policyRef
	policySettings
	ScalingAdjustment                         int
	Threshold                                 float64
	EvaluationPeriods                         int
	ScalingAdjustmentType, ComparisonOperator string `size:"..64"`
}

func (c call) putScalingPolicy(tx state.Tx, in putPolicyInput) (out struct{ Name string }, err error) {
	hasRule := in.ScalingAdjustment != 0 || in.Threshold != 0 || in.EvaluationPeriods != 0 || in.ScalingAdjustmentType+in.ComparisonOperator != ""
	switch {
	case in.PolicyType != "TargetBased" || hasRule:
		return out, fault.Unsupported.Errorf("rule-based scaling is not supported: put a TargetBased policy on %s, or set warm in the Fleet manifest", targetMetric)
	case in.MetricName != targetMetric || in.TargetConfiguration == nil:
		return out, fault.Invalid.Errorf("a TargetBased policy needs the MetricName %s and a TargetConfiguration", targetMetric)
	}
	out.Name = in.Name
	_, err = c.changeFleet(tx, in.fleetRef, func(f *fleet.Fleet) error {
		if f.Spec.Scaling.IdlePercent != nil && policyName(*f) != in.Name {
			return fault.Invalid.Errorf("a fleet has one target-based policy; change or delete %s", words.Quote(policyName(*f)))
		}
		f.Spec.Scaling.Policy, f.Spec.Scaling.IdlePercent = in.Name, &in.TargetConfiguration.TargetValue
		return checkScalable(*f)
	})
	return out, err
}

func policyName(f fleet.Fleet) string { return cmp.Or(f.Spec.Scaling.Policy, "idlePercent") }

// deleteScalingPolicy leaves each region that has a size where the policy has brought it.
func (c call) deleteScalingPolicy(tx state.Tx, in policyRef) (nothing, error) {
	_, err := c.changeFleet(tx, in.fleetRef, func(f *fleet.Fleet) error {
		scaling := &f.Spec.Scaling
		if scaling.IdlePercent == nil || policyName(*f) != in.Name {
			return fault.NotFound.Errorf("fleet %s has no scaling policy %s", f.Name, words.Quote(in.Name))
		}
		for region := range scaling.Regions {
			scaling.Regions[region] = presentSize(tx.State, *f, region)
		}
		scaling.Policy, scaling.IdlePercent = "", nil
		return nil
	})
	return nothing{}, err
}

type describePoliciesInput struct {
	sizeRef
	paging
	StatusFilter string `oneof:"ACTIVE|UPDATE_REQUESTED|UPDATING|DELETE_REQUESTED|DELETING|DELETED|ERROR"`
}

type scalingPolicy struct {
	fleetIDs
	policySettings
	Name, Status, Location string
}

type policyList struct {
	ScalingPolicies []scalingPolicy
	NextToken       string
}

func (c call) describeScalingPolicies(s *state.State, in describePoliciesInput) (out policyList, err error) {
	f, region, err := c.resolve(s, target{FleetID: in.FleetID, Location: in.Location})
	if err != nil {
		return out, err
	}
	var having []fleet.Fleet
	if f.Spec.Scaling.IdlePercent != nil && cmp.Or(in.StatusFilter, "ACTIVE") == "ACTIVE" {
		having = append(having, f)
	}
	out.ScalingPolicies, out.NextToken, err = pageOf(c, in.paging, having, idOf, func(f fleet.Fleet) scalingPolicy {
		return scalingPolicy{
			fleetIDs: showFleetID(f.ID), Name: policyName(f), Status: "ACTIVE", Location: c.locationName(s, cmp.Or(region, homeOf(hosting.KnownRegions(s, f)))),
			policySettings: policySettings{"TargetBased", targetMetric, &targetConfiguration{*f.Spec.Scaling.IdlePercent}},
		}
	})
	return out, err
}
