package e2e

import (
	"archive/zip"
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"
)

func awsSessions(a awsRig) {
	fleet := a.managedFleet(arena{flags: "-ack-gate=$DIR/ack", fleet: "max: 2\noptions: {map: {pattern: 'dm.'}}"})
	create := &gamelift.CreateGameSessionInput{
		FleetId: awsARN("fleet", fleet), Location: new("eu"), Name: new("Zoë's room"), CreatorId: new("zoë"), MaximumPlayerSessionCount: new(int32(4)),
		GameSessionData: new(`{"x": 1}`), GameProperties: awsProperties("map", "dm1", "empty", ""), IdempotencyToken: new("room-1"),
	}
	created := a.do(create).(*gamelift.CreateGameSessionOutput).GameSession
	id, native := created.GameSessionId, a.session(*created.GameSessionId)
	a.shows(created, `{"GameSessionId": %s, "FleetId": %s, "FleetArn": %s, "Status": "ACTIVATING", "Name": "Zoë's room", "CreatorId": "zoë", "Location": "eu",
		"IpAddress": %s, "Port": %s, "MaximumPlayerSessionCount": 4, "CurrentPlayerSessionCount": 0, "PlayerSessionCreationPolicy": "ACCEPT_ALL",
		"GameProperties": [{"Key": "empty", "Value": ""}, {"Key": "map", "Value": "dm1"}], "GameSessionData": %s, "TerminationTime": null}`,
		native.Id, fleet, create.FleetId, native.Host, native.Ports["game"], create.GameSessionData)
	a.equal("the creation time is the native one", created.CreationTime.Sub(native.CreateTime.AsTime()).Abs().Milliseconds() <= 1, true)
	awsRefused[*types.InvalidGameSessionStatusException](a, &gamelift.CreatePlayerSessionInput{GameSessionId: id, PlayerId: new("early")})

	a.Write("ack", "")
	a.soonGives(&gamelift.DescribeGameSessionsInput{GameSessionId: id}, `{"GameSessions": [{"Status": "ACTIVE"}]}`)
	a.gameSees(id, `{"ID": %s, "Name": "Zoë's room", "Seats": 4, "Data": %s, "Properties": {"map": "dm1", "empty": ""}}`, id, create.GameSessionData)
	asAtAWS := new("arn:aws:gamelift:eu-west-1::gamesession/" + *fleet + "/room-1")
	a.gives(&gamelift.DescribeGameSessionDetailsInput{GameSessionId: asAtAWS},
		`{"GameSessionDetails": [{"GameSession": {"GameSessionId": %s}, "ProtectionPolicy": "FullProtection"}]}`, id)

	a.gives(&gamelift.UpdateGameSessionInput{
		GameSessionId: id, Name: new("renamed"), MaximumPlayerSessionCount: new(int32(6)), GameProperties: awsProperties("map", "dm1", "round", "2"),
		PlayerSessionCreationPolicy: types.PlayerSessionCreationPolicyDenyAll, ProtectionPolicy: types.ProtectionPolicyNoProtection,
	}, `{"GameSession": {"Name": "renamed", "MaximumPlayerSessionCount": 6, "PlayerSessionCreationPolicy": "DENY_ALL",
		"GameProperties": [{"Key": "empty"}, {"Key": "map"}, {"Key": "round", "Value": "2"}]}}`)
	a.shows(a.session(*id), `{"name": "renamed", "seats": 6, "join_policy": "deny_all", "properties": {"round": "2"}, "options": {"map": "dm1"}}`)
	a.gives(&gamelift.DescribeGameSessionDetailsInput{FleetId: fleet}, `{"GameSessionDetails": [{"ProtectionPolicy": "NoProtection"}]}`)
	a.invalid(&gamelift.UpdateGameSessionInput{GameSessionId: id, GameProperties: awsProperties("map", "dm2")}, "map is an option")

	other := a.activeSession(fleet, "other", 2)
	awsRefused[*types.FleetCapacityExceededException](a, &gamelift.CreateGameSessionInput{FleetId: fleet, MaximumPlayerSessionCount: new(int32(2))}, "max of 2")
	a.game(id).do(`print "gg wp\n"`)
	for session, mode := range map[*string]types.TerminationMode{id: types.TerminationModeTriggerOnProcessTerminate, other: types.TerminationModeForceTerminate} {
		reason := map[*string]string{id: "TRIGGERED_ON_PROCESS_TERMINATE", other: "FORCE_TERMINATED"}[session]
		a.gives(&gamelift.TerminateGameSessionInput{GameSessionId: session, TerminationMode: mode}, `{"GameSession": {"Status": "TERMINATING", "StatusReason": %s}}`, reason)
		a.soonGives(&gamelift.DescribeGameSessionsInput{GameSessionId: session}, `{"GameSessions": [{"Status": "TERMINATED", "StatusReason": %s, "TerminationTime": "*"}]}`, reason)
	}
	a.runs(0, 0)
	awsRefused[*types.InvalidGameSessionStatusException](a, &gamelift.UpdateGameSessionInput{GameSessionId: id, Name: new("late")})

	address := *a.do(&gamelift.GetGameSessionLogUrlInput{GameSessionId: id}).(*gamelift.GetGameSessionLogUrlOutput).PreSignedUrl
	status, content := awsDownload(address)
	a.equal("the log's status", status, http.StatusOK)
	log := must(must(zip.NewReader(bytes.NewReader(content), int64(len(content)))).Open(native.Server + ".log"))
	a.contains(string(must(io.ReadAll(log))), "testgame is up\n", "gg wp\n")
	status, _ = awsDownload(strings.Replace(address, native.Server, a.session(*other).Server, 1))
	a.equal("the status for another server's log", status, http.StatusForbidden)
}

