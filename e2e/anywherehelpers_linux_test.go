package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// anywhereDesk is a control with the Anywhere fleet "arena", whose compute "laptop" is this machine.
type anywhereDesk struct {
	rig
	control                          *testrig.Role
	client                           storyClient
	fleet, fleetARN, endpoint, token string
}

func anywhereRig(t *testing.T) anywhereDesk {
	r := newRig(t)
	control := r.Control("--tls")
	return newAnywhereDesk(r, control, storyGoClient(r))
}

func newAnywhereDesk(r rig, control *testrig.Role, client storyClient) anywhereDesk {
	d := anywhereDesk{rig: r, control: control, client: client}
	r.equal("the location", d.call("CreateLocation", `{"LocationName": "custom-desk"}`).Location.LocationName, "custom-desk")
	fleet := d.call("CreateFleet", `{"Name": "arena", "ComputeType": "ANYWHERE", "Locations": [{"Location": "custom-desk"}]}`).FleetAttributes
	r.equal("the fleet's type", fleet.ComputeType, "ANYWHERE")
	d.fleet, d.fleetARN = fleet.FleetID, fleet.FleetArn
	d.endpoint, d.token = d.register("laptop")
	return d
}

// call makes a call that has to succeed. Its input is a format.
func (d anywhereDesk) call(operation, input string, values ...any) (reply storyReply) {
	d.t.Helper()
	output, err := d.client(operation, fmt.Sprintf(input, values...))
	if err == nil && len(output) > 0 {
		err = json.Unmarshal(output, &reply)
	}
	if err != nil {
		d.t.Fatalf("%s: %v", operation, err)
	}
	return reply
}

func (d anywhereDesk) register(compute string) (endpoint, token string) {
	d.t.Helper()
	added := d.call("RegisterCompute", `{"FleetId": %q, "ComputeName": %q, "IpAddress": "127.0.0.1", "Location": "custom-desk"}`, d.fleet, compute)
	return added.Compute.GameLiftServiceSdkEndpoint, d.call("GetComputeAuthToken", `{"FleetId": %q, "ComputeName": %q}`, d.fleet, compute).AuthToken
}

// addMatchmaker makes the configuration "duel", for two teams of one or two, with manual backfill.
func (d anywhereDesk) addMatchmaker() {
	queue := d.call("CreateGameSessionQueue", `{"Name": "desks", "TimeoutInSeconds": 600, "Destinations": [{"DestinationArn": %q}]}`, d.fleetARN).GameSessionQueue
	rules := d.call("CreateMatchmakingRuleSet", `{"Name": "close", "RuleSetBody": %q}`, teamsOf(1, 2, "")).RuleSet
	made := d.call("CreateMatchmakingConfiguration", `{"Name": "duel", "RuleSetName": %q, "GameSessionQueueArns": [%q], "RequestTimeoutSeconds": 600,
		"AcceptanceRequired": false, "BackfillMode": "MANUAL", "GameSessionData": "round 1", "GameProperties": [{"Key": "map", "Value": "harbour"}]}`,
		rules.RuleSetArn, queue.GameSessionQueueArn).Configuration
	d.contains(made.ConfigurationArn, ":matchmakingconfiguration/duel")
}

// awaitProcess returns the newest server of a process id, once it is in the state given.
func (d anywhereDesk) awaitProcess(process, state string) *berthv1.Server {
	d.t.Helper()
	newest := func(string) (found *berthv1.Server) {
		for _, server := range d.servers(nil) {
			if server.Process == process && server.Id > found.GetId() {
				found = server
			}
		}
		return found
	}
	return awaitState(d.rig, newest, process, state)
}

// anywhereServer is a test game that was started by hand, with a player connected to it.
type anywhereServer struct {
	player
	id, log string
	port    uint16
	command *exec.Cmd
}

// launch returns once the game listens.
func (d anywhereDesk) launch(process string, flags ...string) anywhereServer {
	d.t.Helper()
	address := netip.MustParseAddrPort(testrig.FreeAddress(d.t))
	ctx, cancel := context.WithTimeout(d.t.Context(), 5*testrig.Patience)
	s := anywhereServer{port: address.Port(), log: d.Path(fmt.Sprint("game-", address.Port(), ".log"))}
	s.command = exec.CommandContext(ctx, testrig.TestGame, append(flags, "-sdk=gamelift", "-light", fmt.Sprint("-port=", s.port))...)
	s.command.Env = []string{
		"GAMELIFT_SDK_WEBSOCKET_URL=" + d.endpoint, "GAMELIFT_SDK_AUTH_TOKEN=" + d.token, "GAMELIFT_SDK_FLEET_ID=" + d.fleet,
		"GAMELIFT_SDK_HOST_ID=laptop", "GAMELIFT_SDK_PROCESS_ID=" + process, "NODE_EXTRA_CA_CERTS=" + d.Env[envfile.CAFile],
	}
	log := must(os.Create(s.log))
	defer log.Close()
	s.command.Stdout, s.command.Stderr = log, log
	must(0, s.command.Start())
	d.t.Cleanup(func() {
		cancel()
		_ = s.command.Wait() // it has been killed, or waited for before
		if d.t.Failed() {
			d.t.Logf("the log of process %s:\n%s", process, must(os.ReadFile(s.log)))
		}
	})
	s.awaitOutput(d.t, "testgame is up")
	s.player = d.connect(&berthv1.Placement{Host: address.Addr().String(), Ports: map[string]int32{"game": int32(s.port)}})
	return s
}

