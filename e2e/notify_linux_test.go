package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

type notification struct {
	ID     string
	Detail struct {
		Type, CustomEventData string
		GameSessionInfo       struct {
			GameSessionArn, IPAddress string
			Port                      int
		}
	}
}

// receive serves a notification target on address. It passes on each event that is signed with the project's key.
func (r rig) receive(address string) <-chan notification {
	key := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(r.Must("token", "signing-key")), "whsec_")))
	events := make(chan notification, 100)
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		id, mac := request.Header.Get("webhook-id"), hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", id, request.Header.Get("webhook-timestamp"), body)
		var event notification
		if json.Unmarshal(body, &event) != nil || event.ID != id || request.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			r.t.Errorf("got %s with %v", body, request.Header)
		}
		events <- event
	})}
	listener := must(net.Listen("tcp", address))
	go func() { _ = server.Serve(listener) }() // it ends with Close
	r.t.Cleanup(func() { server.Close() })
	return events
}

func TestNotificationsOutliveAKillWhileTheirReceiverIsDown(t *testing.T) {
	r := newRig(t)
	up, address := r.Up(), testrig.FreeAddress(t)
	notify := fmt.Sprintf("notify: {url: 'http://%s/events?key=private', data: mine}", address)
	r.apply(arena{sdk: "berth"})
	r.Apply("kind: Queue\nname: main\ndestinations: [arena]\n" + notify)
	r.matchmaker(teamsOf(1, 1, ""), "queue: main\n"+notify)
	r.queue("alice")
	matched := r.awaitTicket(r.queue("bob"), "completed")
	r.awaitOutput(up, "notification target is unavailable")
	r.equal("the target's query is in the log", strings.Contains(up.Output(), "key=private"), false)

	up.Stop(syscall.SIGKILL)
	up.Start()
	events := r.receive(address)
	await(t, "all events have arrived", func() bool { return len(events) >= 5 })
	var types []string
	for range 5 {
		detail := (<-events).Detail
		r.equal("the custom data", detail.CustomEventData, "mine")
		if types = append(types, detail.Type); detail.Type == "MatchmakingSucceeded" {
			r.equal("where the match is", detail.GameSessionInfo, fmt.Sprintf("{%s %s %d}", matched.Session, matched.Host, matched.Ports["game"]))
		}
	}
	// A placement's event waits for no ticket's.
	types = slices.DeleteFunc(types, func(name string) bool { return name == "PlacementFulfilled" })
	r.equal("the matchmaking events", types, []string{"MatchmakingSearching", "MatchmakingSearching", "PotentialMatchCreated", "MatchmakingSucceeded"})
}
