package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/dialing"
)

// frame has every field that the service sends. A value of another type fails the whole frame, as in the official SDKs.
type frame struct {
	Action, ErrorMessage                    string
	RequestID                               string `json:"RequestId"`
	StatusCode                              int
	GameSessionID                           string `json:"GameSessionId"`
	GameSessionName, GameSessionData        string
	MaximumPlayerSessionCount               int
	GameProperties                          map[string]string
	TerminationTime                         int64
	NextToken, CertificatePath, ComputeName string
	MatchmakerData, UpdateReason            string
	TicketID                                string `json:"TicketId"`
	BackfillTicketID                        string `json:"BackfillTicketId"`
	GameSession                             struct{ Name, MatchmakerData string }
	PlayerSessions                          []struct {
		PlayerSessionID    string `json:"PlayerSessionId"`
		PlayerID           string `json:"PlayerId"`
		PlayerData, Status string
	}
}

// gameLift is a client of the GameLift Server SDK 5 protocol with the strictest habit of each official SDK:
// TLS 1.2 only, a slash added to the path, a session dropped unless it is ready, no second
// ActivateServerProcess and no resent seat call after a reconnection, and no reconnection after a polite close.
type gameLift struct {
	address  string
	ready    atomic.Bool
	current  atomic.Pointer[frame]
	stopAt   atomic.Int64
	dialled  atomic.Int64
	finished chan error

	mu      sync.Mutex
	socket  *websocket.Conn
	waiting map[string]chan frame
	updates []frame
}

func connectGameLift() (*gameLift, error) {
	query := url.Values{
		"Authorization": {os.Getenv("GAMELIFT_SDK_AUTH_TOKEN")}, "ComputeId": {os.Getenv("GAMELIFT_SDK_HOST_ID")},
		"FleetId": {os.Getenv("GAMELIFT_SDK_FLEET_ID")}, "pID": {os.Getenv("GAMELIFT_SDK_PROCESS_ID")},
		"IdempotencyToken": {rand.Text()}, "sdkLanguage": {"Cpp"}, "sdkVersion": {"5.4.0"},
	}
	g := &gameLift{address: os.Getenv("GAMELIFT_SDK_WEBSOCKET_URL") + "/?" + query.Encode(), finished: make(chan error, 4), waiting: map[string]chan frame{}}
	if !strings.HasPrefix(g.address, "wss://") {
		return nil, errors.New("the C++ SDK speaks only TLS")
	}
	socket, err := g.dial()
	if err == nil {
		go g.listen(socket)
	}
	return g, err
}

func (g *gameLift) dial() (*websocket.Conn, error) {
	caFile := ""
	if *light {
		caFile = os.Getenv("NODE_EXTRA_CA_CERTS")
	}
	trust, err := dialing.Trusting(caFile)
	if err != nil {
		return nil, err
	}
	trust.MaxVersion = tls.VersionTLS12
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	socket, _, err := websocket.Dial(context.Background(), g.address, &websocket.DialOptions{HTTPClient: client})
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(-1)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.socket = socket
	g.dialled.Add(1)
	return socket, nil
}

func (g *gameLift) listen(socket *websocket.Conn) {
	for {
		kind, data, err := socket.Read(context.Background())
		if status := websocket.CloseStatus(err); status == websocket.StatusNormalClosure || status == websocket.StatusGoingAway {
			log.Fatal("the service closed the socket for good")
		}
		if err != nil {
			_ = socket.CloseNow()
			for socket, err = g.dial(); err != nil; socket, err = g.dial() {
				time.Sleep(100 * time.Millisecond)
			}
			continue
		}
		var f frame
		if err := json.Unmarshal(data, &f); err != nil || kind != websocket.MessageText {
			log.Fatalf("unreadable frame %s: %v", data, err)
		}
		g.dispatch(f)
	}
}

func (g *gameLift) dispatch(f frame) {
	g.mu.Lock()
	reply := g.waiting[f.RequestID]
	g.mu.Unlock()
	switch {
	case reply != nil:
		reply <- f
	case f.RequestID != "":
	case f.Action == "CreateGameSession" && !g.ready.Load():
		log.Fatal("a session came before the process was ready")
	case f.Action == "CreateGameSession" && g.current.Swap(&f) != nil:
		log.Fatal("a second session came")
	case f.Action == "CreateGameSession":
		go g.activate()
	case f.Action == "UpdateGameSession":
		g.mu.Lock()
		g.updates = append(g.updates, f)
		g.mu.Unlock()
	case f.Action == "TerminateProcess":
		if g.stopAt.Store(f.TerminationTime); !*stubborn {
			go func() { _, _ = g.endSession() }()
		}
	}
}

