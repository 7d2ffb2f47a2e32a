package auxproxy

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/testing/protopack"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
	"github.com/berth/berth/internal/serversdk/sdktest"
)

// pack encodes field numbers, each followed by its value.
func pack(fields ...any) []byte {
	var m protopack.Message
	for i := 0; i < len(fields); i += 2 {
		tag := func(kind protopack.Type) protopack.Tag {
			return protopack.Tag{Number: protopack.Number(fields[i].(int)), Type: kind}
		}
		switch value := fields[i+1].(type) {
		case int:
			m = append(m, tag(protopack.VarintType), protopack.Varint(value))
		case float64:
			m = append(m, tag(protopack.Fixed64Type), protopack.Float64(value))
		case string:
			m = append(m, tag(protopack.BytesType), protopack.String(value))
		case []byte:
			m = append(m, tag(protopack.BytesType), protopack.Bytes(value))
		}
	}
	return m.Marshal()
}

func playerWith(attribute ...any) []byte {
	return pack(4, pack(1, "p", 2, pack(1, "a", 2, pack(attribute...))))
}

var calls = []struct {
	name         string
	message      []byte
	call, answer string
}{
	{"ProcessReady", pack(1, "/log", 1, "/other", 2, 7, 3, 3), "ready {7 false}", "null"},
	{"ProcessReady", pack(2, -1), "", "between 1 and 60000"},
	{"ReportHealth", pack(1, 1), "health true", "null"},
	{"ReportHealth", nil, "health false", "null"},
	{"GameSessionActivate", pack(1, "arn:x/fleet-1/s", 2, 8, 3, 7), "finalize s", "null"},
	{"GameSessionTerminate", pack(1, "arn:x/fleet-1/s"), "end s", "null"},
	{"ProcessEnding", pack(99, 1.5), "ending", "null"},
	{"AcceptPlayerSession", pack(2, "psess-1", 1, "s"), "accept s psess-1  0 false", "null"},
	{"RemovePlayerSession", pack(1, "s", 2, "psess-1"), "remove s psess-1  0 false", "null"},
	{"UpdatePlayerSessionCreationPolicy", pack(1, "s", 2, "DENY_ALL"), "setJoining s   0 true", "null"},
	{"GetInstanceCertificate", nil, "",
		`{"certificateChainPath":"/i.pem","certificatePath":"/c.pem","hostName":"n","privateKeyPath":"/k.pem","rootCertificatePath":"/r.pem"}`},
	{"DescribePlayerSessionsRequest", pack(3, "psess-1", 4, "TIMEDOUT", 6, 1024), "listSeats s psess-1 timed_out 50 false",
		`{"nextToken":"","playerSessions":[{"creationTime":-62135596800000,"fleetId":"fleet-1",` +
			`"gameSessionId":"arn:aws:gamelift:us-east-1::gamesession/fleet-1/s","ipAddress":"h",` +
			`"playerSessionId":"psess-1","port":7,"status":"TIMEDOUT","terminationTime":0}]}`},
	{"StopMatchmakingRequest", pack(1, "t", 2, "arn:x/s", 3, "arn:x/duel"), `stopBackfill s {"ticket":"t","matchmaker":"duel"}`, "null"},
	{"BackfillMatchmakingRequest", pack(1, "t", 2, "arn:x/s", 3, "arn:x/duel", 4, pack(1, "p", 3, "red", 4, pack(1, "eu", 2, 5),
		2, pack(1, "a", 2, pack(1, 2, 3, 1.5)), 2, pack(1, "b", 2, pack(1, 1, 2, "ü")),
		2, pack(1, "c", 2, pack(1, 3, 4, "x", 4, "y")), 2, pack(1, "d", 2, pack(1, 4, 5, pack(1, "k", 2, 2.0)))), 4, pack(1, "q")),
		`startBackfill s {"ticket":"t","matchmaker":"duel","players":[` +
			`{"id":"p","attributes":{"a":1.5,"b":"ü","c":["x","y"],"d":{"k":2}},"latencies":{"eu":5},"team":"red"},{"id":"q"}]}`, `{"ticketId":"t"}`},

	{"BackfillMatchmakingRequest", playerWith(3, 1.5), "", `unknown AttrType \"0\"`},
	{"BackfillMatchmakingRequest", playerWith(1, 2, 3, math.NaN()), "", "field 4: field 2: field 2: field 3: it is not a finite number"},
	{"BackfillMatchmakingRequest", bytes.Repeat(pack(4, ""), maxFields+1), "", "more than 1000 fields"},
	{"AcceptPlayerSession", pack(2, "\xff"), "", "field 2: it is not UTF-8"},
	{"AcceptPlayerSession", pack(2, 5), "", "field 2: its wire type is 0, not 2"},
	{"AcceptPlayerSession", []byte("\x12\xff\xff\xff\xff\x0fshort"), "", "field 2 is damaged or cut short"},
	{"AcceptPlayerSession", []byte{0x80}, "", "tag is damaged"},
	{"AcceptPlayerSession", bytes.Repeat([]byte{0x1b}, 100), "", "field 3 is a group"},
	{"GetComputeCertificate", nil, "", `{"errorMessage":"there is no message \"GetComputeCertificate\"","status":"ERROR_400"}`},
}

