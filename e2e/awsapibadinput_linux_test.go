package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"

	"github.com/berth/berth/internal/envfile"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// awsWrongClock signs as a machine whose clock is off by so much.
type awsWrongClock time.Duration

func (off awsWrongClock) SignHTTP(ctx context.Context, keys aws.Credentials, r *http.Request, hash, service, region string, now time.Time, options ...func(*v4.SignerOptions)) error {
	return v4.NewSigner().SignHTTP(ctx, keys, r, hash, service, region, now.Add(time.Duration(off)), options...)
}

func TestAnAWSCallNeedsAGoodSignatureOfALiveKey(t *testing.T) {
	awsInEachProtocol(t, func(a awsRig) {
		create := &gamelift.CreateLocationInput{LocationName: new("custom-desk")}
		refused := func(as awsRig, code, text string) {
			a.t.Helper()
			a.contains(fmt.Sprint(second(as.call(create))), "api error "+code+": ", text)
		}
		changing := func(name, value string) awsRig {
			keys := awsKeys(maps.Clone(a.Env))
			keys[name] = value
			return a.with(func(o *gamelift.Options) { o.Credentials = keys })
		}
		clock := func(off time.Duration) awsRig {
			return a.with(func(o *gamelift.Options) { o.HTTPSignerV4, o.AuthSchemes = awsWrongClock(off), nil })
		}
		refused(changing(envfile.AWSSecretKey, "wrong"), "InvalidSignatureException", "does not match")
		refused(changing(envfile.AWSSecretKey, a.Env[envfile.Token]), "InvalidSignatureException", "does not match")
		refused(changing(envfile.AWSAccessKey, "dummy"), "UnrecognizedClientException", "invalid")
		refused(a.with(func(o *gamelift.Options) { o.Credentials = nil }), "MissingAuthenticationTokenException", "Missing")
		refused(clock(-16*time.Minute), "InvalidSignatureException", "Signature expired")
		refused(clock(16*time.Minute), "InvalidSignatureException", "not yet current")

		revoked, list := a.withKey("operator"), &gamelift.ListLocationsInput{}
		revoked.do(list)
		a.Must("token", "revoke", must(revoked.api.Options().Credentials.Retrieve(a.ctx)).AccessKeyID)
		refused(revoked, "UnrecognizedClientException", "invalid")

		clock(-10*time.Minute).with(func(o *gamelift.Options) { o.Region = "eu-west-1" }).gives(list, `{"Locations": [{"LocationName": "eu"}]}`)
	})
}

