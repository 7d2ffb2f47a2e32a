package gamelift

import (
	"cmp"
	"math"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/state"
)

type serverProcess struct {
	LaunchPath           string `need:"" size:"1..1024"`
	Parameters           string `size:"1..1024"`
	ConcurrentExecutions int    `need:"" size:"1..1000"`
}

type runtimeConfiguration struct {
	ServerProcesses                     []serverProcess `size:"1..50"`
	GameSessionActivationTimeoutSeconds int             `size:"1..600"`
	// MaxConcurrentGameSessionActivations has its highest value at AWS where there is no limit.
	MaxConcurrentGameSessionActivations int `json:",omitzero" size:"1..2147483647"`
}

type runtimeReply struct{ RuntimeConfiguration runtimeConfiguration }

func showRuntime(f fleet.Fleet) runtimeReply {
	shown := runtimeConfiguration{GameSessionActivationTimeoutSeconds: wholeSeconds(f.Spec.AckTimeout)}
	if command := f.Game.Command; len(command) > 0 {
		command = each(command, func(argument string) string { return strings.ReplaceAll(argument, game.InBuild, gameDir) })
		shown.ServerProcesses = []serverProcess{{command[0], joinParameters(command[1:]), f.Spec.Scaling.BlockSize()}}
	}
	return runtimeReply{shown}
}

func (in runtimeConfiguration) applyTo(f *fleet.Fleet) error {
	f.Spec.AckTimeout = cmp.Or(seconds(in.GameSessionActivationTimeoutSeconds), f.Spec.AckTimeout)
	switch {
	case in.MaxConcurrentGameSessionActivations != 0 && in.MaxConcurrentGameSessionActivations != math.MaxInt32:
		return fault.Unsupported.Errorf("MaxConcurrentGameSessionActivations is not supported: bound a machine's load with berth agent --max-servers")
	case len(in.ServerProcesses) == 0:
		return nil
	case f.Spec.Anywhere:
		return fault.Unsupported.Errorf("ServerProcesses is not supported for an Anywhere fleet: start them yourself, or run berth agent and apply a Game manifest")
	case len(in.ServerProcesses) > 1 && !isManaged(*f):
		return fault.Unsupported.Errorf("ServerProcesses takes one entry: put {{port.NAME}} in its Parameters, and each server gets a port of its own")
	}
	err := setCommand(f, in.ServerProcesses)
	block := 0
	for _, process := range in.ServerProcesses {
		block += process.ConcurrentExecutions
	}
	if block != f.Spec.Scaling.BlockSize() {
		f.Spec.Scaling.Block = block
		fitMax(&f.Spec)
	}
	return err
}

// splitParameters separates at blanks outside quotes. No shell runs, so nothing else is special.
func splitParameters(parameters string) (arguments []string, err error) {
	var quote rune
	inWord := false
	for _, r := range parameters {
		if quote == 0 && r == ' ' {
			inWord = false
			continue
		}
		if !inWord {
			arguments, inWord = append(arguments, ""), true
		}
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		default:
			arguments[len(arguments)-1] += string(r)
		}
	}
	if quote != 0 {
		return nil, fault.Invalid.Errorf("Parameters has a %c that is not closed", quote)
	}
	return arguments, nil
}

// joinParameters is the inverse of splitParameters.
func joinParameters(arguments []string) string {
	return strings.Join(each(arguments, func(argument string) string {
		if argument != "" && !strings.ContainsAny(argument, ` "'`) {
			return argument
		}
		return `"` + strings.ReplaceAll(argument, `"`, `"'"'"`) + `"`
	}), " ")
}

func (c call) describeRuntimeConfiguration(s *state.State, in fleetRef) (runtimeReply, error) {
	f, err := c.fleet(s, in)
	return showRuntime(f), err
}

type updateRuntimeInput struct {
	fleetRef
	RuntimeConfiguration runtimeConfiguration `need:""`
}

func (c call) updateRuntimeConfiguration(tx state.Tx, in updateRuntimeInput) (runtimeReply, error) {
	ids, err := c.changeFleet(tx, in.fleetRef, in.RuntimeConfiguration.applyTo)
	f, _ := tx.Fleets.Get(ids.FleetID)
	return showRuntime(f), err
}
