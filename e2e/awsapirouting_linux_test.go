package e2e

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"

	"github.com/berth/berth/internal/core/record"
)

func awsAliases(a awsRig) {
	fleet := a.managedFleet(arena{fleet: "---\n{kind: Alias, name: declared, fleet: arena}"})
	id := a.aliasFor("Live EU", awsARN("fleet", fleet))
	arn := awsARN("alias", id)
	a.gives(&gamelift.DescribeAliasInput{AliasId: arn}, `{"Alias": {"AliasId": %s, "AliasArn": %s, "Name": "Live EU", "CreationTime": "*", "LastUpdatedTime": "*",
		"RoutingStrategy": {"Type": "SIMPLE", "FleetId": %s, "Message": null}}}`, id, arn, fleet)
	for _, alias := range []*string{id, &a.native("alias", new("declared")).Id} {
		a.gives(&gamelift.ResolveAliasInput{AliasId: alias}, `{"FleetId": %s, "FleetArn": %s}`, fleet, awsARN("fleet", fleet))
	}
	create := &gamelift.CreateGameSessionInput{AliasId: id, MaximumPlayerSessionCount: new(int32(2))}
	a.gives(create, `{"GameSession": {"FleetId": %s}}`, fleet)

	// Names need not be unique, and one that is a fleet's id does not stand in for that fleet.
	twin := a.aliasFor("Live EU", fleet)
	a.aliasFor(*fleet, fleet)
	a.gives(&gamelift.DescribeGameSessionQueuesInput{Names: []string{*a.queueFor("all", fleet)}},
		`{"GameSessionQueues": [{"Destinations": [{"DestinationArn": %s}]}]}`, awsARN("fleet", fleet))
	a.pages(&gamelift.ListAliasesInput{}, "Aliases", 4)
	a.gives(&gamelift.ListAliasesInput{Name: new("Live EU")}, `{"Aliases": [{"AliasId": %s}, {"AliasId": %s}]}`, id, twin)

	a.gives(&gamelift.UpdateAliasInput{
		AliasId: id, Description: new("retired"), RoutingStrategy: &types.RoutingStrategy{Type: types.RoutingStrategyTypeTerminal, Message: new("Please update.")},
	}, `{"Alias": {"Name": "Live EU", "Description": "retired", "RoutingStrategy": {"Type": "TERMINAL", "FleetId": null, "Message": "Please update."}}}`)
	a.shows(a.native("alias", id), `{"title": "Live EU", "description": "retired", "spec": {"message": "Please update."}}`)
	a.gives(&gamelift.ListAliasesInput{RoutingStrategyType: types.RoutingStrategyTypeTerminal}, `{"Aliases": [{"AliasId": %s}]}`, id)
	for _, input := range []any{create, &gamelift.ResolveAliasInput{AliasId: id}, &gamelift.SearchGameSessionsInput{AliasId: id}, &gamelift.DescribeGameSessionsInput{AliasId: id}} {
		a.equal("the message", awsRefused[*types.TerminalRoutingStrategyException](a, input), "Please update.")
	}

	a.do(&gamelift.DeleteAliasInput{AliasId: arn})
	a.notFound(&gamelift.DescribeAliasInput{AliasId: id})
	a.notFound(&gamelift.DeleteAliasInput{AliasId: id})
	a.invalid(&gamelift.DescribeAliasInput{AliasId: fleet}, "is not the id or ARN of any alias")
}