func TestAnotherProjectsAWSResourcesDoNotExist(t *testing.T) {
	a := awsUp(t, "cbor")
	location, name, one := new("custom-desk"), new("ours"), new(int32(1))
	a.do(&gamelift.CreateLocationInput{LocationName: location})
	fleet, anywhere := a.managedFleet(arena{}), a.anywhereFleet("desk", *location)
	alias, queue := a.aliasFor("live", fleet), a.queueFor(*name, fleet)
	a.do(a.duel(*name, queue))
	a.do(&gamelift.RegisterComputeInput{FleetId: anywhere, ComputeName: name, IpAddress: new("127.0.0.1")})
	a.do(&gamelift.StartMatchmakingInput{ConfigurationName: name, TicketId: name, Players: []types.Player{awsPlayer("alice", 1500)}})
	a.do(&gamelift.StartGameSessionPlacementInput{GameSessionQueueName: queue, PlacementId: name, MaximumPlayerSessionCount: one})
	placement, ticket := &a.placements()[0].Id, &a.tickets(nil)[0].Id
	session := &awaitState(a.rig, a.placement, *placement, "fulfilled").Session
	seat := new(a.reserve(*session, "alice"))
	resources := func() any { return must(a.Client.ListResources(a.ctx, &berthv1.ListResourcesRequest{})) }
	before := resources()

	a.Must("project", "create", "other")
	stranger := a.withKey("operator", "--project", "other")
	own, ownQueue := new("theirs"), stranger.do(&gamelift.CreateGameSessionQueueInput{Name: new("theirs")}).(*gamelift.CreateGameSessionQueueOutput).GameSessionQueue.GameSessionQueueArn
	ownConfiguration := stranger.duel(*own, ownQueue)
	stranger.do(ownConfiguration)
	players, actions := []types.Player{awsPlayer("bob", 1500)}, []types.FleetAction{types.FleetActionAutoScaling}
	inputs := []any{
		&gamelift.CreateGameSessionInput{FleetId: fleet, MaximumPlayerSessionCount: one}, &gamelift.CreateGameSessionInput{AliasId: alias, MaximumPlayerSessionCount: one},
		&gamelift.DescribeGameSessionsInput{FleetId: fleet}, &gamelift.SearchGameSessionsInput{FleetId: fleet}, &gamelift.DescribePlayerSessionsInput{PlayerSessionId: seat},
		&gamelift.ResolveAliasInput{AliasId: alias}, &gamelift.DescribeAliasInput{AliasId: alias}, &gamelift.UpdateAliasInput{AliasId: alias, Name: own}, &gamelift.DeleteAliasInput{AliasId: alias},
		&gamelift.UpdateFleetAttributesInput{FleetId: fleet, Name: own}, &gamelift.DeleteFleetInput{FleetId: fleet}, &gamelift.DescribeFleetEventsInput{FleetId: fleet},
		&gamelift.DescribeRuntimeConfigurationInput{FleetId: fleet}, &gamelift.UpdateRuntimeConfigurationInput{FleetId: fleet, RuntimeConfiguration: &types.RuntimeConfiguration{}},
		&gamelift.CreateFleetLocationsInput{FleetId: fleet, Locations: []types.LocationConfiguration{{Location: new("us")}}},
		&gamelift.DeleteFleetLocationsInput{FleetId: fleet, Locations: []string{"eu"}}, &gamelift.DescribeFleetLocationAttributesInput{FleetId: fleet},
		&gamelift.DescribeFleetLocationCapacityInput{FleetId: fleet, Location: new("eu")}, &gamelift.DescribeFleetLocationUtilizationInput{FleetId: fleet, Location: new("eu")},
		&gamelift.UpdateFleetCapacityInput{FleetId: fleet, MaxSize: one}, &gamelift.DescribeScalingPoliciesInput{FleetId: fleet}, &gamelift.DeleteScalingPolicyInput{FleetId: fleet, Name: own},
		&gamelift.PutScalingPolicyInput{
			FleetId: fleet, Name: own, PolicyType: "TargetBased", MetricName: "PercentAvailableGameSessions", TargetConfiguration: &types.TargetConfiguration{TargetValue: new(10.0)},
		},
		&gamelift.StartFleetActionsInput{FleetId: fleet, Actions: actions}, &gamelift.StopFleetActionsInput{FleetId: fleet, Actions: actions},
		&gamelift.RegisterComputeInput{FleetId: anywhere, ComputeName: own, IpAddress: new("127.0.0.1")}, &gamelift.ListComputeInput{FleetId: anywhere},
		&gamelift.DescribeComputeInput{FleetId: anywhere, ComputeName: name}, &gamelift.GetComputeAuthTokenInput{FleetId: anywhere, ComputeName: name},
		&gamelift.DeregisterComputeInput{FleetId: anywhere, ComputeName: name}, &gamelift.DeleteLocationInput{LocationName: location},
		&gamelift.CreateFleetInput{Name: own, ComputeType: types.ComputeTypeAnywhere, Locations: []types.LocationConfiguration{{Location: location}}},
	}
	for _, id := range []*string{session, new("arn:aws:gamelift:us-east-1::gamesession/" + *fleet + "/ours")} {
		a.do(&gamelift.DescribeGameSessionsInput{GameSessionId: id})
		inputs = append(inputs, &gamelift.DescribeGameSessionsInput{GameSessionId: id}, &gamelift.DescribeGameSessionDetailsInput{GameSessionId: id},
			&gamelift.UpdateGameSessionInput{GameSessionId: id, Name: own}, &gamelift.TerminateGameSessionInput{GameSessionId: id, TerminationMode: "FORCE_TERMINATE"},
			&gamelift.GetGameSessionLogUrlInput{GameSessionId: id}, &gamelift.DescribePlayerSessionsInput{GameSessionId: id},
			&gamelift.CreatePlayerSessionInput{GameSessionId: id, PlayerId: own}, &gamelift.CreatePlayerSessionsInput{GameSessionId: id, PlayerIds: []string{"bob"}},
			&gamelift.StartMatchBackfillInput{ConfigurationName: own, GameSessionArn: id, Players: players})
	}
	// Each of these is tried by its name and by its native id.
	for _, id := range []*string{name, placement} {
		inputs = append(inputs, &gamelift.DescribeGameSessionPlacementInput{PlacementId: id}, &gamelift.StopGameSessionPlacementInput{PlacementId: id})
	}
	for _, id := range []*string{name, ticket} {
		inputs = append(inputs, &gamelift.StopMatchmakingInput{TicketId: id}, &gamelift.AcceptMatchInput{TicketId: id, PlayerIds: []string{"alice"}, AcceptanceType: "REJECT"})
		stranger.gives(&gamelift.DescribeMatchmakingInput{TicketIds: []string{*id}}, `{"TicketList": []}`)
	}
	for _, id := range []*string{name, &a.native("queue", name).Id} {
		inputs = append(inputs, &gamelift.UpdateGameSessionQueueInput{Name: id}, &gamelift.DeleteGameSessionQueueInput{Name: id},
			&gamelift.StartGameSessionPlacementInput{GameSessionQueueName: id, PlacementId: name, MaximumPlayerSessionCount: one},
			&gamelift.UpdateMatchmakingConfigurationInput{Name: own, GameSessionQueueArns: []string{*awsARN("gamesessionqueue", id)}})
		stranger.gives(&gamelift.DescribeGameSessionQueuesInput{Names: []string{*id}}, `{"GameSessionQueues": []}`)
	}
	for _, id := range []*string{name, &a.native("matchmaker", name).Id} {
		inputs = append(inputs, &gamelift.UpdateMatchmakingConfigurationInput{Name: id}, &gamelift.DeleteMatchmakingConfigurationInput{Name: id},
			&gamelift.StartMatchmakingInput{ConfigurationName: id, TicketId: name, Players: players})
		stranger.gives(&gamelift.DescribeMatchmakingConfigurationsInput{Names: []string{*id}}, `{"Configurations": []}`)
	}
	for _, id := range []*string{name, &a.native("rule-set", name).Id} {
		inputs = append(inputs, &gamelift.DescribeMatchmakingRuleSetsInput{Names: []string{*id}}, &gamelift.DeleteMatchmakingRuleSetInput{Name: id},
			&gamelift.UpdateMatchmakingConfigurationInput{Name: own, RuleSetName: id})
	}
	for resource, id := range map[string]*string{"fleet": fleet, "alias": alias, "location": location, "gamesessionqueue": name, "matchmakingconfiguration": name, "matchmakingruleset": name} {
		arn := awsARN(resource, id)
		inputs = append(inputs, &gamelift.ListTagsForResourceInput{ResourceARN: arn},
			&gamelift.TagResourceInput{ResourceARN: arn, Tags: []types.Tag{{Key: own, Value: own}}}, &gamelift.UntagResourceInput{ResourceARN: arn, TagKeys: []string{"x"}})
	}
	for _, input := range inputs {
		stranger.notFound(input)
	}
	stranger.invalid(&gamelift.CreateAliasInput{Name: own, RoutingStrategy: &types.RoutingStrategy{Type: "SIMPLE", FleetId: fleet}}, "no fleet is called")
	for _, arn := range []*string{awsARN("fleet", fleet), awsARN("alias", alias)} {
		stranger.invalid(&gamelift.UpdateGameSessionQueueInput{Name: own, Destinations: []types.GameSessionQueueDestination{{DestinationArn: arn}}}, "no fleet or alias is called")
	}
	for input, pattern := range map[any]string{
		&gamelift.ListFleetsInput{}:                                         `{"FleetIds": []}`,
		&gamelift.ListAliasesInput{}:                                        `{"Aliases": []}`,
		&gamelift.ListLocationsInput{}:                                      `{"Locations": [{"LocationName": "eu"}]}`,
		&gamelift.DescribeGameSessionQueuesInput{}:                          `{"GameSessionQueues": [{"Name": "theirs"}]}`,
		&gamelift.DescribeMatchmakingConfigurationsInput{}:                  `{"Configurations": [{"Name": "theirs"}]}`,
		&gamelift.DescribeMatchmakingRuleSetsInput{}:                        `{"RuleSets": [{"RuleSetName": "theirs"}]}`,
		&gamelift.DescribePlayerSessionsInput{PlayerId: new("alice")}:       `{"PlayerSessions": []}`,
		&gamelift.DescribeFleetAttributesInput{FleetIds: []string{*fleet}}:  `{"FleetAttributes": []}`,
		&gamelift.DescribeFleetCapacityInput{FleetIds: []string{*fleet}}:    `{"FleetCapacity": []}`,
		&gamelift.DescribeFleetUtilizationInput{FleetIds: []string{*fleet}}: `{"FleetUtilization": []}`,
	} {
		stranger.gives(input, pattern)
	}
	a.shows(resources(), "%s", before)
	a.equal("the session and the ticket", []string{a.session(*session).State, a.ticket(*ticket).State}, "[active searching]")
}