func awsDownload(address string) (status int, content []byte) {
	response := must(http.Get(address))
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func awsSessionLists(a awsRig) {
	fleet := a.managedFleet(arena{fleet: "regions: [eu, us]"})
	alias := a.aliasFor("live", fleet)
	ended := a.activeSession(fleet, "ended", 2, "map", "dm1")
	a.game(ended).do("end")
	awaitState(a.rig, a.session, *ended, "ended")
	full := a.activeSession(fleet, "full", 1, "map", "dm1")
	a.activeSession(fleet, "small", 2, "map", "dm1")
	native := a.spawn(nil).Session
	a.reserve(*full, "alice")

	a.gives(&gamelift.DescribeGameSessionsInput{AliasId: awsARN("alias", alias)},
		`{"GameSessions": [{"GameSessionId": %s}, {"Name": "small"}, {"Name": "full", "CurrentPlayerSessionCount": 1}, {"Name": "ended"}]}`, native)
	a.gives(&gamelift.DescribeGameSessionsInput{FleetId: fleet, StatusFilter: new("TERMINATED")}, `{"GameSessions": [{"Name": "ended", "StatusReason": ""}]}`)
	a.gives(&gamelift.DescribeGameSessionsInput{FleetId: fleet, StatusFilter: new("ERROR")}, `{"GameSessions": []}`)
	a.gives(&gamelift.DescribeGameSessionsInput{FleetId: fleet, Location: new("us")}, `{"GameSessions": []}`)
	a.gives(&gamelift.DescribeGameSessionsInput{GameSessionId: ended, StatusFilter: new("ACTIVE")}, `{"GameSessions": []}`)
	a.pages(&gamelift.DescribeGameSessionsInput{FleetId: fleet}, "GameSessions", 4)
	a.pages(&gamelift.DescribeGameSessionDetailsInput{FleetId: fleet, Location: new("eu"), StatusFilter: new("ACTIVE")}, "GameSessionDetails", 3)

	a.gives(&gamelift.SearchGameSessionsInput{AliasId: alias, SortExpression: new("maximumSessions DESC")},
		`{"GameSessions": [{"GameSessionId": %s}, {"Name": "small"}, {"Name": "full", "CurrentPlayerSessionCount": 1, "Location": "eu"}]}`, native)
	a.gives(&gamelift.SearchGameSessionsInput{FleetId: fleet, FilterExpression: new("gameSessionProperties.map = 'dm1' AND hasAvailablePlayerSessions = true")},
		`{"GameSessions": [{"Name": "small"}]}`)
	a.gives(&gamelift.SearchGameSessionsInput{FleetId: fleet, FilterExpression: new("gameSessionId = '" + *full + "'")}, `{"GameSessions": [{"Name": "full"}]}`)
	a.gives(&gamelift.SearchGameSessionsInput{FleetId: fleet, Location: new("us")}, `{"GameSessions": []}`)
	a.pages(&gamelift.SearchGameSessionsInput{FleetId: fleet, SortExpression: new("creationTimeMillis DESC")}, "GameSessions", 3)

	token := a.do(&gamelift.DescribeGameSessionsInput{FleetId: fleet, Limit: new(int32(1))}).(*gamelift.DescribeGameSessionsOutput).NextToken
	a.invalid(&gamelift.ListFleetsInput{NextToken: token}, "NextToken")
	a.invalid(&gamelift.SearchGameSessionsInput{FleetId: fleet, FilterExpression: new("maximumSession > 1")}, `did you mean "maximumSessions"?`)
	a.invalid(&gamelift.SearchGameSessionsInput{FleetId: fleet, AliasId: alias}, "either FleetId or AliasId")
	a.invalid(&gamelift.DescribeGameSessionsInput{FleetId: fleet, Location: new("mars")}, `no location "mars"`)
	a.invalid(&gamelift.DescribeGameSessionsInput{}, "give one of")

	a.gives(&gamelift.DescribeFleetUtilizationInput{}, `{"FleetUtilization": [{"FleetId": %s, "Location": "eu",
		"ActiveServerProcessCount": 3, "ActiveGameSessionCount": 3, "CurrentPlayerSessionCount": 1, "MaximumPlayerSessionCount": 19}]}`, fleet)
	a.gives(&gamelift.DescribeFleetLocationUtilizationInput{FleetId: fleet, Location: new("us")}, `{"FleetUtilization": {"Location": "us", "ActiveGameSessionCount": 0}}`)
}

func awsPlayerSessions(a awsRig) {
	fleet := a.managedFleet(arena{})
	id := a.activeSession(fleet, "room", 3)
	native, game := a.session(*id), a.game(id)
	reserve := func(player string) any {
		return &gamelift.CreatePlayerSessionInput{GameSessionId: id, PlayerId: &player}
	}
	hers := a.do(&gamelift.CreatePlayerSessionInput{GameSessionId: id, PlayerId: new("alice"), PlayerData: new("red")}).(*gamelift.CreatePlayerSessionOutput).PlayerSession
	a.shows(hers, `{"PlayerId": "alice", "PlayerData": "red", "Status": "RESERVED", "GameSessionId": %s, "FleetId": %s, "IpAddress": %s, "Port": %s, "CreationTime": "*"}`,
		id, fleet, native.Host, native.Ports["game"])
	a.shows(a.seat(*hers.PlayerSessionId), `{"player": "alice", "data": "red", "session": %s}`, id)

	awsRefused[*types.GameSessionFullException](a, &gamelift.CreatePlayerSessionsInput{GameSessionId: id, PlayerIds: []string{"x", "y", "z"}})
	a.gives(&gamelift.CreatePlayerSessionsInput{GameSessionId: id, PlayerIds: []string{"bob", "carol"}, PlayerDataMap: map[string]string{"carol": "blue", "nobody": "-"}},
		`{"PlayerSessions": [{"PlayerId": "bob", "PlayerData": null}, {"PlayerId": "carol", "PlayerData": "blue"}]}`)
	awsRefused[*types.GameSessionFullException](a, reserve("dave"))
	a.gives(reserve("alice"), `{"PlayerSession": %s}`, hers)
	a.pages(&gamelift.DescribePlayerSessionsInput{GameSessionId: id}, "PlayerSessions", 3)

	game.do("join " + *hers.PlayerSessionId)
	a.gives(&gamelift.DescribePlayerSessionsInput{GameSessionId: id, PlayerSessionStatusFilter: new("ACTIVE")}, `{"PlayerSessions": [{"PlayerId": "alice"}]}`)
	game.do("leave " + *hers.PlayerSessionId)
	// AWS ignores the filter beside a player or a player session, and the page beside the latter.
	a.soonGives(&gamelift.DescribePlayerSessionsInput{PlayerSessionId: hers.PlayerSessionId, PlayerSessionStatusFilter: new("RESERVED"), NextToken: new("old")},
		`{"PlayerSessions": [{"Status": "COMPLETED", "TerminationTime": "*", "Port": %s}]}`, hers.Port)
	a.do(reserve("alice"))
	a.gives(&gamelift.DescribePlayerSessionsInput{PlayerId: new("alice"), PlayerSessionStatusFilter: new("ACTIVE")},
		`{"PlayerSessions": [{"Status": "RESERVED", "Port": %s}, {"Status": "COMPLETED"}]}`, hers.Port)

	game.do("close")
	a.soonGives(&gamelift.DescribeGameSessionsInput{GameSessionId: id}, `{"GameSessions": [{"PlayerSessionCreationPolicy": "DENY_ALL", "CurrentPlayerSessionCount": 3}]}`)
	awsRefused[*types.InvalidGameSessionStatusException](a, reserve("dave"), "closed")
	a.notFound(&gamelift.DescribePlayerSessionsInput{PlayerSessionId: new("psess-none")})
	a.invalid(&gamelift.DescribePlayerSessionsInput{}, "give one of")
}
