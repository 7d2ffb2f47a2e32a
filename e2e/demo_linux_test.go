package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// demoRun is "berth demo" with the rig's directory as its home, its working directory and its place for temporary files.
type demoRun struct {
	rig
	process        *exec.Cmd
	stdout, stderr string
	exited         chan struct{}
	// servers holds the id of each game process that was seen.
	servers map[string]bool
}

// launchDemo sends standard output to a file, unless it is given another place.
func (r rig) launchDemo(stdout *os.File, args ...string) *demoRun {
	d := &demoRun{rig: r, stdout: r.Path("stdout"), stderr: r.Path("stderr"), exited: make(chan struct{}), servers: map[string]bool{}}
	if stdout == nil {
		stdout = must(os.Create(d.stdout))
	}
	stderr := must(os.Create(d.stderr))
	defer stdout.Close()
	defer stderr.Close()
	d.process = r.Command(context.Background(), append([]string{"demo", "--listen", testrig.FreeAddress(r.t)}, args...)...)
	d.process.Env, d.process.Stdout, d.process.Stderr = append(d.process.Env, "TMPDIR="+r.Dir), stdout, stderr
	must(0, d.process.Start())
	go func() {
		_ = d.process.Wait() // ProcessState has the result
		close(d.exited)
	}()
	r.t.Cleanup(func() {
		d.signal(syscall.SIGTERM)
		if !testrig.Within(testrig.Patience, d.hasExited) {
			d.signal(syscall.SIGKILL)
		}
		if r.t.Failed() {
			r.t.Logf("the demo said:\n%s", d.narration())
		}
	})
	return d
}

func (d *demoRun) signal(signal syscall.Signal) { _ = d.process.Process.Signal(signal) }
func (d *demoRun) narration() string            { return string(must(os.ReadFile(d.stderr))) }
func (d *demoRun) results() string              { return string(must(os.ReadFile(d.stdout))) }

func (d *demoRun) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

// awaitNarration returns the pattern's last group.
func (d *demoRun) awaitNarration(pattern string) string {
	d.t.Helper()
	var found []string
	expression := regexp.MustCompile(pattern)
	await(d.t, "the demo says "+pattern, func() bool {
		exited := d.hasExited()
		if found = expression.FindStringSubmatch(d.narration()); found == nil && exited {
			d.t.Fatalf("the demo has exited without saying %s", pattern)
		}
		return found != nil
	})
	for id := range d.Processes() {
		d.servers[id] = true
	}
	return found[len(found)-1]
}

// connect does what the demo tells its user to do in another terminal.
func (d *demoRun) connect() {
	d.Env = must(envfile.Read(d.awaitNarration(`In another terminal: +\. (\S+) &&`)))
	d.Client = d.As(d.Env[envfile.Token])
}

// awaitEnd also checks that nothing of the demo is left at the moment of its exit.
func (d *demoRun) awaitEnd(status int) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), 2*testrig.Patience)
	defer cancel()
	select {
	case <-d.exited:
	case <-ctx.Done():
		d.t.Fatal("the demo has not ended")
	}
	// A keeper or gateway has the directory in its arguments, and a game in its environment.
	for _, file := range slices.Concat(must(filepath.Glob("/proc/[0-9]*/cmdline")), must(filepath.Glob("/proc/[0-9]*/environ"))) {
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte(d.Dir+"/")) {
			d.t.Errorf("a process is left: %s has %q", file, content)
		}
	}
	for id := range d.servers {
		d.equal("the control groups of "+id, testrig.GroupsOf(id), []string{})
	}
	d.equal("temporary directories", must(filepath.Glob(d.Path("berth-demo-*"))), []string{})
	d.equal("exit status", d.process.ProcessState.ExitCode(), status)
	if noise := regexp.MustCompile(`level=INFO|level=ERROR|DATA RACE|panic`).FindString(d.narration()); noise != "" {
		d.t.Errorf("the narration has %s", noise)
	}
}