func awsText(length int) *string { return new(strings.Repeat("x", length)) }

func awsNames(count int) (names []string) {
	for i := range count {
		names = append(names, "n"+strconv.Itoa(i))
	}
	return names
}

func TestAWSsLimitsHoldAndNoFieldIsIgnored(t *testing.T) {
	awsInEachProtocol(t, func(a awsRig) {
		fleet, name, one, sns := a.managedFleet(arena{}), new("duel"), new(int32(1)), new("arn:aws:sns:us-east-1:000000000000:events")
		queue := a.queueFor(*name, fleet)
		a.do(a.duel(*name, queue))
		var pairs []string
		for _, key := range awsNames(16) {
			pairs = append(pairs, key+*awsText(32 - len(key)), *awsText(96))
		}
		largest := gamelift.CreateGameSessionInput{
			FleetId: fleet, MaximumPlayerSessionCount: new(int32(200)), Name: awsText(1024), CreatorId: awsText(1024), GameSessionData: awsText(262144),
			GameProperties: awsProperties(pairs...), IdempotencyToken: awsText(48),
		}
		session := a.do(&largest).(*gamelift.CreateGameSessionOutput).GameSession.GameSessionId
		awaitState(a.rig, a.session, *session, "active")
		a.gameSees(session, `{"Seats": 200, "Name": %s, "Data": %s}`, largest.Name, largest.GameSessionData)
		a.do(&gamelift.CreatePlayerSessionInput{GameSessionId: session, PlayerId: awsText(1024), PlayerData: awsText(2048)})
		a.do(&gamelift.CreatePlayerSessionsInput{GameSessionId: session, PlayerIds: awsNames(25)})
		before := must(a.Client.ListResources(a.ctx, &berthv1.ListResourcesRequest{}))

		type (
			create    = gamelift.CreateGameSessionInput
			configure = gamelift.UpdateMatchmakingConfigurationInput
			build     = gamelift.CreateFleetInput
		)
		runtime := func(r types.RuntimeConfiguration) any {
			return &gamelift.UpdateRuntimeConfigurationInput{FleetId: fleet, RuntimeConfiguration: &r}
		}
		ticket := func(players ...types.Player) any {
			return &gamelift.StartMatchmakingInput{ConfigurationName: name, Players: players}
		}
		process, eu := types.ServerProcess{LaunchPath: new("/none"), ConcurrentExecutions: one}, []types.LocationConfiguration{{Location: new("eu")}}
		for _, c := range []struct {
			says  string
			input any
		}{
			{"MaximumPlayerSessionCount is required", &create{FleetId: fleet}},
			{"MaximumPlayerSessionCount must be 1 to 200", &create{FleetId: fleet, MaximumPlayerSessionCount: new(int32(201))}},
			{"Name must have 1 to 1024", &create{FleetId: fleet, MaximumPlayerSessionCount: one, Name: awsText(1025)}},
			{"GameSessionData must have 1 to 262144", &create{FleetId: fleet, MaximumPlayerSessionCount: one, GameSessionData: awsText(262145)}},
			{"more than 1048576 bytes", &create{FleetId: fleet, MaximumPlayerSessionCount: one, GameSessionData: awsText(1 << 20)}},
			{"IdempotencyToken must have 1 to 48", &create{FleetId: fleet, MaximumPlayerSessionCount: one, IdempotencyToken: awsText(49)}},
			{"IdempotencyToken must match", &create{FleetId: fleet, MaximumPlayerSessionCount: one, IdempotencyToken: new("a/b")}},
			{"GameProperties must have at most 16", &create{FleetId: fleet, MaximumPlayerSessionCount: one, GameProperties: awsProperties(append(pairs, "k", "v")...)}},
			{"Key must have 1 to 32", &create{FleetId: fleet, MaximumPlayerSessionCount: one, GameProperties: awsProperties(*awsText(33), "v")}},
			{"Value must have at most 96", &create{FleetId: fleet, MaximumPlayerSessionCount: one, GameProperties: awsProperties("k", *awsText(97))}},
			{`the key "k" twice`, &create{FleetId: fleet, MaximumPlayerSessionCount: one, GameProperties: awsProperties("k", "1", "k", "2")}},
			{"the limit is 16", &gamelift.UpdateGameSessionInput{GameSessionId: session, GameProperties: awsProperties("k", "v")}},
			{"while 26 are taken", &gamelift.UpdateGameSessionInput{GameSessionId: session, MaximumPlayerSessionCount: one}},
			{"TerminationMode must be one of", &gamelift.TerminateGameSessionInput{GameSessionId: session, TerminationMode: "SOON"}},
			{"PlayerIds must have 1 to 25", &gamelift.CreatePlayerSessionsInput{GameSessionId: session, PlayerIds: awsNames(26)}},
			{"PlayerData must have 1 to 2048", &gamelift.CreatePlayerSessionInput{GameSessionId: session, PlayerId: name, PlayerData: awsText(2049)}},
			{"FilterExpression must have 1 to 1024", &gamelift.SearchGameSessionsInput{FleetId: fleet, FilterExpression: awsText(1025)}},
			{"Limit must be at least 1", &gamelift.ListFleetsInput{Limit: new(int32(0))}},
			{"Limit must be 1 to 10", &gamelift.DescribeMatchmakingRuleSetsInput{Limit: new(int32(11))}},
			{"Limit must be 1 to 200", &gamelift.ListLocationsInput{Limit: new(int32(201))}},
			{"TicketIds must have 1 to 10", &gamelift.DescribeMatchmakingInput{TicketIds: awsNames(11)}},
			{"Players must have 1 to 10", ticket(slices.Repeat([]types.Player{awsPlayer("a", 1)}, 11)...)},
			{"exactly one of S, N, SL and SDM", ticket(types.Player{PlayerId: name, PlayerAttributes: map[string]types.AttributeValue{"skill": {N: new(1.0), S: name}}})},
			{"skill", ticket(types.Player{PlayerId: name})},
			{"RuleSetBody must have 1 to 65535", &gamelift.ValidateMatchmakingRuleSetInput{RuleSetBody: awsText(65536)}},
			{"RequestTimeoutSeconds must be 1 to 43200", &configure{Name: name, RequestTimeoutSeconds: new(int32(43201))}},
			{"needs AcceptanceTimeoutSeconds", &configure{Name: name, AcceptanceRequired: new(true)}},
			{"TimeoutInSeconds must be 10 to 600", &gamelift.UpdateGameSessionQueueInput{Name: name, TimeoutInSeconds: new(int32(601))}},
			{"LocationName must match", &gamelift.CreateLocationInput{LocationName: new("eu-west-1")}},
			{"Key must have 1 to 128", &gamelift.TagResourceInput{ResourceARN: queue, Tags: []types.Tag{{Key: awsText(129), Value: name}}}},

			{"give an http or https URL", &gamelift.CreateGameSessionQueueInput{Name: new("new"), NotificationTarget: sns}},
			{"give an http or https URL", &gamelift.UpdateGameSessionQueueInput{Name: name, NotificationTarget: sns}},
			{"give an http or https URL", &configure{Name: name, NotificationTarget: sns}},
			{"must be an http or https URL", &configure{Name: name, NotificationTarget: new("events")}},
			{"give that queue all the destinations", &configure{Name: name, GameSessionQueueArns: []string{*queue, *queue}}},
			{"standalone", &configure{Name: name, FlexMatchMode: types.FlexMatchModeStandalone, AdditionalPlayerCount: one}},
			{"only StartMatchBackfill names it", ticket(types.Player{PlayerId: name, Team: new("red")})},
			{"ServerProcesses are required", &build{Name: name, BuildId: new("build-1")}},
			{"berth push", &build{Name: name, Locations: eu}},
			{"your own firewall", &build{Name: name, ComputeType: "ANYWHERE", Locations: eu, EC2InboundPermissions: []types.IpPermission{{}}}},
			{"the machines are your own", &build{Name: name, ComputeType: "ANYWHERE", Locations: eu, FleetType: types.FleetTypeSpot}},
			{"give RegisterCompute a CertificatePath", &build{Name: name, ComputeType: "ANYWHERE", Locations: eu, CertificateConfiguration: &types.CertificateConfiguration{CertificateType: "GENERATED"}}},
			{"start them yourself", &build{Name: name, ComputeType: "ANYWHERE", Locations: eu, RuntimeConfiguration: &types.RuntimeConfiguration{ServerProcesses: []types.ServerProcess{process}}}},
			{"berth get usage", &gamelift.UpdateFleetAttributesInput{FleetId: fleet, MetricGroups: []string{"default"}}},
			{"playerQuota", &gamelift.UpdateFleetAttributesInput{FleetId: fleet, ResourceCreationLimitPolicy: &types.ResourceCreationLimitPolicy{NewGameSessionsPerCreator: one}}},
			{"no fleet has a script", &gamelift.ListFleetsInput{ScriptId: new("script-1")}},
			{"{{port.NAME}}", runtime(types.RuntimeConfiguration{ServerProcesses: []types.ServerProcess{process, process}})},
			{"--max-servers", runtime(types.RuntimeConfiguration{MaxConcurrentGameSessionActivations: one})},
			{"MinSize of 0", &gamelift.UpdateFleetCapacityInput{FleetId: fleet, ManagedCapacityConfiguration: &types.ManagedCapacityConfiguration{ZeroCapacityStrategy: "SCALE_TO_AND_FROM_ZERO"}}},
			{"put a TargetBased policy", &gamelift.PutScalingPolicyInput{FleetId: fleet, Name: name, MetricName: "IdleInstances", Threshold: new(1.0), ScalingAdjustment: one}},
			{"berth agent", &gamelift.RegisterComputeInput{FleetId: fleet, ComputeName: name, IpAddress: new("127.0.0.1")}},
		} {
			a.invalid(c.input, c.says)
		}
		a.shows(must(a.Client.ListResources(a.ctx, &berthv1.ListResourcesRequest{})), "%s", before)
		a.equal("placements and tickets", []int{len(a.placements()), len(a.tickets(nil))}, []int{1, 0})
	})
}
