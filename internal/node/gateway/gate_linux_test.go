package gateway

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/presence"
)

func TestTwentyPlayersCauseOneWake(t *testing.T) {
	w := newRig(t).world(Asleep)
	var clients []peer
	for range 19 {
		clients = append(clients, w.dial("tcp").say("early"))
	}
	clients = append(clients, w.dial("udp").say("one").say("two").say("three"))
	for _, client := range clients {
		equal(t, "spliced while asleep", spliced(w.record(client, opened)), false)
	}
	equal(t, "wakes", w.wakesSoFar(), 1)

	w.gate(Waking)
	clients = append(clients, w.dial("tcp").say("early"))
	w.record(clients[20], opened)
	w.gate(Open)
	for range 20 {
		w.accept().expect("early")
	}
	for _, want := range []string{"one", "two", "three"} {
		w.hear(want)
	}
	for _, client := range clients {
		if record := w.record(client, spliced); !record.ServerWasAsleep || record.Wait <= 0 {
			t.Fatalf("record: %+v", record)
		}
	}
	equal(t, "wakes", w.wakesSoFar(), 1)
}

func TestHeldStreamLosesNothing(t *testing.T) {
	r := newRig(t)
	w := r.world(Waking)
	var stop atomic.Bool
	var written atomic.Int64
	poured := pour(w.dial("tcp"), &stop, &written)
	awaitStall(r.world(Open), &written)
	stop.Store(true)
	w.gate(Open)
	equal(t, "stream", <-drink(w.accept()), <-poured)
}

func TestHeldClientMayFinishOrLeave(t *testing.T) {
	w := newRig(t).world(Waking)
	finished, left := w.dial("tcp").say("all"), w.dial("tcp")
	check(finished.Conn.(*net.TCPConn).CloseWrite())
	check(left.Close())
	equal(t, "reason", w.record(left, ended).Reason, reasonClientClosed)
	w.gate(Open)
	server := w.accept()
	server.expect("all")
	server.expectEnd()
	server.say("answer")
	finished.expect("answer")
}

func TestQueueOfAFlowIsBounded(t *testing.T) {
	w := newRig(t).world(Waking)
	client := w.dial("udp")
	for i := range maxFlowQueue.count + 5 {
		client.say(fmt.Sprint(i))
	}
	w.awaitRefused(refusedByQueue, 5)
	w.gate(Open)
	for i := range maxFlowQueue.count {
		w.hear(fmt.Sprint(i))
	}
	w.exchange(client, "next", "pong")
}

func TestQueueOfAWorldIsBounded(t *testing.T) {
	w := newRig(t).world(Waking)
	const size = 60_000
	for i := range maxWorldQueue.bytes/size + 1 {
		equal(t, fmt.Sprint("refusals after ", i), w.survey().Refused[refusedByQueue], 0)
		w.record(w.dial("udp").say(strings.Repeat("x", size)), opened)
	}
	equal(t, "refusals", w.survey().Refused[refusedByQueue], 1)
}

func TestHeldFlowsGiveUp(t *testing.T) {
	w := newRig(t).world(Asleep, func(route *Route) { route.Patience = 50 * time.Millisecond })
	stream := w.dial("tcp")
	for _, client := range []peer{stream, w.dial("udp").say("hello")} {
		if record := w.record(client, ended); record.Reason != reasonPatience || record.Wait < w.Patience {
			t.Fatalf("record: %+v", record)
		}
	}
	stream.expectEnd()
}

func TestShutGateSaysWhyInTheRecordsOnly(t *testing.T) {
	w := newRig(t).world(Open)
	player, server := w.join()
	w.gate(Waking)
	held := []peer{w.dial("tcp"), w.dial("udp").say("hello")}
	w.record(held[0], opened)
	w.record(held[1], opened)
	w.Gate.Reason = "The save is damaged."
	w.gate(Shut)
	late := w.dial("tcp")
	for _, client := range append(held, late) {
		equal(t, "reason", w.record(client, ended).Reason, w.Gate.Reason)
	}
	held[0].expectEnd()
	late.expectEnd()
	converse(player, server)
	equal(t, "wakes", w.wakesSoFar(), 0)
}

func TestPortThatDoesNotWake(t *testing.T) {
	w := newRig(t).world(Asleep, func(route *Route) { route.Ports[0].Wakes = false })
	equal(t, "reason", w.record(w.dial("tcp"), ended).Reason, reasonDoesNotWake)
	equal(t, "wakes", w.wakesSoFar(), 0)
	w.gate(Waking)
	client := w.dial("tcp")
	w.record(client, opened)
	w.gate(Open)
	converse(client, w.accept())
}

func TestWakeRate(t *testing.T) {
	w := newRig(t).world(Asleep, func(route *Route) { route.Policy.WakesPerHour = 2 })
	for wakes := range 2 {
		client := w.dial("tcp")
		w.awaitWakes(wakes + 1)
		w.gate(Open)
		converse(client, w.accept())
		w.gate(Asleep)
	}
	equal(t, "reason", w.record(w.dial("tcp"), ended).Reason, reasonWakeRate)
	equal(t, "refusals", w.survey().Refused[refusedByWakeRate], 1)
	equal(t, "wakes", w.wakesSoFar(), 2)
}

