package e2e

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func (a awsRig) placements() []*berthv1.Placement {
	return must(a.Client.ListPlacements(a.ctx, &berthv1.ListPlacementsRequest{})).Placements
}

func TestARetriedAWSCallCreatesNothingTwice(t *testing.T) {
	awsInEachProtocol(t, func(a awsRig) {
		fleet := a.managedFleet(arena{})
		queue, key, two := a.queueFor("all", fleet), new("same"), new(int32(2))
		a.do(a.duel("duel", queue))
		create := &gamelift.CreateGameSessionInput{FleetId: fleet, IdempotencyToken: key, MaximumPlayerSessionCount: two, GameProperties: awsProperties("a", "1", "b", "2")}
		place := &gamelift.StartGameSessionPlacementInput{GameSessionQueueName: queue, PlacementId: key, MaximumPlayerSessionCount: two}
		match := &gamelift.StartMatchmakingInput{ConfigurationName: new("duel"), TicketId: key, Players: []types.Player{awsPlayer("alice", 1500)}}
		var racers sync.WaitGroup
		inputs := slices.Repeat([]any{create, place, match}, 8)
		outputs, failures := make([]any, len(inputs)), make([]error, len(inputs))
		for i, input := range inputs {
			racers.Go(func() { outputs[i], failures[i] = a.call(input) })
		}
		racers.Wait()
		a.equal("the racers' errors", errors.Join(failures...), nil)
		session := outputs[0].(*gamelift.CreateGameSessionOutput).GameSession.GameSessionId
		for output := range slices.Chunk(outputs, 3) {
			a.shows(output[0], `{"GameSession": {"GameSessionId": %s}}`, session)
		}
		a.soonGives(place, `{"GameSessionPlacement": {"Status": "FULFILLED"}}`)
		awaitState(a.rig, a.session, *session, "active")
		a.game(session).do("end")
		awaitState(a.rig, a.session, *session, "ended")

		a.up.Stop(syscall.SIGKILL)
		a.up.Start()
		a.gives(&gamelift.CreateGameSessionInput{FleetId: fleet, GameSessionId: key, MaximumPlayerSessionCount: two, GameProperties: awsProperties("b", "2", "a", "1")},
			`{"GameSession": {"GameSessionId": %s, "Status": "TERMINATED"}}`, session)
		a.gives(place, `{"GameSessionPlacement": {"Status": "FULFILLED"}}`)
		a.gives(match, `{"MatchmakingTicket": {"Status": "SEARCHING"}}`)

		create.Name, place.GameSessionName, match.Players = new("other"), new("other"), []types.Player{awsPlayer("bob", 1500)}
		awsRefused[*types.IdempotentParameterMismatchException](a, create)
		a.invalid(place, "was used with other parameters")
		a.invalid(match, "was used with other parameters")
		a.equal("placements and tickets", []int{len(a.placements()), len(a.tickets(nil))}, []int{2, 1})
	})
}

func TestARetryTakesUpTheSessionOfAnAWSCallThatBrokeOff(t *testing.T) {
	a := awsUp(t, "cbor")
	fleet := a.managedFleet(arena{flags: "-boot-gate=$DIR/boot"})
	// breakOff sends a request that has to wait for a server, and interrupts it once control has it.
	breakOff := func(token *string, interrupt func(leave context.CancelFunc)) *gamelift.CreateGameSessionInput {
		ctx, leave := context.WithCancel(a.ctx)
		defer leave()
		create, before := &gamelift.CreateGameSessionInput{FleetId: fleet, IdempotencyToken: token, MaximumPlayerSessionCount: new(int32(2))}, len(a.placements())
		failure := make(chan error, 1)
		go func() { failure <- second(a.api.CreateGameSession(ctx, create)) }()
		await(t, "the placement waits", func() bool { return len(a.placements()) > before })
		interrupt(leave)
		a.equal("the call has failed", <-failure != nil, true)
		return create
	}
	leave := func(leave context.CancelFunc) { leave() }

	breakOff(nil, leave)
	awaitState(a.rig, a.placement, a.placements()[0].Id, "aborted")
	left := breakOff(new("left"), leave)
	killed := breakOff(new("killed"), func(context.CancelFunc) { a.up.Stop(syscall.SIGKILL) })
	a.up.Start()
	a.Write("boot", "")
	for _, create := range []*gamelift.CreateGameSessionInput{left, killed} {
		a.soonGives(create, `{"GameSession": {"Status": "ACTIVE"}}`)
	}
	a.equal("the placements", len(a.placements()), 3)
	a.gives(&gamelift.DescribeGameSessionsInput{FleetId: fleet}, `{"GameSessions": [{}, {}]}`)
}
