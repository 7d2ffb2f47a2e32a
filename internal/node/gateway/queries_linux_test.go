package gateway

import (
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/testrig"
)

const (
	minecraftStatus = "\x08\x00\xf2\x05\x01x\x63\xdd\x01" + "\x01\x00"
	minecraftLogin  = "\x08\x00\xf2\x05\x01x\x63\xdd\x02" + "\x05\x00\x03bob"
	minecraftPing   = "\x09\x0112345678"
	minecraftReply  = "\x09\x00\x07{\"a\":1}"
	openttdQuery    = "\x03\x00\x07"
	openttdReply    = "\x07\x00\x06info"
	openttdJoin     = "\x08\x00\x0213.0\x00"
	oob             = "\xff\xff\xff\xff"
)

// relayQuery passes a query over TCP to the game, and its reply back in two pieces.
func (w *testWorld) relayQuery(query, reply string) {
	w.t.Helper()
	client := w.dial("tcp").say(query)
	server := w.accept()
	server.expect(query)
	for _, piece := range []string{reply[:2], reply[2:]} {
		server.say(piece)
		client.expect(piece)
	}
}

func (w *testWorld) expectNoPlayer() {
	w.t.Helper()
	survey := w.survey()
	equal(w.t, "players' flows", len(survey.Flows), 0)
	equal(w.t, "last traffic is zero", survey.LastTraffic.IsZero(), true)
}

func TestMinecraftStatusIsAnsweredAsleep(t *testing.T) {
	w := newRig(t).world(Open, speaking(game.Minecraft))
	before := w.survey()
	w.relayQuery(minecraftStatus, minecraftReply)
	equal(t, "hushed", w.hush(before.At), true)

	browser := w.dial("tcp").say(minecraftStatus)
	browser.expect(minecraftReply)
	// What the gateway has begun, it finishes.
	w.gate(Open)
	browser.say(minecraftPing).expect(minecraftPing)
	browser.expectEnd()
	check(browser.Close())
	if record := w.record(browser, ended); !record.Query || !record.ServerWasAsleep || spliced(record) || record.Wait != 0 {
		t.Fatalf("record: %+v", record)
	}
	w.expectNoPlayer()
	equal(t, "wakes", w.wakesSoFar(), 0)
}

func TestOnlyAMinecraftLoginWakes(t *testing.T) {
	w := newRig(t).world(Asleep, speaking(game.Minecraft))
	for _, client := range []peer{w.dial("tcp"), w.dial("tcp").say("\x03junk"), w.dial("tcp").say(minecraftStatus)} {
		client.expectEnd()
		equal(t, "reason", w.record(client, ended).Reason, reasonNoJoin)
	}
	equal(t, "wakes", w.wakesSoFar(), 0)
	player := w.dial("tcp").say(minecraftLogin)
	w.awaitWakes(1)
	w.gate(Open)
	w.accept().expect(minecraftLogin)
	if record := w.record(player, spliced); record.Query || !record.ServerWasAsleep || record.Wait <= 0 {
		t.Fatalf("record: %+v", record)
	}
}

func TestMinecraftPlayerIsTurnedAwayPolitely(t *testing.T) {
	w := newRig(t).world(Shut, speaking(game.Minecraft), func(route *Route) { route.Gate.Reason = "A secret path is missing." })
	player := w.dial("tcp").say(minecraftLogin)
	if farewell := string(must(io.ReadAll(player))); !strings.Contains(farewell, "not available") || strings.Contains(farewell, "secret") {
		t.Fatalf("farewell: %q", farewell)
	}
	if record := w.record(player, ended); record.Query || record.Reason != w.Gate.Reason {
		t.Fatalf("record: %+v", record)
	}
}

func TestUnknownTrafficIsAPlayersOnceTheGameAnswers(t *testing.T) {
	r := newRig(t)
	streams, datagrams := r.world(Open, speaking(game.OpenTTD)), r.world(Open, speaking(game.Quake3))
	client, _ := streams.join()
	streams.record(client, playing)
	player := datagrams.dial("udp")
	datagrams.exchange(player, "\x01\x00\x00\x00in a game", "snapshot")
	datagrams.record(player, playing)
	equal(t, "hushed", datagrams.hush(datagrams.survey().At), false)
}

func TestOpenTTDJoinAfterGameInfo(t *testing.T) {
	w := newRig(t).world(Open, speaking(game.OpenTTD))
	w.relayQuery(openttdQuery, openttdReply)
	w.exchange(w.dial("udp"), "\x03\x00\x00", "found")
	w.expectNoPlayer()
	w.gate(Asleep)
	client := w.dial("tcp").say(openttdQuery)
	client.expect(openttdReply)
	equal(t, "wakes", w.wakesSoFar(), 0)
	client.say(openttdJoin)
	w.awaitWakes(1)
	w.gate(Open)
	w.accept().expect(openttdJoin)
}

