package gamelift3

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/serversdk/auxproxy"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
	"github.com/berth/berth/internal/serversdk/sdktest"
)

// In these tests a frame is binary if it starts with a control character.
func isBinary(frame string) bool { return frame != "" && frame[0] < ' ' }

func head(id, name string) string {
	return fmt.Sprintf(`451-%s["%s%s",{"_placeholder":true,"num":0}]`, id, auxproxy.Prefix, name)
}

const healthy = "\x04\x08\x01"

type client struct {
	t    *testing.T
	ctx  context.Context
	conn *websocket.Conn
}

// dial connects as the C++ SDK does, which says EIO=4 and never asks for the namespace.
func dial(t *testing.T, server *sdktest.Recorder) client {
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { Serve(w, r, server) }))
	t.Cleanup(listener.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, listener.URL+"/socket.io/?EIO=4&transport=websocket&pID=1&sdkLanguage=Cpp", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.CloseNow() })
	c := client{t, ctx, conn}
	c.hears(`^0{"pingInterval":25000,"pingTimeout":\d+,"sid":"\w+","upgrades":\[\]}$`)
	c.hears(`^40$`)
	return c
}

func (c client) send(frames ...string) {
	for _, frame := range frames {
		kind := websocket.MessageText
		if isBinary(frame) {
			kind = websocket.MessageBinary
		}
		_ = c.conn.Write(c.ctx, kind, []byte(frame)) // hears shows it
	}
}

// hears checks the next frame, or why there is none.
func (c client) hears(pattern string) {
	c.t.Helper()
	_, frame, err := c.conn.Read(c.ctx)
	if err != nil {
		frame = []byte(err.Error())
	}
	if !regexp.MustCompile(pattern).Match(frame) {
		c.t.Fatalf("got %s, want %s", frame, pattern)
	}
}

var exchanges = []struct {
	name        string
	frames      []string
	hears, call string
}{
	{"ping", []string{"40", "6", "431[true]", "2probe"}, `^3probe$`, ""},
	{"call", []string{head("7", "ReportHealth"), healthy}, `^437\[true\]$`, "health true"},
	{"empty message", []string{head("0", "GetInstanceCertificate"), "\x04"}, `^430\[true,"{\\"certificateChainPath`, ""},
	{"acknowledgement within a call", []string{head("7", "ReportHealth"), "431[true]", healthy}, `^437\[true\]$`, "health true"},
	{"call that wants no answer", []string{head("", "ReportHealth"), healthy, "2"}, `^3$`, "health true"},
	{"base64", []string{`427["` + auxproxy.Prefix + `ReportHealth","CAE="]`}, `^437\[true\]$`, "health true"},

	{"unknown message", []string{head("1", "Nothing"), "\x04"}, `^431\[false,"{.*there is no message.*ERROR_400`, ""},
	{"damaged message", []string{head("1", "ReportHealth"), "\x04\x08"}, `^431\[false,.*cut short`, ""},
	{"no message", []string{`421["ReportHealth"]`}, `^431\[false,.*one binary frame`, ""},
	{"two messages", []string{`452-1["ReportHealth",{},{}]`, healthy, healthy}, `^431\[false,.*one binary frame`, ""},
	{"deep JSON", []string{`421["ReportHealth",` + strings.Repeat("[", 100000)}, `^431\[false,`, ""},

	{"empty frame", []string{""}, `StatusProtocolError.*no Socket.IO 2 event`, ""},
	{"other namespace", []string{`40/admin,`}, `StatusProtocolError.*default namespace`, ""},
	{"endless attachments", []string{`45999999999-1["x"]`}, `StatusProtocolError.*no Socket.IO 2 event`, ""},
	{"lone binary frame", []string{healthy}, `StatusProtocolError.*without an event`, ""},
	{"missing binary frame", []string{head("1", "ReportHealth"), head("2", "ReportHealth")}, `StatusProtocolError.*in place of`, ""},
	{"true Engine.IO 4", []string{head("1", "ReportHealth"), "\x08\x01"}, `StatusProtocolError.*byte 4`, ""},
	{"oversize", []string{head("1", "ReportHealth"), strings.Repeat("\x04", gameliftsdk.MaxMessageBytes+1)}, `StatusMessageTooBig`, ""},
	{"goodbye", []string{"41"}, `EOF`, ""},
}

func TestEachFrameIsAnsweredOrRefusedWithItsCause(t *testing.T) {
	for _, e := range exchanges {
		t.Run(e.name, func(t *testing.T) {
			server := &sdktest.Recorder{}
			c := dial(t, server)
			c.send(e.frames...)
			if c.hears(e.hears); server.Calls() != e.call {
				t.Errorf("called %q", server.Calls())
			}
		})
	}
}

func TestWaitingCallsAreBoundedAndHoldUpNoHealthReport(t *testing.T) {
	// Field 9 is unknown, and has 1,000,000 bytes.
	large := "\x04\x4a\xc0\x84\x3d" + strings.Repeat("x", 1e6)
	for message, limit := range map[string]int{"\x04": 256, large: 4} {
		server := &sdktest.Recorder{Accepts: make(chan struct{})}
		c := dial(t, server)
		for id := range limit + 1 {
			c.send(head(strconv.Itoa(id), "AcceptPlayerSession"), message)
		}
		c.hears(fmt.Sprintf(`^43%d\[false,.*may wait for an answer`, limit))
		c.send(head("999", "ReportHealth"), healthy)
		c.hears(`^43999\[true\]$`)
		close(server.Accepts)
		for range limit {
			c.hears(`^43\d+\[true\]$`)
		}
	}
}

func TestPollingIsRefused(t *testing.T) {
	response := httptest.NewRecorder()
	Serve(response, httptest.NewRequest(http.MethodGet, "/socket.io/?EIO=3&transport=polling", nil), &sdktest.Recorder{})
	if response.Code != http.StatusUpgradeRequired || !strings.Contains(response.Body.String(), "only WebSockets") {
		t.Errorf("got %d %s", response.Code, response.Body)
	}
}

// FuzzFrames reads lines as frames. Unless they end the connection, they must leave a decoder that reads the next call right.
func FuzzFrames(f *testing.F) {
	for _, e := range exchanges {
		if frames := strings.Join(e.frames, "\n"); len(frames) < 1000 {
			f.Add(frames, []byte("\x08\x01"))
		}
	}
	wellFormedID := regexp.MustCompile(`^\d{0,15}$`)
	f.Fuzz(func(t *testing.T, frames string, message []byte) {
		const maxCloseReason = 123
		var d decoder
		for frame := range strings.SplitSeq(frames, "\n") {
			decode := d.text
			if isBinary(frame) {
				decode = d.binary
			}
			p, err := decode([]byte(frame))
			if err != nil && (!fault.Invalid.Is(err) || len(err.Error()) > maxCloseReason) || !wellFormedID.MatchString(p.id) {
				t.Fatalf("%q gave %+v, %v", frame, p, err)
			}
			if err != nil {
				return
			}
		}
		for d.missing > 0 {
			_, _ = d.binary([]byte{4})
		}
		_, _ = d.text([]byte(`451-5["m",{}]`))
		attached, _ := d.binary(append([]byte{4}, message...))
		inline, _ := d.text([]byte(`425["m","` + base64.StdEncoding.EncodeToString(message) + `"]`))
		for _, p := range []packet{attached, inline} {
			if p.kind != event || p.id != "5" || p.name != "m" || p.refusal != nil || !bytes.Equal(p.data, message) {
				t.Fatalf("the next call is %+v", p)
			}
		}
	})
}
