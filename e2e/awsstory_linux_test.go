package e2e

import (
	"strings"
	"testing"
	"time"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// A call of the CLI costs a second, so the story waits through the native API and then asks its client once.
func TestOneStoryWithEachAWSClient(t *testing.T) {
	t.Parallel()
	for name, newClient := range map[string]func(rig) storyClient{"go": storyGoClient, "node": storyNodeClient, "cli": storyCLIClient} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			control := r.Control("--tls")
			d := newAnywhereDesk(r, control, newClient(r))
			d.addMatchmaker()
			server := d.start("first")

			session := storyMatch(d, server)
			storyBackfill(d, server, session)
			storySearch(d, server, session)

			if name == "cli" {
				// Debian's is older than TerminateGameSession. Its user takes the machine out of the fleet.
				d.call("DeregisterCompute", `{"FleetId": %q, "ComputeName": "laptop"}`, d.fleet)
			} else {
				ending := d.call("TerminateGameSession", `{"GameSessionId": %q, "TerminationMode": "TRIGGER_ON_PROCESS_TERMINATE"}`, session).GameSession
				r.equal("the session", []any{ending.Status, ending.StatusReason}, []any{"TERMINATING", "TRIGGERED_ON_PROCESS_TERMINATE"})
			}
			server.awaitCleanExit()
			all := d.call("DescribeGameSessions", `{"FleetId": %q}`, d.fleet).GameSessions
			r.equal("the fleet's sessions", len(all), 1)
			r.equal("the ended session", []any{all[0].GameSessionID, all[0].Status, all[0].CurrentPlayerSessionCount, all[0].TerminationTime.After(all[0].CreationTime)},
				[]any{session, "TERMINATED", 0, true})
		})
	}
}

// storyReply has what the tests read of any reply.
type storyReply struct {
	Location          struct{ LocationName string }
	FleetAttributes   struct{ FleetID, FleetArn, ComputeType string }
	Compute           struct{ GameLiftServiceSdkEndpoint string }
	AuthToken         string
	GameSessionQueue  struct{ GameSessionQueueArn string }
	RuleSet           struct{ RuleSetArn string }
	Configuration     struct{ ConfigurationArn string }
	MatchmakingTicket storyTicket
	TicketList        []storyTicket
	GameSession       storySession
	GameSessions      []storySession
}

type storyTicket struct {
	TicketID, Status          string
	GameSessionConnectionInfo struct {
		GameSessionArn, IPAddress string
		Port                      int32
		MatchedPlayerSessions     []struct{ PlayerID, PlayerSessionID string }
	}
}

type storySession struct {
	GameSessionID, Status, StatusReason, Location, MatchmakerData string
	Port, CurrentPlayerSessionCount, MaximumPlayerSessionCount    int
	CreationTime, TerminationTime                                 time.Time
}

func storyQueue(d anywhereDesk, player string) {
	d.t.Helper()
	queued := d.call("StartMatchmaking", `{"ConfigurationName": "duel", "TicketId": %q, "Players": [{"PlayerId": %[1]q, "PlayerAttributes": {"skill": {"N": 1500.5}}}]}`, player)
	d.equal("the new ticket", []any{queued.MatchmakingTicket.TicketID, queued.MatchmakingTicket.Status}, []any{player, "QUEUED"})
}

// storyConnect waits until that many tickets are completed in all. Then it takes each player to the address and seat of their ticket.
func storyConnect(d anywhereDesk, completed int, players ...string) (session string) {
	d.t.Helper()
	await(d.t, "the tickets are completed", func() bool { return len(d.tickets(&berthv1.Filter{State: "completed"})) == completed })
	tickets := d.call("DescribeMatchmaking", `{"TicketIds": ["%s"]}`, strings.Join(players, `", "`)).TicketList
	d.equal("the number of tickets", len(tickets), len(players))
	for i, ticket := range tickets {
		info := ticket.GameSessionConnectionInfo
		d.equal("the ticket", []any{ticket.Status, len(info.MatchedPlayerSessions)}, []any{"COMPLETED", 1})
		d.equal("its player", info.MatchedPlayerSessions[0].PlayerID, players[i])
		game := d.connect(&berthv1.Placement{Host: info.IPAddress, Ports: map[string]int32{"game": info.Port}})
		game.do("join " + info.MatchedPlayerSessions[0].PlayerSessionID)
		var hosted struct{ ID, Data string }
		game.do("session", &hosted)
		d.equal("the game's session", hosted, struct{ ID, Data string }{info.GameSessionArn, "round 1"})
		session = info.GameSessionArn
	}
	return session
}

func storyMatch(d anywhereDesk, server anywhereServer) (session string) {
	storyQueue(d, "alice")
	storyQueue(d, "bob")
	session = storyConnect(d, 2, "alice", "bob")
	server.awaitLineup("alice", "bob")
	return session
}

func storyBackfill(d anywhereDesk, server anywhereServer, session string) {
	var match struct{ Teams map[string][]string }
	server.do("match", &match)
	d.call("StartMatchBackfill", `{"ConfigurationName": "duel", "TicketId": "refill", "GameSessionArn": %q, "Players": [
		{"PlayerId": %q, "Team": "red", "PlayerAttributes": {"skill": {"N": 1500.5}}},
		{"PlayerId": %q, "Team": "blue", "PlayerAttributes": {"skill": {"N": 1500.5}}}]}`, session, match.Teams["red"][0], match.Teams["blue"][0])
	storyQueue(d, "carol")
	d.equal("the newcomer's session", storyConnect(d, 4, "carol"), session)
	server.awaitLineup("alice", "bob", "carol")
	server.says("updates", `ok ["MATCHMAKING_DATA_UPDATED refill"]`)
}

func storySearch(d anywhereDesk, server anywhereServer, session string) {
	found := d.call("SearchGameSessions", `{"FleetId": %q, "Location": "custom-desk", "SortExpression": "creationTimeMillis DESC",
		"FilterExpression": "gameSessionProperties.map = 'harbour' AND playerSessionCount = 3 AND hasAvailablePlayerSessions = true"}`, d.fleet).GameSessions
	d.equal("the number of sessions found", len(found), 1)
	s := found[0]
	d.equal("the session found", []any{s.GameSessionID, s.Status, s.Location, s.Port, s.CurrentPlayerSessionCount, s.MaximumPlayerSessionCount, time.Since(s.CreationTime).Abs() < time.Hour},
		[]any{session, "ACTIVE", "custom-desk", server.port, 3, 4, true})
}
