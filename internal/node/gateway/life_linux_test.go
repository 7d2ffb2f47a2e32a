package gateway

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/testrig"
)

func TestGatewayRunsOnlyWhileThereAreWorlds(t *testing.T) {
	r := newRig(t)
	check(errors.Join(r.KeepOnly(r.ctx, nil), r.Remove(r.ctx, "unknown"), r.Restart(r.ctx)))
	equal(t, "pid before the first route", r.pid(), 0)

	kept, dropped := r.world(Open), r.world(Open)
	equal(t, "session", must(unix.Getsid(r.pid())), r.pid())
	client, _ := dropped.join()
	check(r.KeepOnly(r.ctx, []string{kept.World}))
	client.expectEnd()
	equal(t, "reason", dropped.record(client, ended).Reason, reasonRemoved)
	check(CheckPort(loopback, dropped.Ports[0]))
	kept.join()

	check(r.Remove(r.ctx, kept.World))
	r.awaitExit(r.pid())
	kept.set()
	kept.join()
	equal(t, "runs", r.distinctRuns(), 2)
}

func TestGatewayLeaves(t *testing.T) {
	for name, cause := range map[string]func(*rig){
		"at SIGTERM":            func(r *rig) { check(syscall.Kill(r.pid(), syscall.SIGTERM)) },
		"without its directory": func(r *rig) { check(os.RemoveAll(r.dir)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newRig(t).world(Open)
			pid := w.pid()
			w.Close()
			cause(w.rig)
			w.awaitExit(pid)
		})
	}
}

func TestAgentComesAndGoes(t *testing.T) {
	r := newRig(t)
	open, asleep := r.world(Open), r.world(Asleep)
	player, server := open.join()
	asleep.dial("tcp")
	asleep.awaitWakes(1)
	r.Close()

	converse(player, server)
	visitor, visited := open.join()
	check(visitor.Close())
	visited.expectEnd()
	check(visited.Close())

	r.attach()
	asleep.awaitWakes(2)
	open.record(visitor, ended)
	equal(t, "flows in the survey", len(open.survey().Flows), 2)
	equal(t, "runs", r.distinctRuns(), 1)
	converse(player, server)
}

func TestRefusedRecordsAreOfferedAgain(t *testing.T) {
	w := newRig(t).world(Open)
	w.noting(func() { w.refusal = errors.New("the disk is full") })
	client, _ := w.join()
	equal(t, "records", len(w.records()), 0)
	w.noting(func() { w.refusal = nil })
	w.record(client, spliced)
}

func TestDatagramPlayersResumeAfterAKill(t *testing.T) {
	r := newRig(t)
	w, hushed := r.world(Open), r.world(Open)
	equal(t, "hushed", hushed.hush(hushed.survey().At), true)
	player := w.dial("udp")
	source := w.exchange(player, "ping", "pong")
	client, _ := w.join()

	r.kill(syscall.SIGKILL)
	client.expectEnd()
	survey := w.survey()
	equal(t, "live although unheard", survey.LiveUntil.After(survey.At), true)
	equal(t, "hushed although unheard", w.hush(survey.At), false)
	equal(t, "source", w.exchange(player, "ping", "pong"), source)
	equal(t, "runs", r.distinctRuns(), 2)

	hushed.survey()
	hushed.dial("tcp")
	hushed.awaitWakes(1)
}

func TestStuckGatewayIsReplaced(t *testing.T) {
	w := newRig(t).world(Open)
	check(syscall.Kill(w.pid(), syscall.SIGSTOP))
	testrig.Await(t, "another gateway answers", func() bool { return w.survey().LiveUntil.Unix() > 0 })
	w.join()
	equal(t, "runs", w.distinctRuns(), 2)
}