func awsQueues(a awsRig) {
	a.do(&gamelift.CreateLocationInput{LocationName: new("custom-Desk")})
	fleet, empty := a.managedFleet(arena{}), a.anywhereFleet("empty", "custom-Desk")
	name, destinations := new("main"), []types.GameSessionQueueDestination{{DestinationArn: awsARN("fleet", empty)}, {DestinationArn: awsARN("alias", a.aliasFor("live", fleet))}}
	create := &gamelift.CreateGameSessionQueueInput{
		Name: name, TimeoutInSeconds: new(int32(300)), Destinations: destinations, CustomEventData: new("mine"),
		PlayerLatencyPolicies: []types.PlayerLatencyPolicy{
			{MaximumIndividualPlayerLatencyMilliseconds: new(int32(50)), PolicyDurationSeconds: new(int32(200))}, {MaximumIndividualPlayerLatencyMilliseconds: new(int32(150))},
		},
		FilterConfiguration:   &types.FilterConfiguration{AllowedLocations: []string{"custom-Desk", "eu"}},
		PriorityConfiguration: &types.PriorityConfiguration{PriorityOrder: []types.PriorityType{"LOCATION", "COST"}, LocationOrder: []string{"custom-Desk", "eu"}},
	}
	queue := a.do(create).(*gamelift.CreateGameSessionQueueOutput).GameSessionQueue
	a.shows(queue, `{"Name": "main", "GameSessionQueueArn": %s, "TimeoutInSeconds": 300, "CustomEventData": "mine", "NotificationTarget": null,
		"Destinations": %s, "PlayerLatencyPolicies": %s, "FilterConfiguration": %s, "PriorityConfiguration": %s}`,
		awsARN("gamesessionqueue", name), destinations, create.PlayerLatencyPolicies, create.FilterConfiguration, create.PriorityConfiguration)
	a.invalid(create, "queue main exists")
	a.queueFor("second", fleet)
	a.Apply("{kind: Queue, name: declared, destinations: [arena]}")
	a.gives(&gamelift.DescribeGameSessionQueuesInput{Names: []string{*queue.GameSessionQueueArn, "main", "none"}}, `{"GameSessionQueues": [%s]}`, queue)
	a.pages(&gamelift.DescribeGameSessionQueuesInput{}, "GameSessionQueues", 3)

	start := func(id string, millis float32) *gamelift.StartGameSessionPlacementInput {
		return &gamelift.StartGameSessionPlacementInput{
			PlacementId: &id, GameSessionQueueName: queue.GameSessionQueueArn, MaximumPlayerSessionCount: new(int32(4)), GameSessionName: new("placed"),
			GameSessionData: new("data"), GameProperties: awsProperties("map", "dm1"), DesiredPlayerSessions: []types.DesiredPlayerSession{{PlayerId: new("alice"), PlayerData: new("red")}},
			PlayerLatencies: []types.PlayerLatency{
				{PlayerId: new("alice"), RegionIdentifier: new("eu"), LatencyInMilliseconds: &millis},
				{PlayerId: new("alice"), RegionIdentifier: new("custom-Desk"), LatencyInMilliseconds: new(float32(1))},
			},
		}
	}
	far, elsewhere, near := start("far", 100), start("elsewhere", 20), start("near", 20.5)
	elsewhere.PriorityConfigurationOverride = &types.PriorityConfigurationOverride{LocationOrder: []string{"custom-Desk"}, PlacementFallbackStrategy: types.PlacementFallbackStrategyNone}
	for _, in := range []*gamelift.StartGameSessionPlacementInput{far, elsewhere, near} {
		a.gives(in, `{"GameSessionPlacement": {"PlacementId": %s, "Status": "PENDING", "GameSessionQueueName": "main", "GameSessionId": null, "StartTime": "*", "EndTime": null,
			"PlayerLatencies": %s, "PriorityConfigurationOverride": %s}}`, in.PlacementId, in.PlayerLatencies, in.PriorityConfigurationOverride)
	}
	describe := &gamelift.DescribeGameSessionPlacementInput{PlacementId: near.PlacementId}
	a.soonGives(describe, `{"GameSessionPlacement": {"Status": "FULFILLED", "GameSessionRegion": "eu", "EndTime": "*", "PlacedPlayerSessions": [{"PlayerId": "alice"}]}}`)
	placed := a.do(describe).(*gamelift.DescribeGameSessionPlacementOutput).GameSessionPlacement
	native := a.session(*placed.GameSessionArn)
	a.shows(placed, `{"GameSessionId": %s, "IpAddress": %s, "Port": %s}`, native.Id, native.Host, native.Ports["game"])
	a.gives(&gamelift.DescribeGameSessionPlacementInput{PlacementId: &native.Placement}, `{"GameSessionPlacement": %s}`, placed)
	a.gameSees(placed.GameSessionId, `{"Name": "placed", "Seats": 4, "Data": "data", "Properties": {"map": "dm1"}}`)
	a.game(placed.GameSessionId).do("join " + *placed.PlacedPlayerSessions[0].PlayerSessionId)
	a.invalid(&gamelift.StopGameSessionPlacementInput{PlacementId: near.PlacementId}, "already fulfilled")

	// The two that came first have not been given a server.
	a.runs(0, 1)
	a.gives(&gamelift.StopGameSessionPlacementInput{PlacementId: far.PlacementId}, `{"GameSessionPlacement": {"Status": "CANCELLED", "EndTime": "*"}}`)
	a.gives(&gamelift.UpdateGameSessionQueueInput{Name: name, PlayerLatencyPolicies: []types.PlayerLatencyPolicy{}, CustomEventData: new(""), Destinations: destinations[1:]},
		`{"GameSessionQueue": {"TimeoutInSeconds": 300, "PlayerLatencyPolicies": [], "CustomEventData": null, "Destinations": %s}}`, destinations[1:])
	a.do(start("far-again", 100))
	a.soonGives(&gamelift.DescribeGameSessionPlacementInput{PlacementId: new("far-again")}, `{"GameSessionPlacement": {"Status": "FULFILLED"}}`)

	a.do(&gamelift.DeleteGameSessionQueueInput{Name: queue.GameSessionQueueArn})
	a.gives(&gamelift.DescribeGameSessionPlacementInput{PlacementId: elsewhere.PlacementId}, `{"GameSessionPlacement": {"Status": "CANCELLED"}}`)
	a.notFound(start("late", 20))
	a.notFound(&gamelift.DescribeGameSessionPlacementInput{PlacementId: new("late")})
}

