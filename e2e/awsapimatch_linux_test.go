package e2e

import (
	"net/http"
	"net/http/httptest"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"
)

func awsConfigurations(a awsRig) {
	queue := a.queueFor("all", a.managedFleet(arena{}))
	body := teamsOf(2, 2, "")
	a.gives(&gamelift.ValidateMatchmakingRuleSetInput{RuleSetBody: &body}, `{"Valid": true}`)
	a.invalid(&gamelift.ValidateMatchmakingRuleSetInput{RuleSetBody: new(teamsOf(3, 2, ""))}, "minPlayers")
	a.invalid(&gamelift.CreateMatchmakingRuleSetInput{Name: new("broken"), RuleSetBody: new(teamsOf(3, 2, ""))}, "minPlayers")
	rules := a.do(&gamelift.CreateMatchmakingRuleSetInput{Name: new("two.v1"), RuleSetBody: &body}).(*gamelift.CreateMatchmakingRuleSetOutput).RuleSet
	a.shows(rules, `{"RuleSetName": "two.v1", "RuleSetArn": %s, "RuleSetBody": %s, "CreationTime": "*"}`, awsARN("matchmakingruleset", rules.RuleSetName), body)
	a.invalid(&gamelift.CreateMatchmakingRuleSetInput{Name: rules.RuleSetName, RuleSetBody: &body}, "exists")

	create, receiver := a.duel("ranked", queue), httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	create.Description, create.GameSessionData, create.CustomEventData, create.GameProperties = new("Ranked"), new("data"), new("mine"), awsProperties("map", "dm1")
	create.AcceptanceRequired, create.AcceptanceTimeoutSeconds, create.AdditionalPlayerCount = new(true), new(int32(20)), new(int32(2))
	create.BackfillMode, create.NotificationTarget = types.BackfillModeAutomatic, &receiver.URL
	made := a.do(create).(*gamelift.CreateMatchmakingConfigurationOutput).Configuration
	a.shows(made, `{"Name": "ranked", "ConfigurationArn": %s, "Description": "Ranked", "GameSessionQueueArns": [%s], "RuleSetName": "ranked", "RuleSetArn": %s,
		"RequestTimeoutSeconds": 600, "AcceptanceRequired": true, "AcceptanceTimeoutSeconds": 20, "AdditionalPlayerCount": 2, "BackfillMode": "AUTOMATIC",
		"FlexMatchMode": "WITH_QUEUE", "GameProperties": %s, "GameSessionData": "data", "CustomEventData": "mine", "NotificationTarget": %s, "CreationTime": "*"}`,
		awsARN("matchmakingconfiguration", create.Name), queue, awsARN("matchmakingruleset", create.Name), create.GameProperties, create.NotificationTarget)
	a.shows(a.native("matchmaker", create.Name), `{"description": "Ranked", "spec": {"queue": "all", "acceptTimeout": "20s", "extraSeats": 2, "backfill": true}}`)
	a.invalid(create, "exists")
	a.gives(&gamelift.UpdateMatchmakingConfigurationInput{Name: made.ConfigurationArn}, `{"Configuration": %s}`, made)
	a.gives(&gamelift.UpdateMatchmakingConfigurationInput{
		Name: made.Name, RuleSetName: rules.RuleSetArn, AcceptanceRequired: new(false), AdditionalPlayerCount: new(int32(0)), NotificationTarget: new(""),
	}, `{"Configuration": {"RuleSetName": "two.v1", "AcceptanceRequired": false, "AdditionalPlayerCount": 0, "NotificationTarget": null, "CustomEventData": "mine"}}`)
	a.shows(a.native("matchmaker", made.Name), `{"spec": {"rules": %s}}`, body)

	a.matchmaker(teamsOf(1, 1, ""), "fleet: arena")
	a.do(&gamelift.CreateMatchmakingConfigurationInput{
		Name: new("alone"), RuleSetName: rules.RuleSetName, FlexMatchMode: types.FlexMatchModeStandalone, RequestTimeoutSeconds: new(int32(60)), AcceptanceRequired: new(false),
	})
	a.pages(&gamelift.DescribeMatchmakingConfigurationsInput{}, "Configurations", 3)
	a.pages(&gamelift.DescribeMatchmakingRuleSetsInput{}, "RuleSets", 3)
	a.gives(&gamelift.DescribeMatchmakingConfigurationsInput{RuleSetName: rules.RuleSetArn}, `{"Configurations": [{"Name": "ranked"}, {"Name": "alone", "FlexMatchMode": "STANDALONE"}]}`)
	a.gives(&gamelift.DescribeMatchmakingConfigurationsInput{Names: []string{"duel", "none"}}, `{"Configurations": [{"RuleSetName": "duel", "GameSessionQueueArns": []}]}`)
	a.gives(&gamelift.DescribeMatchmakingRuleSetsInput{Names: []string{"duel"}}, `{"RuleSets": [{"RuleSetBody": %s}]}`, teamsOf(1, 1, ""))
	a.invalid(&gamelift.UpdateMatchmakingConfigurationInput{Name: made.Name, RuleSetName: new("duel")}, "part of the manifest of matchmaker duel")

	// Scripts change one field by sending back all that they have read.
	for _, c := range a.do(&gamelift.DescribeMatchmakingConfigurationsInput{}).(*gamelift.DescribeMatchmakingConfigurationsOutput).Configurations {
		a.gives(&gamelift.UpdateMatchmakingConfigurationInput{
			Name: c.Name, Description: c.Description, GameSessionQueueArns: c.GameSessionQueueArns, RuleSetName: c.RuleSetName, RequestTimeoutSeconds: c.RequestTimeoutSeconds,
			AcceptanceRequired: c.AcceptanceRequired, AcceptanceTimeoutSeconds: c.AcceptanceTimeoutSeconds, AdditionalPlayerCount: c.AdditionalPlayerCount,
			BackfillMode: c.BackfillMode, FlexMatchMode: c.FlexMatchMode, GameProperties: c.GameProperties, GameSessionData: c.GameSessionData,
			CustomEventData: c.CustomEventData, NotificationTarget: c.NotificationTarget,
		}, `{"Configuration": %s}`, c)
	}

	a.invalid(&gamelift.DeleteMatchmakingRuleSetInput{Name: rules.RuleSetName}, "is used by matchmaker")
	a.invalid(&gamelift.DeleteGameSessionQueueInput{Name: queue}, "is used by matchmaker ranked")
	a.do(&gamelift.DeleteMatchmakingConfigurationInput{Name: made.ConfigurationArn})
	a.do(&gamelift.DeleteMatchmakingConfigurationInput{Name: new("alone")})
	a.do(&gamelift.DeleteMatchmakingRuleSetInput{Name: rules.RuleSetArn})
	a.equal("what is left", a.names("get", "matchmakers"), "[duel]")
	a.notFound(&gamelift.DescribeMatchmakingRuleSetsInput{Names: []string{*rules.RuleSetName}})
}

