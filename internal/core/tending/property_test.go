package tending_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/world"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.checks": "300", "rapid.steps": "80"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// site is control's decisions with simulated nodes, whose reports may be late or lost.
type site struct {
	*state.State
	now   time.Time
	ids   int
	nodes map[string]*node
}

type node struct {
	link uint64
	// runs holds the worlds that it has, and unsent what it has yet to tell control.
	runs   map[string]world.Status
	unsent []exchange.ObservedWorld
	// givenUp says that an operator has declared it dead since it last acted, and so answers for what it still runs.
	givenUp bool
}

func (s *site) do(operation func(state.Tx) error) {
	tx := state.Tx{State: s.State, Now: s.now, NewID: func(prefix string) string { s.ids++; return fmt.Sprintf("%s-%06d", prefix, s.ids) }}
	if operation(tx) != nil {
		tx.Undo(0)
	}
	tx.Committed()
}

func (s *site) connect(name string) {
	n := s.nodes[name]
	s.ids++
	n.link, n.unsent = uint64(s.ids), nil
	hello := exchange.Hello{Offer: fleet.Offer{Name: name, Region: "eu", Address: name, FirstPort: 1, LastPort: 2, MaxServers: 1}, Worlds: n.observed()}
	s.do(func(tx state.Tx) error { return hosting.Connect(tx, hello, name, n.link) })
}

func (n *node) observed() (all []exchange.ObservedWorld) {
	for _, id := range slices.Sorted(maps.Keys(n.runs)) {
		all = append(all, exchange.ObservedWorld{ID: id, Status: n.runs[id]})
	}
	return all
}

// act lets a connected node do all that control wants of it now.
func (s *site) act(name string) {
	n := s.nodes[name]
	wishes := tending.Disown(s.State, name, n.observed())
	for w := range s.WorldsByNode.All(name) {
		wishes = append(wishes, tending.Desire(s.State, w))
	}
	for _, wish := range wishes {
		status := n.runs[wish.ID]
		if status.Generation, status.State = wish.Generation, world.Awake; wish.Restore != nil {
			status.Restored = world.Outcome{ID: wish.Restore.ID}
		}
		if n.runs[wish.ID], status.Gone = status, wish.Departure != nil; status.Gone {
			delete(n.runs, wish.ID)
		}
		n.unsent = append(n.unsent, exchange.ObservedWorld{ID: wish.ID, Status: status})
		if b, ok := s.Backups.Get(wish.Backup); ok {
			s.do(func(tx state.Tx) error { tending.CompleteBackup(tx, b, 1, "sum"); return nil })
		}
	}
	n.givenUp = false
}

func (s *site) report(name string) {
	n := s.nodes[name]
	s.do(func(tx state.Tx) error { return hosting.Hear(tx, name, n.link, hosting.Report{Worlds: n.unsent}) })
	n.unsent = nil
}

func (s *site) check(t *rapid.T) {
	runsOn, holders := map[string]string{}, map[string]string{}
	for name, n := range s.nodes {
		for id := range n.runs {
			if other := runsOn[id]; other != "" && !n.givenUp {
				t.Fatalf("%s runs on %s and %s", id, other, name)
			} else if !n.givenUp {
				runsOn[id] = name
			}
		}
	}
	for w := range s.Worlds.All() {
		port := fmt.Sprint(w.Node, ":", w.Spec.Ports["game"].Number)
		if other := holders[port]; other != "" && w.Node != "" && w.Departure == nil {
			t.Fatalf("%s and %s have %s", other, w.Name, port)
		} else if w.Departure == nil {
			holders[port] = w.Name
		}
		if _, ok := s.Backups.Get(w.Backup); !ok && w.Backup != "" {
			t.Fatalf("%s waits for a backup that has ended", w.Name)
		}
		if w.Restore != nil {
			if b, _ := s.Backups.Get(w.Restore.Backup); b.State != world.BackupComplete {
				t.Fatalf("%s is being restored from a backup that is gone", w.Name)
			}
		}
	}
}