func awsTags(a awsRig) {
	name, tags := new("custom-Tagged"), []types.Tag{{Key: new("empty"), Value: new("")}, {Key: new("team"), Value: new("core")}}
	location := a.do(&gamelift.CreateLocationInput{LocationName: name, Tags: tags}).(*gamelift.CreateLocationOutput).Location
	fleet := a.do(&gamelift.CreateFleetInput{
		Name: name, ComputeType: types.ComputeTypeAnywhere, Locations: []types.LocationConfiguration{{Location: name}}, Tags: tags,
	}).(*gamelift.CreateFleetOutput).FleetAttributes
	rules := a.do(&gamelift.CreateMatchmakingRuleSetInput{Name: name, RuleSetBody: new(teamsOf(1, 1, "")), Tags: tags}).(*gamelift.CreateMatchmakingRuleSetOutput).RuleSet
	for kind, arn := range map[record.Kind]*string{
		record.Location: location.LocationArn, record.Fleet: fleet.FleetArn, record.RuleSet: rules.RuleSetArn,
		record.Queue: a.do(&gamelift.CreateGameSessionQueueInput{Name: name, Tags: tags}).(*gamelift.CreateGameSessionQueueOutput).GameSessionQueue.GameSessionQueueArn,
		record.Alias: a.do(&gamelift.CreateAliasInput{
			Name: name, RoutingStrategy: &types.RoutingStrategy{Type: types.RoutingStrategyTypeSimple, FleetId: fleet.FleetId}, Tags: tags,
		}).(*gamelift.CreateAliasOutput).Alias.AliasArn,
		record.Matchmaker: a.do(&gamelift.CreateMatchmakingConfigurationInput{
			Name: name, RuleSetName: name, FlexMatchMode: types.FlexMatchModeStandalone, RequestTimeoutSeconds: new(int32(60)), AcceptanceRequired: new(false), Tags: tags,
		}).(*gamelift.CreateMatchmakingConfigurationOutput).Configuration.ConfigurationArn,
	} {
		list := &gamelift.ListTagsForResourceInput{ResourceARN: arn}
		a.gives(list, `{"Tags": %s}`, tags)
		a.do(&gamelift.TagResourceInput{ResourceARN: arn, Tags: []types.Tag{{Key: new("team"), Value: new("ops")}, {Key: new("kind"), Value: new(string(kind))}}})
		a.do(&gamelift.UntagResourceInput{ResourceARN: arn, TagKeys: []string{"empty", "never"}})
		a.gives(list, `{"Tags": [{"Key": "kind", "Value": %s}, {"Key": "team", "Value": "ops"}]}`, kind)
		_, id, _ := strings.Cut(*arn, "/")
		a.equal("the native tags", a.native(string(kind), &id).Tags, map[string]string{"kind": string(kind), "team": "ops"})
		a.notFound(&gamelift.ListTagsForResourceInput{ResourceARN: new(*arn + "x")})
	}

	// A script that lists resources and then their tags also meets these, which can have none.
	a.matchmaker(teamsOf(1, 1, ""), "standalone: true")
	for arn, way := range map[*string]string{awsARN("matchmakingruleset", new("duel")): "CreateMatchmakingRuleSet", awsARN("location", new("eu")): "CreateLocation"} {
		a.gives(&gamelift.ListTagsForResourceInput{ResourceARN: arn}, `{"Tags": []}`)
		a.invalid(&gamelift.TagResourceInput{ResourceARN: arn, Tags: tags}, way)
	}
	a.invalid(&gamelift.ListTagsForResourceInput{ResourceARN: fleet.FleetId}, "must be the ARN")
}