func TestSplicedFlowsSleepWithTheGame(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	player := w.dial("udp")
	source := w.exchange(player, "ping", "pong")
	w.gate(Asleep)
	equal(t, "wakes", w.wakesSoFar(), 0)
	client.say("back")
	w.awaitWakes(1)
	w.gate(Open)
	server.expect("back")

	w.gate(Asleep)
	player.say("back")
	w.awaitWakes(2)
	w.gate(Open)
	equal(t, "source", w.hear("back"), source)
	equal(t, "flows", len(w.records()), 2)
}

func TestNewRunEndsStreamsAndMovesDatagrams(t *testing.T) {
	w := newRig(t).world(Open)
	client, _ := w.join()
	player := w.dial("udp")
	source := w.exchange(player, "ping", "pong")
	w.bootGame()
	w.gate(Open)
	client.expectEnd()
	equal(t, "reason", w.record(client, ended).Reason, reasonGameEnded)
	equal(t, "source address", w.exchange(player, "ping", "pong").Addr(), source.Addr())
	w.record(player, func(f presence.Flow) bool { return f.BackendAddress == w.Gate.Run })
	equal(t, "flows", len(w.records()), 2)
}

func (w *testWorld) hush(since time.Time) bool { return must(w.Hush(w.ctx, w.World, since)) }

func TestHush(t *testing.T) {
	w := newRig(t).world(Open)
	before := w.survey()
	client := w.dial("tcp")
	server := w.accept()
	equal(t, "hushed after an arrival", w.hush(before.At), false)

	converse(client, server)
	live := w.survey()
	equal(t, "live for", live.LiveUntil.Sub(live.LastTraffic), w.Window)
	equal(t, "hushed with a live player", w.hush(live.At), false)

	w.Window = time.Nanosecond
	w.set()
	converse(client, server)
	equal(t, "hushed after traffic", w.hush(live.At), false)

	// The game's own chatter is no sign of a player.
	quiet := w.survey()
	client.say("last")
	server.expect("last")
	equal(t, "hushed with a request unanswered", w.hush(quiet.At), false)
	server.say("tick")
	client.expect("tick")
	quiet = w.survey()
	server.say("tock")
	client.expect("tock")
	equal(t, "hushed", w.hush(quiet.At), true)
	client.say("again")
	w.awaitWakes(1)
}

func TestAGameThatIsSlowToAnswerItsFirstPlayerIsNotFrozenAgain(t *testing.T) {
	w := newRig(t).world(Open)
	client := w.dial("tcp").say("let me in")
	server := w.accept()
	server.expect("let me in")
	waiting := w.survey()
	equal(t, "live", waiting.LiveUntil.After(waiting.At), true)
	equal(t, "hushed", w.hush(waiting.At), false)
	check(client.Close())
	server.expectEnd()
	equal(t, "hushed once the client has given up", w.hush(w.survey().At), true)
}

func TestLists(t *testing.T) {
	w := newRig(t).world(Asleep, func(route *Route) {
		route.Policy.Allow, route.Policy.Deny = []string{"127.0.0.0/29"}, []string{"127.0.0.3"}
	})
	w.dialFrom("tcp", "127.0.0.3", "127.0.0.1").expectEnd()
	w.dialFrom("udp", "127.0.0.9", "127.0.0.1").say("hello")
	w.awaitRefused(refusedByDeny, 1)
	w.awaitRefused(refusedByAllow, 1)
	equal(t, "wakes", w.wakesSoFar(), 0)
	equal(t, "records", len(w.records()), 0)

	w.gate(Open)
	client, _ := w.join()
	w.Policy.Deny = []string{"127.0.0.1"}
	w.set()
	client.expectEnd()
	equal(t, "reason", w.record(client, ended).Reason, reasonListed)
}

func TestLimitsOnFlows(t *testing.T) {
	w := newRig(t).world(Open, func(route *Route) { route.Policy.Flows, route.Policy.FlowsPerAddress = 3, 2 })
	w.join()
	w.join()
	w.dial("tcp").expectEnd()
	equal(t, "refusals", w.survey().Refused[refusedByAddressFlows], 1)

	unanswered := w.dialFrom("udp", "127.0.0.2", "127.0.0.1").say("hello")
	w.hear("hello")
	w.exchange(w.dialFrom("udp", "127.0.0.3", "127.0.0.1"), "ping", "pong")
	if reason := w.record(unanswered, ended).Reason; !slices.Contains([]string{reasonEvicted, reasonUnanswered}, reason) {
		t.Fatalf("reason: %s", reason)
	}
	w.dialFrom("tcp", "127.0.0.4", "127.0.0.1").expectEnd()
	equal(t, "refusals", w.survey().Refused[refusedByFlows], 1)
}
