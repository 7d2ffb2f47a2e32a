package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// regions is control, a node in eu, one in us and the players, each in a network namespace of its own.
type regions struct {
	rig
	lan                  *testrig.LAN
	control, us, players *testrig.Machine
	agents               []*testrig.Role
}

func newRegions(t *testing.T) regions {
	t.Parallel()
	lan := testrig.NewLAN(t, 4)
	r := regions{rig: rig{testrig.New(t), t}, lan: lan, control: lan.Machines[0], us: lan.Machines[2], players: lan.Machines[3]}
	door := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { door.Close() })
	inside := netip.AddrPortFrom(r.control.IP, netip.MustParseAddrPort(door.Addr().String()).Port()).String()
	go r.relay(door, inside)
	r.control.Do(func() { r.Control("--listen", inside, "--insecure") })
	for i, region := range []string{"eu", "us"} {
		lan.Machines[1+i].Do(func() { r.agents = append(r.agents, r.Agent(region, region, "--insecure")) })
	}
	// From here on nothing is sent to the network's addresses but from inside it.
	r.Env[envfile.URL] = "http://" + door.Addr().String()
	r.Client = r.As(r.Env[envfile.Token])
	return r
}

// relay lets the test's own clients reach control.
func (r regions) relay(door net.Listener, inside string) {
	for outer, err := door.Accept(); err == nil; outer, err = door.Accept() {
		var inner net.Conn
		if r.control.Do(func() { inner, err = net.Dial("tcp", inside) }); err != nil {
			outer.Close()
			continue
		}
		for _, ends := range [][2]net.Conn{{inner, outer}, {outer, inner}} {
			go func() { _, _ = io.Copy(ends[0], ends[1]); ends[0].Close() }()
		}
	}
}

// match is a session with one player on.
type match struct {
	player
	*berthv1.Placement
	seat string
}

func (r regions) play(region string) match {
	r.t.Helper()
	m := match{Placement: r.spawn(&berthv1.CreatePlacementRequest{Region: region})}
	r.players.Do(func() { m.player = r.connect(m.Placement) })
	m.seat = r.reserve(m.Session, "alice")
	m.do("join " + m.seat)
	return m
}

func (r regions) nodeState(name string) string {
	return must(r.Client.GetNode(r.t.Context(), &berthv1.GetNodeRequest{Name: name})).Node.State
}

func TestARegionIsCutOffAndHealed(t *testing.T) {
	r := newRegions(t)
	r.push("one")
	r.Apply(builtArena("warm: 1"))
	lasting, left, crashed := r.play("us"), r.play("us"), r.play("us")
	r.awaitReady(2)

	r.lan.Cut([]*testrig.Machine{r.control}, []*testrig.Machine{r.us})
	await(t, "the node is silent", func() bool { return r.nodeState("us") != "ready" })
	r.equal("packets were dropped", r.lan.HasDropped(), true)
	r.equal("the region of a placement without one", r.play("").Region, "eu")
	waiting := r.place(&berthv1.CreatePlacementRequest{Region: "us"})
	left.send("leave " + left.seat)
	crashed.send("exit 1")
	await(t, "the game has crashed", func() bool { return len(r.Processes()[crashed.Server]) == 0 })
	r.push("two")
	r.Apply(builtArena("warm: 1"))
	await(t, "the rollout waits for the region", func() bool {
		return strings.Contains(r.Must("rollout", "status", "arena"), "node us, which is silent")
	})
	lasting.do("ping")
	r.equal("what control believes meanwhile", []string{r.session(crashed.Session).State, r.seat(left.seat).State, r.placement(waiting).State}, "[active active pending]")

	r.lan.Heal()
	awaitState(r.rig, r.placement, waiting, "fulfilled")
	awaitState(r.rig, r.seat, left.seat, "completed")
	r.contains(awaitState(r.rig, r.session, crashed.Session, "ended").Reason, "exit status 1")
	r.Must("rollout", "status", "arena", "--wait")
	r.equal("the lasting match", []string{r.session(lasting.Session).State, r.seat(lasting.seat).State, lasting.edition()}, "[active active one]")
	r.equal("the edition", r.play("us").edition(), "two")
	r.awaitReady(2)
	r.assertNoLeaks()
}

func TestABuildRollsOutUnderLoad(t *testing.T) {
	r := newRegions(t)
	r.push("one")
	r.Apply(builtArena("warm: 2"))
	lasting := []match{r.play("eu"), r.play("us")}

	// Each lane plays one match after the other. Its player stays until the next match has begun.
	var played atomic.Int32
	var editions sync.Map
	var lanes sync.WaitGroup
	load, stop := context.WithCancel(t.Context())
	defer lanes.Wait()
	defer stop()
	for _, region := range []string{"eu", "us", "eu", "us"} {
		lanes.Go(func() {
			if err := r.playUntil(load, region, func(edition string) { editions.Store(region+" "+edition, true); played.Add(1) }); err != nil {
				t.Errorf("in %s: %v", region, err)
			}
		})
	}
	awaitEdition := func(edition string) {
		before := played.Load()
		await(t, "both regions have played "+edition, func() bool {
			_, eu := editions.Load("eu " + edition)
			_, us := editions.Load("us " + edition)
			return eu && us && played.Load() >= before+8 || t.Failed()
		})
	}
	awaitEdition("one")
	r.push("two")
	r.Apply(builtArena("warm: 2"))
	r.Must("rollout", "status", "arena", "--wait")
	awaitEdition("two")
	stop()
	lanes.Wait()

	for _, m := range lasting {
		r.equal("a lasting match", []string{m.edition(), r.seat(m.seat).State}, "[one active]")
	}
	for _, agent := range r.agents {
		r.equal("the fetches of two builds", strings.Count(agent.Output(), "fetching a build"), 2)
	}
	r.equal("failed servers", len(r.servers(&berthv1.Filter{State: "failed"})), 0)
	r.awaitReady(4)
	r.assertNoLeaks()
	t.Logf("%d matches", played.Load())
}

func (r regions) playUntil(load context.Context, region string, played func(edition string)) error {
	ctx, end := r.t.Context(), func() error { return nil }
	for load.Err() == nil {
		p, err := r.Client.Spawn(ctx, &berthv1.CreatePlacementRequest{Fleet: "arena", Region: region}, nil)
		if err != nil {
			return err
		}
		seats, err := r.Client.ReserveSeats(ctx, reservation(p.Session, "bob"))
		if err != nil {
			return err
		}
		var conn net.Conn
		if r.players.Do(func() { conn, err = net.Dial("tcp", addressOf(p)) }); err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		answers := bufio.NewReader(conn)
		ask := func(line string) (string, error) {
			fmt.Fprintln(conn, line)
			_ = conn.SetReadDeadline(time.Now().Add(testrig.Patience))
			answer, err := answers.ReadString('\n')
			if !strings.HasPrefix(answer, "ok") {
				return "", errors.Join(fmt.Errorf("%s in %s: %q", line, p.Session, answer), err)
			}
			return answer, nil
		}
		if err := errors.Join(second(ask("join "+seats.Seats[0].Id)), end()); err != nil {
			return err
		}
		end = func() error {
			process, err := ask("process")
			_, edition, _ := strings.Cut(process, "-map=")
			edition, _, _ = strings.Cut(edition, `"`)
			played(edition)
			return errors.Join(err, second(r.Client.EndSession(ctx, &berthv1.EndSessionRequest{Id: p.Session})))
		}
	}
	return end()
}