func TestAWorldNeverRunsTwiceAndEveryWishIsCarriedOut(t *testing.T) {
	names := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		s := &site{now: time.Unix(1e9, 0), nodes: map[string]*node{}}
		s.State, _ = state.New(nil)
		for _, name := range names {
			s.nodes[name] = &node{runs: map[string]world.Status{}}
			s.connect(name)
		}
		anyName := func(t *rapid.T) string { return rapid.SampledFrom(names).Draw(t, "name") }
		onWorld := func(decide func(*rapid.T, state.Tx, world.World) error) func(*rapid.T) {
			return func(t *rapid.T) {
				if w, err := tending.Find(s.State, "p", anyName(t)); err == nil {
					s.do(func(tx state.Tx) error { return decide(t, tx, w) })
				}
			}
		}
		onLinked := func(do func(string)) func(*rapid.T) {
			return func(t *rapid.T) {
				if name := anyName(t); s.nodes[name].link != 0 {
					do(name)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"": s.check,
			"apply": func(t *rapid.T) {
				text := fmt.Sprintf("{kind: World, name: %s, game: openttd, ports: {game: %d}, backups: {every: 1s, keep: 1}}", anyName(t), rapid.IntRange(1, 2).Draw(t, "port"))
				set, _ := manifest.Parse(manifest.File{Content: []byte(text)})
				s.do(func(tx state.Tx) error { _, err := hosting.Apply(tx, "p", set); return err })
			},
			"back up": onWorld(func(_ *rapid.T, tx state.Tx, w world.World) error {
				_, err := tending.BeginBackup(tx, w, world.Scheduled, "")
				return err
			}),
			"restore": onWorld(func(t *rapid.T, tx state.Tx, w world.World) error {
				b, err := tending.LatestBackup(tx.State, w)
				if err == nil {
					_, err = tending.Restore(tx, w, b, anyName(t), false)
				}
				return err
			}),
			"delete": onWorld(func(t *rapid.T, tx state.Tx, w world.World) (err error) {
				if rapid.IntRange(0, 4).Draw(t, "really") == 0 {
					_, err = tending.Delete(tx, w, true, true)
				}
				return err
			}),
			"delete backup": onWorld(func(_ *rapid.T, tx state.Tx, w world.World) error {
				b, err := tending.LatestBackup(tx.State, w)
				if err == nil && w.Restore != nil {
					_, err = tending.DeleteBackup(tx, b)
				}
				return err
			}),
			"act":    onLinked(s.act),
			"report": onLinked(s.report),
			"step":   onLinked(func(name string) { s.act(name); s.report(name) }),
			"disconnect": onLinked(func(name string) {
				s.do(func(tx state.Tx) error { hosting.Disconnect(tx, name, s.nodes[name].link); return nil })
				s.nodes[name].link = 0
			}),
			"connect": func(t *rapid.T) { s.connect(anyName(t)) },
			"give up": func(t *rapid.T) {
				name := anyName(t)
				s.do(func(tx state.Tx) error {
					err := hosting.DeleteNode(tx, name)
					s.nodes[name].givenUp = s.nodes[name].givenUp || err == nil
					return err
				})
			},
			"tick": func(*rapid.T) { s.do(func(tx state.Tx) error { tending.Tick(tx); return nil }) },
		})

		for range 4 {
			for _, name := range names {
				s.connect(name)
				s.act(name)
				s.report(name)
			}
		}
		s.check(t)
		for w := range s.Worlds.All() {
			if _, runs := s.nodes[w.Node].runs[w.ID]; w.Pending() || !runs || s.BackupsByWorld.Count(w.ID) > 2 {
				t.Fatalf("%s has not settled, with %d backups: %+v", w.Name, s.BackupsByWorld.Count(w.ID), w.Status)
			}
		}
	})
}