func TestQuake3BrowsesAndJoinsOnOneSocket(t *testing.T) {
	w := newRig(t).world(Open, speaking(game.Quake3))
	client := w.dial("udp")
	w.exchange(client, oob+"getinfo old", oob+"infoResponse\n\\challenge\\old\\mapname\\dm1")
	w.expectNoPlayer()
	w.gate(Asleep)
	client.say(oob + "getstatus").say(oob + "getinfo new").expect(oob + "infoResponse\n\\mapname\\dm1\\challenge\\new")
	equal(t, "wakes", w.wakesSoFar(), 0)

	client.say(oob + "getchallenge 1")
	w.awaitWakes(1)
	w.gate(Open)
	w.hear(oob + "getchallenge 1")
	w.exchange(client, oob+"connect", oob+"connectResponse")
	if record := w.survey().Flows[0]; !record.ServerWasAsleep || record.Wait <= 0 {
		t.Fatalf("record: %+v", record)
	}
	// Back in the server browser, the player keeps nothing awake.
	left := time.Now()
	w.exchange(client, oob+"getinfo", oob+"infoResponse\n\\mapname\\dm2")
	if last := w.survey().LastTraffic; last.IsZero() || last.After(left) {
		t.Fatalf("the last traffic is at %s, and the player left at %s", last, left)
	}
}

func TestStoredAnswersAreRateLimited(t *testing.T) {
	w := newRig(t).world(Open, speaking(game.Quake3))
	client := w.dial("udp")
	w.exchange(client, oob+"getstatus", oob+"statusResponse\n\\a\\b\n")
	w.gate(Asleep)
	testrig.Await(t, "queries go unanswered", func() bool {
		for range 2 * answersPerAddress.burst {
			client.say(oob + "getstatus")
		}
		return w.survey().Refused[refusedByAnswerRate] > 0
	})
	client.expect(oob + "statusResponse\n\\a\\b\n")
}

func TestTeeworldsTokenWakesButKeepsNothingAwake(t *testing.T) {
	const token, connect = "\x04\x00\x00\xff\xff\xff\xff\x05ABCD", "\x04\x00\x00WXYZ\x01ABCD"
	w := newRig(t).world(Asleep, speaking(game.Teeworlds))
	w.record(w.dial("udp").say("\x21WXYZABCD"+oob+"gie3"), opened)
	equal(t, "wakes", w.wakesSoFar(), 0)
	client := w.dial("udp").say(token)
	w.awaitWakes(1)
	w.gate(Open)
	w.hear(token)
	w.exchange(client, token, "\x04\x00\x00ABCD\x05WXYZ")
	w.expectNoPlayer()
	w.exchange(client, connect, "\x04\x00\x00ABCD\x02")
	if record := w.record(client, playing); !record.ServerWasAsleep || record.Wait <= 0 {
		t.Fatalf("record: %+v", record)
	}
}

func TestQueryPortHasNoPlayers(t *testing.T) {
	w := newRig(t).world(Open, func(route *Route) { route.Ports[0].OnlyQueries = true })
	w.join()
	w.exchange(w.dial("udp"), "ping", "pong")
	w.expectNoPlayer()
	w.gate(Asleep)
	w.record(w.dial("tcp").say("hello"), opened)
	w.record(w.dial("udp").say("hello"), opened)
	equal(t, "wakes", w.wakesSoFar(), 0)
}

func TestQueriesGiveWayToHeldPlayers(t *testing.T) {
	w := newRig(t).world(Waking, speaking(game.Source), func(route *Route) { route.Policy.Flows = 1 })
	w.record(w.dial("udp").say(oob+"TSource Engine Query\x00"), opened)
	w.record(w.dial("udp").say(oob+"qconnect"), playing)
	w.dial("udp").say(oob + "TSource Engine Query\x00")
	w.awaitRefused(refusedByFlows, 1)
	w.gate(Open)
	w.hear(oob + "qconnect")
}

func TestRefreshedReplySurvivesTheGatewayButNotTheWorld(t *testing.T) {
	w := newRig(t).world(Open, speaking(game.OpenTTD), func(route *Route) { route.Policy.Proxy = world.ProxyV1 })
	go func(streams *net.TCPListener) {
		for conn, err := streams.Accept(); err == nil; conn, err = streams.Accept() {
			const want = "PROXY UNKNOWN\r\n" + openttdQuery
			if got, _ := io.ReadAll(io.LimitReader(conn, int64(len(want)))); string(got) == want {
				_, _ = conn.Write([]byte(openttdReply))
			}
			_ = conn.Close()
		}
	}(w.streams)
	stored := func() bool {
		_, err := os.Stat(repliesPath(w.dir, w.World))
		return err == nil
	}
	testrig.Await(t, "the game answers in time", func() bool { return w.Refresh(w.ctx, w.World) == nil })
	testrig.Await(t, "the reply is stored", stored)
	w.gate(Asleep)
	w.kill(syscall.SIGKILL)
	w.survey()
	w.dial("tcp").say(openttdQuery).expect(openttdReply)
	check(w.Remove(w.ctx, w.World))
	equal(t, "stored", stored(), false)
}

func TestRefreshOfASilentGameFails(t *testing.T) {
	w := newRig(t).world(Open, speaking(game.Quake3))
	if err := w.Refresh(w.ctx, w.World); err == nil || !strings.Contains(err.Error(), "port game") {
		t.Fatalf("error: %v", err)
	}
}