// start returns once the game is ready.
func (d anywhereDesk) start(process string, flags ...string) anywhereServer {
	d.t.Helper()
	s := d.launch(process, flags...)
	s.id = d.awaitProcess(process, "ready").Id
	return s
}

func (s anywhereServer) awaitOutput(t *testing.T, text string) {
	t.Helper()
	await(t, "the game has said "+text, func() bool { return fileHas(s.log, text) })
}

func (s anywhereServer) signal(signal syscall.Signal) { must(0, s.command.Process.Signal(signal)) }

// awaitCleanExit fails unless the game ends by itself, with its ProcessEnding answered.
func (s anywhereServer) awaitCleanExit() {
	s.r.t.Helper()
	s.r.equal("the game's exit", s.command.Wait(), nil)
}

// killControl starts control again after meanwhile, and waits until the game is back.
func (d anywhereDesk) killControl(s anywhereServer, meanwhile func()) {
	d.t.Helper()
	before := s.try("connections")
	d.control.Stop(syscall.SIGKILL)
	meanwhile()
	d.control.Start()
	await(d.t, "the game has connected again", func() bool { return s.try("connections") != before })
}

// withToken is the query of an SDK that has a token. Each process of an SDK makes up its own run.
func (d anywhereDesk) withToken(token, process, run string) url.Values {
	return url.Values{"Authorization": {token}, "ComputeId": {"laptop"}, "FleetId": {d.fleet}, "pID": {process}, "IdempotencyToken": {run}}
}

// signed is the query of an SDK that has the access key of an env file. Unlike other AWS clients, it signs three values and nothing else.
func (d anywhereDesk) signed(keys map[string]string, process string, at time.Time) url.Values {
	stamp := at.UTC().Format("20060102T150405Z")
	scope := stamp[:8] + "/eu-west-1/gamelift/aws4_request"
	digest := sha256.Sum256([]byte("ComputeId=laptop&FleetId=" + d.fleet + "&pID=" + process))
	sum := []byte("AWS4" + keys[envfile.AWSSecretKey])
	for _, text := range []string{stamp[:8], "eu-west-1", "gamelift", "aws4_request", fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, digest)} {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(text))
		sum = mac.Sum(nil)
	}
	query := d.withToken("SigV4", process, "run")
	maps.Copy(query, url.Values{
		"X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Credential": {keys[envfile.AWSAccessKey] + "/" + scope},
		"X-Amz-Date": {stamp}, "X-Amz-Signature": {fmt.Sprintf("%x", sum)},
	})
	return query
}

// anywhereSocket is a bare connection of an SDK, for tests of what comes in which order.
type anywhereSocket struct {
	rig
	conn *websocket.Conn
}

type anywhereFrame struct {
	Action, ErrorMessage, GameSessionID string
	StatusCode                          int
}

func (d anywhereDesk) dial(query url.Values) (_ anywhereSocket, status int) {
	transport := &http.Transport{TLSClientConfig: must(dialing.Trusting(d.Env[envfile.CAFile]))}
	defer transport.CloseIdleConnections()
	conn, response, err := websocket.Dial(d.t.Context(), d.endpoint+"?"+query.Encode(), &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport, Timeout: testrig.Patience}})
	if response == nil {
		d.t.Fatal(err)
	}
	if err == nil {
		d.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return anywhereSocket{d.rig, conn}, response.StatusCode
}

func (d anywhereDesk) open(query url.Values) anywhereSocket {
	d.t.Helper()
	socket, status := d.dial(query)
	d.equal("the handshake's status", status, http.StatusSwitchingProtocols)
	return socket
}

func (s anywhereSocket) close() { must(0, s.conn.CloseNow()) }

func (s anywhereSocket) next() (frame anywhereFrame) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testrig.Patience)
	defer cancel()
	s.equal("reading a frame", wsjson.Read(ctx, s.conn, &frame), nil)
	return frame
}

func (s anywhereSocket) send(action, session string) {
	must(0, wsjson.Write(s.t.Context(), s.conn, map[string]any{"Action": action, "RequestId": "1", "Port": 7777, "HealthStatus": true, "GameSessionId": session}))
}

// ask fails if a push comes before the reply.
func (s anywhereSocket) ask(action, session string, status int) anywhereFrame {
	s.t.Helper()
	s.send(action, session)
	reply := s.next()
	s.equal("the reply, which says "+reply.ErrorMessage, []any{reply.Action, reply.StatusCode}, []any{action, status})
	return reply
}

func (s anywhereSocket) getReady() {
	s.t.Helper()
	s.ask("ActivateServerProcess", "", http.StatusOK)
	s.ask("HeartbeatServerProcess", "", http.StatusOK)
}

func (s anywhereSocket) awaitPush(action string) anywhereFrame {
	s.t.Helper()
	push := s.next()
	for push.Action == "HeartbeatServerProcess" {
		push = s.next()
	}
	s.equal("the push", push.Action, action)
	return push
}