func TestDemoSummaryAgreesWithTheRecords(t *testing.T) {
	r := newRig(t)
	// The rig's control has this directory too. A backfill and a wake are due within 10 s.
	data := r.Path("control")
	d := r.launchDemo(nil, "--data", data, "--duration", "40s")
	d.connect()
	ready := must(http.Get(r.Env[envfile.URL] + "/readyz"))
	r.equal("/readyz", ready.StatusCode, http.StatusOK)
	must(0, ready.Body.Close())
	d.awaitNarration("Match 1 starts")
	d.awaitEnd(0)
	summary := d.results()

	r.Env, r.Client = nil, nil
	control, page := r.Control(), &berthv1.Page{Size: 1000}
	matches, backfills, wakes := map[string]int{}, 0, 0
	seated, played := 0, map[string]bool{}
	// Its event marks the end of the demo's.
	r.apply(arena{})
	asleep := false
	for event, err := range r.Client.Events(t.Context(), &berthv1.WatchEventsRequest{Cursor: "0"}) {
		if must(event, err); event.Id == "arena" {
			break
		}
		switch event.Kind + " " + event.State {
		case "seat active":
			seated, played[event.Session] = seated+1, true
		case "world asleep":
			asleep = true
		case "world awake":
			if asleep {
				wakes, asleep = wakes+1, false
			}
		}
	}
	for _, session := range must(r.Client.ListSessions(t.Context(), &berthv1.ListSessionsRequest{Page: page})).Sessions {
		if played[session.Id] {
			matches[session.Region]++
		}
	}
	for _, ticket := range must(r.Client.ListTickets(t.Context(), &berthv1.ListTicketsRequest{Page: page})).Tickets {
		if ticket.Backfill != "" && ticket.State == "completed" {
			backfills++
		}
	}
	if backfills == 0 || wakes == 0 {
		t.Fatalf("%d backfills and %d wakes", backfills, wakes)
	}
	r.contains(strings.Join(strings.Fields(summary), " "), "Wait for a wake",
		fmt.Sprintf("Matches played %d (%d in eu, %d in us) First match", len(played), matches["eu"], matches["us"]),
		fmt.Sprintf("Players seated %d Backfills %d World wakes %d ", seated, backfills, wakes))
	control.Stop(syscall.SIGTERM)

	// A later run counts only its own matches.
	d = r.launchDemo(nil, "--data", data, "--duration", "1ms")
	d.awaitEnd(1)
	r.contains(d.narration(), "no match was played within --duration 1ms")
	r.contains(d.results(), "Matches played   0\n")
	d = r.launchDemo(nil, "--data", data)
	d.awaitNarration("Match 1 starts")
	d.signal(syscall.SIGINT)
	d.awaitEnd(0)
}

// visitor is a signed-in browser, without the page's scripts.
type visitor struct {
	*demoRun
	browser *http.Client
	ctx     context.Context
}

type demoSeat struct{ Seat, Session, URL, Failure string }

func (v visitor) queue(name string) (seat demoSeat) {
	v.t.Helper()
	response := must(v.browser.PostForm(v.Env[envfile.URL]+"/play/queue", url.Values{"name": {name}}))
	defer response.Body.Close()
	for lines := json.NewDecoder(response.Body); lines.More(); {
		must(0, lines.Decode(&seat))
	}
	if seat.Seat == "" {
		v.t.Fatalf("%s: %+v", response.Status, seat)
	}
	return seat
}

// join returns a function that waits for a message with the given text.
func (v visitor) join(address, seat string) (hear func(text string)) {
	conn, _, err := websocket.Dial(v.ctx, address, nil)
	must(0, err)
	v.t.Cleanup(func() { _ = conn.CloseNow() })
	must(0, wsjson.Write(v.ctx, conn, map[string]string{"seat": seat}))
	return func(text string) {
		v.t.Helper()
		for last := []byte{}; !bytes.Contains(last, []byte(text)); {
			_, next, err := conn.Read(v.ctx)
			if err != nil {
				v.t.Fatalf("%v before %s; the last message was %s", err, text, last)
			}
			if last = next; bytes.Contains(last, []byte(`"ending"`)) {
				defer conn.CloseNow()
			}
		}
	}
}

