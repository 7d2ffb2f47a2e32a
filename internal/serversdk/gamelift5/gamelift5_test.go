package gamelift5

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/serversdk"
)

// recorder is the agent's side of the interface. The end-to-end tests use the real one.
type recorder struct {
	mu    sync.Mutex
	calls []string
	// accepts, if not nil, holds each accept up until it is closed.
	accepts chan struct{}
}

func (r *recorder) note(parts ...any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, strings.TrimSpace(fmt.Sprintln(parts...)))
	return nil
}

func (r *recorder) Authenticate(token string, _ game.SDK) (serversdk.Server, error) {
	if token != "right" {
		return nil, fault.Unauthenticated.Errorf("wrong")
	}
	return r, nil
}
func (r *recorder) Attach() serversdk.Attachment                  { return r }
func (r *recorder) Changed() <-chan struct{}                      { return nil }
func (r *recorder) TellOnce(string, func() error)                 {}
func (r *recorder) Detach()                                       {}
func (r *recorder) Ready(how serversdk.Readiness) error           { return r.note("ready", how) }
func (r *recorder) Health(healthy bool)                           { _ = r.note("health", healthy) }
func (r *recorder) Finalize(id string, _ map[string]string) error { return r.note("finalize", id) }
func (r *recorder) EndSession(id string) error                    { return r.note("end", id) }
func (r *recorder) Ending()                                       { _ = r.note("ending") }
func (r *recorder) Certificate() (serversdk.Certificate, error) {
	return serversdk.Certificate{File: "/c.pem", HostName: "n"}, nil
}

func (r *recorder) View() serversdk.View {
	return serversdk.View{
		FleetID: "fleet-1", Endpoint: session.Endpoint{Host: "h", Ports: map[string]int{"admin": 1, "game": 7}},
		Session: &exchange.Session{ID: "s", Settings: session.Settings{Name: "n", Seats: 2, Options: map[string]string{"map": "a"}}},
	}
}

func (r *recorder) Call(_ context.Context, call exchange.Call) (exchange.Result, error) {
	if call.Action == exchange.Accept && r.accepts != nil {
		<-r.accepts
	}
	seat := session.Seat{Header: record.Header{ID: "psess-1"}, State: session.SeatTimedOut, FleetID: "fleet-1", Session: "s"}
	return exchange.Result{Seats: []session.Seat{seat}}, r.note(call.Action, call.Session, call.Seat, call.State, call.Limit, call.Closed)
}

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
	{"StartMatchBackfill", `"Players":[]`, "", `is not supported`},
	{"TerminateServerProcess", `"x":1`, "ending", `"StatusCode":200`},
}

func frameOf(action, fields string) string {
	return fmt.Sprintf(`{"Action":%q,"RequestId":"same",%s}`, action, fields)
}

func TestEachActionIsTranslatedAndEchoed(t *testing.T) {
	for _, c := range actions {
		server := &recorder{}
		reply := respond(server, frameOf(c.action, c.fields))
		if reply["Action"] != c.action || reply["RequestId"] != "same" || !strings.Contains(encode(reply), c.reply) || strings.Join(server.calls, ";") != c.call {
			t.Errorf("%s %s: called %q and answered %s", c.action, c.fields, server.calls, encode(reply))
		}
	}
}

func TestASessionIsPushedInTheShapeThatTheSDKsRead(t *testing.T) {
	const want = `{"Action":"CreateGameSession","DnsName":"","GameProperties":{"map":"a"},"GameSessionData":"",` +
		`"GameSessionId":"arn:aws:gamelift:us-east-1::gamesession/fleet-1/s","GameSessionName":"n","IpAddress":"h",` +
		`"MatchmakerData":"","MaximumPlayerSessionCount":2,"Port":7}`
	if got := encode(createGameSession((&recorder{}).View())); got != want {
		t.Errorf("got %s", got)
	}
}

func TestASocketNeedsItsTokenAndNoCallHoldsUpAnother(t *testing.T) {
	host := &recorder{accepts: make(chan struct{})}
	server := httptest.NewServer(Handler(host))
	defer server.Close()
	defer close(host.accepts)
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
		reply := respond(&recorder{}, frame)
		if _, explained := reply["ErrorMessage"]; encode(reply) == "" || explained == (reply["StatusCode"] == http.StatusOK) || reply["StatusCode"] == 0 {
			t.Fatalf("got %v", reply)
		}
	})
}
