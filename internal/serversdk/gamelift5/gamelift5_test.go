package gamelift5

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/sdktest"
)

func respond(server serversdk.Server, frame string) object {
	r, err := parseRequest([]byte(frame))
	if err != nil {
		return failure(r, err)
	}
	return answer(context.Background(), server, r)
}

func encode(message object) string {
	encoded, _ := json.Marshal(message)
	return string(encoded)
}

var actions = []struct{ action, fields, call, reply string }{
	{"ActivateServerProcess", `"Port":7,"LogPaths":null`, "ready {7 true}", `"StatusCode":200`},
	{"ActivateServerProcess", `"Port":60001`, "", `"StatusCode":400`},
	{"ActivateServerProcess", `"Port":"7"`, "", `"StatusCode":400`},
	{"HeartbeatServerProcess", `"HealthStatus":false`, "health false", `"StatusCode":200`},
	{"ActivateGameSession", `"GameSessionId":"arn:x/fleet-1/s"`, "finalize s", `"StatusCode":200`},
	{"UpdatePlayerSessionCreationPolicy", `"GameSessionId":"s","PlayerSessionPolicy":"DENY_ALL"`, "setJoining s   0 true", `"StatusCode":200`},
	{"UpdatePlayerSessionCreationPolicy", `"PlayerSessionPolicy":"NOT_SET"`, "", `"StatusCode":400`},
	{"DescribePlayerSessions", `"PlayerId":"p","Limit":500,"PlayerSessionStatusFilter":"TIMEDOUT"`, "listSeats s  timed_out 50 false", `"Port":7,"Status":"TIMEDOUT","TerminationTime":0`},
	{"DescribePlayerSessions", `"Limit":1`, "", `"StatusCode":400`},
	{"GetComputeCertificate", `"x":1`, "", `"CertificatePath":"/c.pem","ComputeName":"n"`},
	{"GetFleetRoleCredentials", `"RoleArn":"r"`, "", `"AccessKeyId":""`},
	{"StartMatchBackfill", `"GameSessionArn":"arn:x/s","MatchmakingConfigurationArn":"arn:x/duel","TicketId":"t","Players":[{"PlayerId":"p","Team":"red","LatencyInMs":{"eu":5},` +
		`"PlayerAttributes":{"a":{"AttrType":"DOUBLE","N":1.5,"S":"","SL":[]},"b":{"AttrType":"STRING"},"c":{"AttrType":"STRING_LIST"},"d":{"AttrType":"STRING_DOUBLE_MAP","SDM":{"k":2}}}}]`,
		`startBackfill s {"ticket":"t","matchmaker":"duel","players":[{"id":"p","attributes":{"a":1.5,"b":"","c":[],"d":{"k":2}},"latencies":{"eu":5},"team":"red"}]}`, `"TicketId":"t"`},
	{"StartMatchBackfill", `"Players":[{"PlayerAttributes":{"a":{"N":1}}}]`, "", `unknown AttrType`},
	{"StopMatchBackfill", `"GameSessionArn":"arn:x/s","TicketId":"t"`, `stopBackfill s {"ticket":"t"}`, `"StatusCode":200`},
	{"TerminateServerProcess", `"x":1`, "ending", `"StatusCode":200`},
}

func frameOf(action, fields string) string {
	return fmt.Sprintf(`{"Action":%q,"RequestId":"same",%s}`, action, fields)
}

func TestEachActionIsTranslatedAndEchoed(t *testing.T) {
	for _, c := range actions {
		server := &sdktest.Recorder{}
		reply := respond(server, frameOf(c.action, c.fields))
		if reply["Action"] != c.action || reply["RequestId"] != "same" || !strings.Contains(encode(reply), c.reply) || server.Calls() != c.call {
			t.Errorf("%s %s: called %q and answered %s", c.action, c.fields, server.Calls(), encode(reply))
		}
	}
}