func TestDemoSeatsAVisitorAndLeavesNothingAtSIGTERM(t *testing.T) {
	const name = "<script> é"
	r := newRig(t)
	d := r.launchDemo(nil)
	d.connect()
	ctx, cancel := context.WithTimeout(t.Context(), 3*testrig.Patience)
	defer cancel()
	v := visitor{d, &http.Client{Jar: must(cookiejar.New(nil)), Timeout: testrig.Patience}, ctx}
	must(0, must(v.browser.Get(strings.TrimSpace(d.results()))).Body.Close())
	page := must(v.browser.Get(r.Env[envfile.URL] + "/play/"))
	must(0, page.Body.Close())
	r.contains(page.Header.Get("Content-Security-Policy"), "default-src 'none'", "connect-src 'self' ws://127.0.0.1:*;")

	seat := v.queue(name)
	r.equal("the seat's player", r.seat(seat.Seat).Player, name)
	hear := v.join(seat.URL, seat.Seat)
	hear(`"left":30`)
	v.join(seat.URL, "psess-forged")("that seat is not good here")
	v.join(seat.URL, seat.Seat)("somebody is in that seat already")
	r.Must("kick", seat.Session, name, "--reason", "too good")
	hear(`"cause":"kicked","text":"too good"`)
	d.awaitNarration(name + " takes a seat in match")

	seat = v.queue(name)
	hear = v.join(seat.URL, seat.Seat)
	hear("welcome")
	r.Must("end", seat.Session)
	hear("An operator ended this session.")

	// The demo ends with a player in a match, and with a frozen world.
	d.awaitNarration("campfire is empty, and falls asleep")
	seat = v.queue(name)
	hear = v.join(seat.URL, seat.Seat)
	hear("welcome")
	d.signal(syscall.SIGTERM)
	hear("The demo has ended.")
	d.awaitEnd(0)
	r.contains(d.results(), "Matches played")
}

func TestDemoEndsWithItsTerminalOrItsReader(t *testing.T) {
	// Under nohup the demo would inherit that the signal is ignored, unless this process handles it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	r := newRig(t)
	d := r.launchDemo(nil)
	d.awaitNarration("Match 1 starts")
	d.signal(syscall.SIGHUP)
	d.awaitNarration("Stopping")
	d.signal(syscall.SIGHUP)
	// The second signal may find it gone, but must not cut its stop short.
	d.awaitEnd(0)

	reader, writer, err := os.Pipe()
	d = r.launchDemo(must(writer, err))
	d.awaitNarration("Match 1 starts")
	must(0, reader.Close())
	d.awaitEnd(1)
	r.contains(d.narration(), "its output was closed")
}

func TestDemoRefusals(t *testing.T) {
	r := newRig(t)
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	r.fails(1, []string{"demo", "--data", "unused", "--listen", taken.Addr().String()}, "address already in use", "choose a free port")
	r.fails(2, []string{"demo", "--data", "unused", "--listen", "0.0.0.0:0"}, "must be a loopback address")
	r.fails(2, []string{"demo", "--data", "unused", "--duration", "0s"}, "--duration must be above zero")
	r.equal("what the refused runs made", must(filepath.Glob(r.Path("*"))), []string{})

	control := r.Control()
	control.Stop(syscall.SIGTERM)
	listing := func() (files []string) {
		must(0, filepath.Walk(control.Data, func(path string, info fs.FileInfo, err error) error {
			files = append(files, fmt.Sprint(path, must(info, err).Size(), info.ModTime()))
			return nil
		}))
		return files
	}
	before := listing()
	r.fails(1, []string{"demo", "--data", control.Data, "--listen", "127.0.0.1:0"}, "may be part of a real installation")
	r.equal("the installation's files", listing(), before)
}
