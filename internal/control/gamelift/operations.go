package gamelift

import (
	"reflect"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/state"
)

// operation is one call that Berth supports.
type operation struct {
	// role may call it, beside operators.
	role          access.Role
	raises        []string
	input, output reflect.Type
	run           func(c call, codec wire.Codec, body []byte) (any, error)
}

const (
	backend  = access.Backend
	operator = access.Operator
)

// nothing is the reply of an operation that has none.
type nothing struct{}

// serves makes an operation of a function that goes to the engine or the store itself.
func serves[In, Out any](role access.Role, run func(call, In) (Out, error), raises ...string) operation {
	return operation{
		role: role, raises: raises, input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		run: func(c call, codec wire.Codec, body []byte) (any, error) {
			var in In
			if err := codec.Decode(body, &in); err != nil {
				return nil, err
			}
			c.audit.Asked(&in)
			return run(c, in)
		},
	}
}

// reads makes an operation of a look at the state.
func reads[In, Out any](role access.Role, read func(call, *state.State, In) (Out, error), raises ...string) operation {
	return serves(role, func(c call, in In) (out Out, err error) {
		c.Engine.View(func(s *state.State) { out, err = read(c, s, in) })
		return out, err
	}, raises...)
}

// writes makes an operation of a decision.
func writes[In, Out any](role access.Role, write func(call, state.Tx, In) (Out, error), raises ...string) operation {
	return serves(role, func(c call, in In) (Out, error) {
		return decide(c, func(tx state.Tx) (Out, error) { return write(c, tx, in) })
	}, raises...)
}

func decide[T any](c call, run func(state.Tx) (T, error)) (result T, err error) {
	err = c.Engine.Do(c.ctx, func(tx state.Tx) (err error) {
		result, err = run(tx)
		return err
	})
	return result, err
}

var operations = map[string]operation{
	"CreateGameSession":          serves(backend, call.createGameSession, terminalAlias, keyMismatch, limitExceeded),
	"DescribeGameSessions":       serves(backend, call.describeGameSessions, terminalAlias),
	"DescribeGameSessionDetails": serves(backend, call.describeGameSessionDetails, terminalAlias),
	"SearchGameSessions":         serves(backend, call.searchGameSessions, terminalAlias),
	"UpdateGameSession":          serves(backend, call.updateGameSession, invalidSessionStatus),
	"TerminateGameSession":       serves(backend, call.terminateGameSession, invalidSessionStatus),
	"GetGameSessionLogUrl":       serves(operator, call.getGameSessionLogURL),

	"CreatePlayerSession":    writes(backend, call.createPlayerSession, invalidSessionStatus, sessionFull),
	"CreatePlayerSessions":   writes(backend, call.createPlayerSessions, invalidSessionStatus, sessionFull),
	"DescribePlayerSessions": serves(backend, call.describePlayerSessions),

	"StartGameSessionPlacement":    serves(backend, call.startPlacement),
	"DescribeGameSessionPlacement": serves(backend, call.describePlacement),
	"StopGameSessionPlacement":     serves(backend, call.stopPlacement),
	"CreateGameSessionQueue":       writes(operator, call.createQueue),
	"DescribeGameSessionQueues":    reads(backend, call.describeQueues),
	"UpdateGameSessionQueue":       writes(operator, call.updateQueue),
	"DeleteGameSessionQueue":       writes(operator, call.deleteQueue),

	"StartMatchmaking":                  serves(backend, call.startMatchmaking),
	"DescribeMatchmaking":               serves(backend, call.describeMatchmaking),
	"StopMatchmaking":                   writes(backend, call.stopMatchmaking),
	"AcceptMatch":                       writes(backend, call.acceptMatch),
	"StartMatchBackfill":                serves(backend, call.startMatchBackfill),
	"CreateMatchmakingConfiguration":    serves(operator, call.createConfiguration),
	"DescribeMatchmakingConfigurations": reads(backend, call.describeConfigurations),
	"UpdateMatchmakingConfiguration":    serves(operator, call.updateConfiguration),
	"DeleteMatchmakingConfiguration":    writes(operator, call.deleteConfiguration),
	"CreateMatchmakingRuleSet":          serves(operator, call.createRuleSet),
	"DescribeMatchmakingRuleSets":       reads(backend, call.describeRuleSets),
	"ValidateMatchmakingRuleSet":        serves(backend, call.validateRuleSet),
	"DeleteMatchmakingRuleSet":          writes(operator, call.deleteRuleSet),

	"ResolveAlias":  reads(backend, call.resolveAlias, terminalAlias),
	"CreateAlias":   writes(operator, call.createAlias),
	"DescribeAlias": reads(backend, call.describeAlias),
	"ListAliases":   reads(backend, call.listAliases),
	"UpdateAlias":   writes(operator, call.updateAlias),
	"DeleteAlias":   writes(operator, call.deleteAlias),

	"RegisterCompute":     writes(backend, call.registerCompute, conflict, limitExceeded),
	"DeregisterCompute":   writes(backend, call.deregisterCompute),
	"GetComputeAuthToken": reads(backend, call.getComputeAuthToken),
	"DescribeCompute":     reads(backend, call.describeCompute),
	"ListCompute":         reads(backend, call.listCompute),
	"CreateLocation":      writes(operator, call.createLocation, conflict),
	"ListLocations":       reads(backend, call.listLocations),
	"DeleteLocation":      writes(operator, call.deleteLocation),

	"DescribeBuild": reads(backend, call.describeBuild),
	"ListBuilds":    reads(backend, call.listBuilds),
	"UpdateBuild":   writes(operator, call.updateBuild),
	"DeleteBuild":   writes(operator, call.deleteBuild),

	"CreateFleet":                     writes(operator, call.createFleet),
	"DeleteFleet":                     writes(operator, call.deleteFleet),
	"ListFleets":                      reads(backend, call.listFleets),
	"DescribeFleetAttributes":         reads(backend, call.describeFleetAttributes),
	"UpdateFleetAttributes":           writes(operator, call.updateFleetAttributes),
	"DescribeFleetEvents":             serves(backend, call.describeFleetEvents),
	"DescribeRuntimeConfiguration":    reads(operator, call.describeRuntimeConfiguration),
	"UpdateRuntimeConfiguration":      writes(operator, call.updateRuntimeConfiguration),
	"CreateFleetLocations":            writes(operator, call.createFleetLocations),
	"DeleteFleetLocations":            writes(operator, call.deleteFleetLocations),
	"DescribeFleetLocationAttributes": reads(backend, call.describeFleetLocationAttributes),

	"DescribeFleetCapacity":            reads(backend, call.describeFleetCapacity),
	"UpdateFleetCapacity":              writes(operator, call.updateFleetCapacity),
	"DescribeFleetUtilization":         reads(backend, call.describeFleetUtilization),
	"DescribeFleetLocationCapacity":    reads(backend, call.describeFleetLocationCapacity),
	"DescribeFleetLocationUtilization": reads(backend, call.describeFleetLocationUtilization),
	"PutScalingPolicy":                 writes(operator, call.putScalingPolicy),
	"DescribeScalingPolicies":          reads(backend, call.describeScalingPolicies),
	"DeleteScalingPolicy":              writes(operator, call.deleteScalingPolicy),
	"StartFleetActions":                writes(operator, call.startFleetActions),
	"StopFleetActions":                 writes(operator, call.stopFleetActions),

	"TagResource":         writes(operator, call.tagResource),
	"UntagResource":       writes(operator, call.untagResource),
	"ListTagsForResource": reads(backend, call.listTags),
}