func (g *gameLift) activate() {
	if !mayAcknowledge() {
		return
	}
	reply, err := g.call("ActivateGameSession", map[string]any{})
	if reply.StatusCode == 0 {
		// The call went into a socket that was already dead. The C++ SDK sends it again, too.
		_, err = g.call("ActivateGameSession", map[string]any{})
	}
	if err != nil {
		g.finished <- err
	} else if *matchTime > 0 {
		time.Sleep(*matchTime)
		_, _ = g.endSession()
	}
}

func (g *gameLift) call(action string, request map[string]any) (frame, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	id, reply := rand.Text(), make(chan frame, 1)
	request["Action"], request["RequestId"] = action, id
	if session := g.current.Load(); session != nil && request["PlayerId"] == nil {
		request["GameSessionId"] = session.GameSessionID
	}
	data, err := json.Marshal(request)
	for sent := false; err == nil && !sent; err = ctx.Err() {
		g.mu.Lock()
		g.waiting[id] = reply
		socket := g.socket
		g.mu.Unlock()
		if sent = socket.Write(ctx, websocket.MessageText, data) == nil; !sent {
			time.Sleep(50 * time.Millisecond)
		}
	}
	select {
	case f := <-reply:
		if f.StatusCode != http.StatusOK || f.Action != action {
			return f, fmt.Errorf("%s %d: %s", f.Action, f.StatusCode, f.ErrorMessage)
		}
		return f, nil
	case <-ctx.Done():
		return frame{}, fmt.Errorf("%s: no reply", action)
	}
}

func (g *gameLift) run() error {
	if _, err := g.call("ActivateServerProcess", map[string]any{"SdkVersion": "5.4.0", "SdkLanguage": "Cpp", "Port": *port, "LogPaths": nil}); err != nil {
		return err
	}
	g.ready.Store(true)
	for {
		if !mute.Load() {
			go g.call("HeartbeatServerProcess", map[string]any{"HealthStatus": !sick.Load()}) //nolint:errcheck // the SDKs only log it
		}
		select {
		case err := <-g.finished:
			time.Sleep(50 * time.Millisecond) // for the answer to "end"
			return err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (g *gameLift) join(seat string) (string, error) {
	_, err := g.call("AcceptPlayerSession", map[string]any{"PlayerSessionId": seat})
	return "", err
}

func (g *gameLift) leave(seat string) error {
	_, err := g.call("RemovePlayerSession", map[string]any{"PlayerSessionId": seat})
	return err
}

// seats pages through the list two at a time, and returns it in the shape of Berth's SDK.
func (g *gameLift) seats() (any, error) {
	var seats []map[string]string
	for token := ""; ; {
		page, err := g.call("DescribePlayerSessions", map[string]any{"Limit": 2, "NextToken": token})
		for _, s := range page.PlayerSessions {
			seats = append(seats, map[string]string{"ID": s.PlayerSessionID, "Player": s.PlayerID, "Data": s.PlayerData, "State": strings.ToLower(s.Status)})
		}
		if token = page.NextToken; token == "" {
			return seats, err
		}
	}
}

func (g *gameLift) setJoining(open bool) error {
	_, err := g.call("UpdatePlayerSessionCreationPolicy", map[string]any{"PlayerSessionPolicy": map[bool]string{true: "ACCEPT_ALL", false: "DENY_ALL"}[open]})
	return err
}

// endSession also hands its error to run.
func (g *gameLift) endSession() (any, error) {
	_, err := g.call("TerminateServerProcess", map[string]any{})
	g.finished <- err
	return "ok", err
}

func (g *gameLift) session() any {
	f := g.current.Load()
	return map[string]any{"ID": f.GameSessionID, "Name": f.GameSessionName, "Seats": f.MaximumPlayerSessionCount, "Data": f.GameSessionData, "Properties": f.GameProperties}
}

func (g *gameLift) termination() any {
	if g.stopAt.Load() == 0 {
		return struct{}{}
	}
	return map[string]any{"Time": time.UnixMilli(g.stopAt.Load())}
}

func (g *gameLift) certificate() (any, error) {
	f, err := g.call("GetComputeCertificate", map[string]any{})
	content, readErr := os.ReadFile(f.CertificatePath)
	return map[string]string{"Name": f.ComputeName, "PEM": string(content)}, errors.Join(err, readErr)
}