func TestGracefulRestartDropsNobody(t *testing.T) {
	r := newRig(t)
	w, asleep := r.world(Open), r.world(Asleep, speaking(game.Minecraft))
	client, server := w.join()
	stalledClient, stalledServer := w.join()
	var stop atomic.Bool
	var written, stalled atomic.Int64
	pouredStalled := pour(stalledServer, &stop, &stalled)
	awaitStall(w, &stalled)
	// More than one message of descriptors.
	var players []peer
	for range descriptorsPerMessage {
		players = append(players, w.dial("udp"))
		w.exchange(players[len(players)-1], "ping", "pong")
	}
	held, queued := asleep.dial("tcp").say(minecraftLogin), r.world(Waking)
	queued.record(queued.dial("udp").say("queued"), opened)
	asleep.record(held, playing)
	r.noting(func() { r.refusal = errors.New("the disk is full") })
	unconfirmed, _ := w.join()

	pouredUp, pouredDown, drunkUp, drunkDown := pour(client, &stop, &written), pour(server, &stop, &written), drink(server), drink(client)
	for _, restart := range []func(){func() { check(r.Restart(r.ctx)) }, func() { r.kill(syscall.SIGHUP) }} {
		pid, before := r.pid(), written.Load()
		testrig.Await(t, "bytes flow", func() bool { return written.Load() > before })
		restart()
		r.awaitExit(pid)
		equal(t, "a successor runs", isRunning(r.pid()), true)
	}
	stop.Store(true)
	equal(t, "stream to the game", <-drunkUp, <-pouredUp)
	equal(t, "stream to the client", <-drunkDown, <-pouredDown)
	equal(t, "stalled stream", <-drink(stalledClient), <-pouredStalled)

	r.noting(func() { r.refusal = nil })
	w.record(unconfirmed, spliced)
	for _, player := range players {
		equal(t, "source", w.exchange(player, "ping", "pong").Addr().String(), w.record(player, spliced).SourceIP)
	}
	equal(t, "flows", len(w.records()), len(players)+4)
	asleep.gate(Open)
	asleep.accept().expect(minecraftLogin)
	queued.gate(Open)
	queued.hear("queued")
	equal(t, "runs", r.distinctRuns(), 1)
}

func TestFailedSuccessorChangesNothing(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	pid := w.pid()
	for _, script := range []string{"exit 1", "printf x >&3; head -c 100 <&3 >/dev/null"} {
		w.Close()
		w.program = filepath.Join(t.TempDir(), "broken")
		writeProgram(w.program, []byte("#!/bin/sh\n"+script+"\n"))
		w.attach()
		if err := w.Restart(w.ctx); !strings.Contains(fmt.Sprint(err), "successor failed") {
			t.Fatalf("error: %v", err)
		}
		equal(t, "pid", w.pid(), pid)
		converse(client, server)
	}
}

func writeProgram(path string, content []byte) {
	// A child that was forked meanwhile would keep the file busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(os.WriteFile(path, content, 0o700))
}

func TestAgentOfAnotherBuildUpgradesTheGateway(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	pid := w.pid()
	w.Close()
	w.attach()
	w.survey()
	equal(t, "pid with the same build", w.pid(), pid)

	w.Close()
	upgraded := filepath.Join(t.TempDir(), "upgraded")
	writeProgram(upgraded, must(os.ReadFile(w.program)))
	w.program = upgraded
	w.attach()
	w.survey()
	equal(t, "program", must(os.Readlink(fmt.Sprintf("/proc/%d/exe", w.pid()))), must(filepath.EvalSymlinks(upgraded)))
	converse(client, server)
	equal(t, "runs", w.distinctRuns(), 1)
}

func TestLackOfDescriptorsPasses(t *testing.T) {
	w := newRig(t).world(Open)
	player, server := w.join()
	var limit unix.Rlimit
	check(unix.Prlimit(w.pid(), unix.RLIMIT_NOFILE, nil, &limit))
	check(unix.Prlimit(w.pid(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: limit.Max}, nil))
	refused := w.dial("udp").say("hello")
	equal(t, "reason", w.record(refused, ended).Reason, "the gateway could not reach the game: too many open files")
	waiting := w.dial("tcp")
	w.awaitRefused(refusedByDescriptors, 3)
	converse(player, server)
	// A loop that did not rest would have failed thousands of times, and not once in each rest.
	first, second := w.survey(), w.survey()
	if tries := second.Refused[refusedByDescriptors] - first.Refused[refusedByDescriptors]; tries > 1+int64(second.At.Sub(first.At)/acceptRest) {
		t.Fatalf("accept was tried %d times in %s", tries, second.At.Sub(first.At))
	}
	check(unix.Prlimit(w.pid(), unix.RLIMIT_NOFILE, &limit, nil))
	converse(waiting, w.accept())
}