func TestASessionIsPushedInTheShapeThatTheSDKsRead(t *testing.T) {
	const want = `{"Action":"CreateGameSession","DnsName":"","GameProperties":{"map":"a"},"GameSessionData":"",` +
		`"GameSessionId":"arn:aws:gamelift:us-east-1::gamesession/fleet-1/s","GameSessionName":"n","IpAddress":"h",` +
		`"MatchmakerData":"","MaximumPlayerSessionCount":2,"Port":7}`
	if got := encode(createGameSession((&sdktest.Recorder{}).View())); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnUpdateIsPushedInTheShapeThatTheSDKsRead(t *testing.T) {
	view := (&sdktest.Recorder{}).View()
	view.Session.Lineup = &ticket.Lineup{Match: "m", Matchmaker: "duel", Teams: []string{"red", "blue"}, Refill: &ticket.Refill{Open: true}, Players: []flexmatch.Player{
		{ID: "p", Team: "red", Attributes: map[string]flexmatch.Value{"tags": {Type: flexmatch.StringList}}}, {ID: "q", Team: "red"},
	}}
	const data = `{"autoBackfillMode":"AUTOMATIC","autoBackfillTicketId":"auto-backfill-m","matchId":"m",` +
		`"matchmakingConfigurationArn":"arn:aws:gamelift:us-east-1:000000000000:matchmakingconfiguration/duel","teams":[{"name":"red","players":[` +
		`{"attributes":{"tags":{"attributeType":"STRING_LIST","valueAttribute":[]}},"playerId":"p"},{"attributes":{},"playerId":"q"}]},{"name":"blue","players":[]}]}`
	want := `{"Action":"UpdateGameSession","BackfillTicketId":"t","GameSession":{"DnsName":"","FleetId":"fleet-1","GameProperties":{"map":"a"},"GameSessionData":"",` +
		`"GameSessionId":"arn:aws:gamelift:us-east-1::gamesession/fleet-1/s","IpAddress":"h","MatchmakerData":` + strconv.Quote(data) +
		`,"MaximumPlayerSessionCount":2,"Name":"n","Port":7},"UpdateReason":"BACKFILL_TIMED_OUT"}`
	if got := encode(updateGameSession(view, ticket.Update{Ticket: "t", State: ticket.TimedOut})); got != want {
		t.Errorf("got %s", got)
	}
}

func TestASocketNeedsItsTokenAndNoCallHoldsUpAnother(t *testing.T) {
	host := &sdktest.Recorder{Accepts: make(chan struct{})}
	server := httptest.NewServer(Handler(host))
	defer server.Close()
	defer close(host.Accepts)
	for _, token := range []string{"", "wrong", "SigV4"} {
		if _, response, _ := websocket.Dial(t.Context(), server.URL+"?Authorization="+token, nil); response.StatusCode != http.StatusForbidden {
			t.Errorf("%q: status %d", token, response.StatusCode)
		}
	}
	socket, _, err := websocket.Dial(t.Context(), server.URL+"/any/path/?Authorization=right", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"http://x"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer socket.CloseNow()
	for _, action := range []string{"AcceptPlayerSession", "RemovePlayerSession"} {
		_ = socket.Write(t.Context(), websocket.MessageText, []byte(frameOf(action, `"PlayerSessionId":"p"`)))
	}
	if kind, frame, err := socket.Read(t.Context()); kind != websocket.MessageText || !strings.Contains(string(frame), "RemovePlayerSession") {
		t.Errorf("got %s, %v", frame, err)
	}
}

func FuzzFrame(f *testing.F) {
	for _, c := range actions {
		f.Add(frameOf(c.action, c.fields))
	}
	f.Fuzz(func(t *testing.T, frame string) {
		reply := respond(&sdktest.Recorder{}, frame)
		if _, explained := reply["ErrorMessage"]; encode(reply) == "" || explained == (reply["StatusCode"] == http.StatusOK) || reply["StatusCode"] == 0 {
			t.Fatalf("got %v", reply)
		}
	})
}
