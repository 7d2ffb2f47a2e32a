package gamelift

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

// managedInput is the part of CreateFleet for a fleet whose servers Berth starts.
type managedInput struct {
	BuildID               string `json:"BuildId" size:"1..512"`
	EC2InstanceType       string `size:"1..64"`
	EC2InboundPermissions []struct {
		FromPort, ToPort int    `size:"1..60000"`
		IPRange          string `json:"IpRange" size:"1..64"`
		Protocol         string `oneof:"TCP|UDP"`
	} `size:"..50"`
}

func (in managedInput) checkAnywhere() error {
	switch {
	case len(in.EC2InboundPermissions) > 0:
		return fault.Unsupported.Errorf("EC2InboundPermissions is not supported for an Anywhere fleet: open the ports in your own firewall")
	case in.BuildID != "" || in.EC2InstanceType != "":
		return fault.Invalid.Errorf("an Anywhere fleet takes no BuildId or EC2InstanceType: you start its servers")
	}
	return nil
}

// manage gives a new fleet a game of its own, out of a build.
func (c call) manage(s *state.State, f *fleet.Fleet, in createFleetInput) error {
	if in.BuildID == "" || in.RuntimeConfiguration == nil || len(in.RuntimeConfiguration.ServerProcesses) == 0 {
		return fault.Invalid.Errorf("BuildId and RuntimeConfiguration.ServerProcesses are required unless ComputeType is ANYWHERE; berth push makes a build")
	}
	for _, permission := range in.EC2InboundPermissions {
		if permission.IPRange != "0.0.0.0/0" {
			return fault.Unsupported.Errorf("EC2InboundPermissions takes only the IpRange 0.0.0.0/0, because Berth keeps nobody out: narrow it in your own firewall")
		}
	}
	b, err := hosting.ReadyBuild(s, c.Project, terms.Build.Name(in.BuildID))
	if err != nil {
		return err
	}
	f.Spec.Game, f.Pinned, f.InstanceType = b.ID, true, in.EC2InstanceType
	f.Game = game.Spec{Build: b.ID, Directory: game.InBuild, Ready: game.Ready{SDK: cmp.Or(b.SDK, game.GameLift)}}
	// At AWS a fleet also runs in its home region.
	if home := homeOf(hosting.KnownRegions(s, fleet.Fleet{})); len(f.Spec.Regions) == 0 || s.NodesByRegion.Count(session.HomeRegion) > 0 && !slices.Contains(f.Spec.Regions, home) {
		f.Spec.Regions = slices.Concat([]string{home}, f.Spec.Regions)
	}
	return nil
}

// isManaged reports whether CreateFleet made the fleet from a build. No Game stands behind it then.
func isManaged(f fleet.Fleet) bool { return f.Pinned && f.Spec.Game == f.Game.Build }

// sizeNewLocations starts each location of a managed fleet with one instance, as AWS does.
func sizeNewLocations(f *fleet.Fleet, regions []string) {
	for _, region := range regions {
		if _, sized := f.Spec.Scaling.Regions[region]; isManaged(*f) && !sized {
			setSize(f, region, fleet.Size{Desired: 1, Max: 1}, false)
			fitMax(&f.Spec)
		}
	}
}

// setCommand gives a managed fleet's game the ports that its command names, and always the main one. Any other fleet's game has its own.
func setCommand(f *fleet.Fleet, processes []serverProcess) (err error) {
	if isManaged(*f) {
		f.Game.Command, err = commandOf(processes)
		f.Game.Ports = map[string]game.Protocol{mainPort: game.Both}
		for _, placeholder := range game.Placeholders(strings.Join(f.Game.Command, " ")) {
			if name, ok := strings.CutPrefix(placeholder, "port."); ok {
				f.Game.Ports[name] = game.Both
			}
		}
		return err
	}
	arguments, err := splitParameters(processes[0].Parameters)
	command := append([]string{processes[0].LaunchPath}, arguments...)
	if f.Game.Build != "" {
		command = each(command, inBuild)
	}
	if !slices.Equal(command, f.Game.Command) {
		f.Spec.Command = command
	}
	return err
}