func awsTickets(a awsRig) {
	a.do(&gamelift.CreateLocationInput{LocationName: new("custom-Desk")})
	create := a.duel("duel", a.queueFor("all", a.managedFleet(arena{})))
	create.AcceptanceRequired, create.AcceptanceTimeoutSeconds, create.GameProperties = new(true), new(int32(600)), awsProperties("map", "dm1")
	arn := a.do(create).(*gamelift.CreateMatchmakingConfigurationOutput).Configuration.ConfigurationArn
	// Each ticket has its player's name.
	start := func(player string) {
		a.do(&gamelift.StartMatchmakingInput{TicketId: &player, ConfigurationName: arn, Players: []types.Player{awsPlayer(player, 1500)}})
	}
	describe := func(ids ...string) *gamelift.DescribeMatchmakingInput {
		return &gamelift.DescribeMatchmakingInput{TicketIds: ids}
	}
	answer := func(player string, answer types.AcceptanceType) {
		a.soonGives(describe(player), `{"TicketList": [{"Status": "REQUIRES_ACCEPTANCE"}]}`)
		a.do(&gamelift.AcceptMatchInput{TicketId: &player, PlayerIds: []string{player}, AcceptanceType: answer})
	}

	expert := awsPlayer("expert", 9000)
	expert.PlayerAttributes["mode"], expert.LatencyInMs = types.AttributeValue{S: new("dm")}, map[string]int32{"eu": 20, "custom-Desk": 1}
	lonely := a.do(&gamelift.StartMatchmakingInput{ConfigurationName: create.Name, Players: []types.Player{expert}}).(*gamelift.StartMatchmakingOutput).MatchmakingTicket
	a.shows(lonely, `{"Status": "QUEUED", "ConfigurationName": "duel", "ConfigurationArn": %s, "Players": [%s], "StartTime": "*", "GameSessionConnectionInfo": null}`, arn, expert)
	a.stillWaits(*lonely.TicketId)
	a.invalid(&gamelift.AcceptMatchInput{TicketId: lonely.TicketId, PlayerIds: []string{"expert"}, AcceptanceType: types.AcceptanceTypeAccept})
	a.invalid(&gamelift.DeleteMatchmakingConfigurationInput{Name: arn}, "has active tickets")
	a.do(&gamelift.StopMatchmakingInput{TicketId: lonely.TicketId})
	a.gives(describe("none", *lonely.TicketId), `{"TicketList": [{"Status": "CANCELLED", "StatusReason": "Cancelled", "EndTime": "*"}]}`)

	start("alice")
	start("shy")
	answer("alice", types.AcceptanceTypeAccept)
	answer("shy", types.AcceptanceTypeReject)
	a.gives(describe("alice", "shy"), `{"TicketList": [{"Status": "SEARCHING"}, {"Status": "CANCELLED"}]}`)
	start("bob")
	answer("alice", types.AcceptanceTypeAccept)
	answer("bob", types.AcceptanceTypeAccept)
	a.soonGives(describe("alice", "bob"), `{"TicketList": [{"Status": "COMPLETED", "Players": [{"Team": "*"}]}, {"Status": "COMPLETED"}]}`)
	tickets := a.do(describe("alice", "bob")).(*gamelift.DescribeMatchmakingOutput).TicketList
	info := tickets[0].GameSessionConnectionInfo
	native, game := a.session(*info.GameSessionArn), a.game(info.GameSessionArn)
	a.shows(info, `{"IpAddress": %s, "Port": %s, "MatchedPlayerSessions": [{"PlayerId": "alice"}]}`, native.Host, native.Ports["game"])
	game.do("join " + *info.MatchedPlayerSessions[0].PlayerSessionId)
	game.awaitLineup("alice", "bob")
	a.gameSees(info.GameSessionArn, `{"Properties": {"map": "dm1"}}`)
	found := a.do(&gamelift.DescribeGameSessionsInput{GameSessionId: info.GameSessionArn}).(*gamelift.DescribeGameSessionsOutput).GameSessions[0]
	a.contains(*found.MatchmakerData, native.Match, *arn, `"playerId":"bob"`)
	a.invalid(&gamelift.StopMatchmakingInput{TicketId: new("alice")}, "already completed")

	a.gives(&gamelift.StartMatchBackfillInput{
		TicketId: new("more.1"), ConfigurationName: create.Name, GameSessionArn: info.GameSessionArn, Players: append(tickets[0].Players, tickets[1].Players...),
	}, `{"MatchmakingTicket": {"TicketId": "more.1", "Status": "QUEUED"}}`)
	start("carol")
	answer("carol", types.AcceptanceTypeAccept)
	a.soonGives(describe("carol", "more.1"), `{"TicketList": [
		{"Status": "COMPLETED", "GameSessionConnectionInfo": {"GameSessionArn": %s, "Port": %s, "MatchedPlayerSessions": [{"PlayerId": "carol"}]}},
		{"Status": "COMPLETED", "GameSessionConnectionInfo": {"GameSessionArn": %[1]s, "Port": %[2]s}}]}`, info.GameSessionArn, info.Port)
	game.awaitLineup("alice", "bob", "carol")
	a.notFound(&gamelift.StopMatchmakingInput{TicketId: new("none")})
	a.do(&gamelift.DeleteMatchmakingConfigurationInput{Name: arn})
}