func respond(t *testing.T, server *sdktest.Recorder, name string, message []byte) (gameliftsdk.Object, error) {
	call, err := Decode(name, message)
	if err != nil {
		return nil, err
	}
	return call.Perform(t.Context(), server)
}

func TestEachCallIsTranslatedOrRefusedWithItsCause(t *testing.T) {
	for _, c := range calls {
		server := &sdktest.Recorder{}
		answer, err := respond(t, server, c.name, c.message)
		if err != nil {
			answer = Failure(err)
		}
		if !strings.Contains(answer.JSON(), c.answer) || server.Calls() != c.call {
			t.Errorf("%s %.80q: called %q and answered %s", c.name, c.message, server.Calls(), answer.JSON())
		}
	}
}

func TestAnOutageIsNotTheGamesFault(t *testing.T) {
	if got := Failure(fault.Unavailable.Errorf("away")).JSON(); got != `{"errorMessage":"away","status":"ERROR_500"}` {
		t.Error(got)
	}
}

func TestPushesHaveExactlyTheFieldsOfTheSDKs(t *testing.T) {
	const session = `"gameSession":{"fleetId":"fleet-1","gameProperties":[{"key":"map","value":"a"}],` +
		`"gameSessionId":"arn:aws:gamelift:us-east-1::gamesession/fleet-1/s","ipAddress":"h","joinable":true,"maxPlayers":2,"name":"n","port":7}`
	view := (&sdktest.Recorder{}).View()
	view.Stop = &fleet.Stop{At: time.UnixMilli(1800000000999)}
	for kind, want := range map[gameliftsdk.NewsKind]string{
		gameliftsdk.SessionStarted: `ActivateGameSession{` + session + `}`,
		gameliftsdk.BackfillEnded:  `UpdateGameSession{"backfillTicketId":"t",` + session + `,"updateReason":"BACKFILL_TIMED_OUT"}`,
		gameliftsdk.StopAnnounced:  `TerminateProcess{"terminationTime":1800000000}`,
	} {
		name, message := Push(gameliftsdk.News{Kind: kind, View: view, Update: ticket.Update{Ticket: "t", State: ticket.TimedOut}}, time.Second)
		if got := name + message.JSON(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzCall(f *testing.F) {
	for i, c := range calls {
		f.Add(uint8(i), c.message)
	}
	f.Fuzz(func(t *testing.T, index uint8, message []byte) {
		server := &sdktest.Recorder{}
		answer, err := respond(t, server, calls[int(index)%len(calls)].name, message)
		if err != nil && (Failure(err)["status"] != "ERROR_400" || server.Calls() != "") {
			t.Fatalf("called %q and failed with %v", server.Calls(), err)
		}
		_ = answer.JSON() // it panics at what JSON cannot hold
	})
}
