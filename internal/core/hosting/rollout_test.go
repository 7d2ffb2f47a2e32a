package hosting_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

// stage is a world whose games behave as the name of their version says: they crash, hang, boot slowly, or are good.
type stage struct {
	*world
	fields string
	// names has each revision's version, and launched each server's, as its agent was told.
	names, launched map[string]string
}

const bootLimit = 20 * time.Second

func newStage(t coretest.Failer, slots int, fields string) *stage {
	s := &stage{world: newWorld(t), fields: fields, names: map[string]string{}, launched: map[string]string{}}
	s.Finish = func(tx state.Tx) {
		for server := range tx.Servers.Where(func(server *fleet.Server) bool { return !server.Observed }) {
			if launch := hosting.Desire(tx.State, server, tx.Now).Launch; launch != nil {
				s.launched[server.ID] = launch.Game.Env["V"]
			}
		}
	}
	s.AddNode("a", "eu", slots)
	s.AddNode("b", "eu", slots)
	s.release("good")
	s.Pass(2*time.Second, s.play)
	return s
}

func (s *stage) fleet() fleet.Fleet { return coretest.All[fleet.Fleet](s.Control)[0] }

func (s *stage) release(version string) {
	s.mustDeclare(fmt.Sprintf("{kind: Game, name: g, command: [g], env: {V: %s}, ready: {sdk: berth, timeout: %s}, reportsJoins: false}", version, bootLimit),
		"{kind: Fleet, name: f, game: g, "+s.fields+"}")
	s.names[s.fleet().Revision] = version
}

func (s *stage) undo() error {
	return s.Do(func(tx state.Tx) error { return hosting.Undo(tx, s.fleet()) })
}

func (s *stage) play(seen *exchange.Observed) {
	server := coretest.Find[fleet.Server](s.Control, seen.ID)
	version, age := s.launched[seen.ID], s.Now.Sub(server.CreatedAt)
	s.Require(seen.Exit != nil || version == s.names[server.Revision], "%s of version %s was launched as %q", seen.ID, s.names[server.Revision], version)
	switch {
	case seen.Stop != nil || seen.Exit != nil:
		coretest.Behave(seen)
	case strings.HasPrefix(version, "crash"):
		seen.Exit, seen.Crashed = &fleet.Exit{Code: 3, LastLines: []string{"no such map"}}, true
	case strings.HasPrefix(version, "hang") && age >= bootLimit:
		seen.Stop = &exchange.Stop{Cause: fleet.StopNotReady, Message: "it was not ready in time"}
	case strings.HasPrefix(version, "hang"), strings.HasPrefix(version, "slow") && age < 8*time.Second:
	default:
		coretest.Behave(seen)
	}
}

// ready counts the ready servers of a version, or of all.
func (s *stage) ready(version string) (count int) {
	for server := range s.State.Servers.All() {
		if server.State == fleet.Ready && (version == "" || s.names[server.Revision] == version) {
			count++
		}
	}
	return count
}

// served places a session, and returns the version that hosts it within limit.
func (s *stage) served(request hosting.Request, limit time.Duration) string {
	id, err := s.place(backend, request)
	s.Pass(limit, s.play)
	p := coretest.Find[session.Placement](s.Control, id)
	s.Require(err == nil && p.State == session.Fulfilled, "no session within %s: %v, %+v", limit, err, p)
	return s.launched[p.Server]
}

func TestARolloutKeepsTheWarmCount(t *testing.T) {
	for _, c := range []struct {
		fields                   string
		slots, warm, floor, most int
	}{
		{"warm: 0, max: 1", 9, 0, 0, 1},
		{"warm: 1, max: 1", 9, 1, 0, 1},
		{"warm: 1", 9, 1, 1, 3},
		{"warm: 4", 9, 4, 4, 8},
		{"warm: 4, max: 5", 9, 4, 4, 5},
		{"warm: 2, max: 2", 9, 2, 1, 2},
		{"warm: 8, max: 8", 9, 8, 6, 8},
		{"warm: 4", 2, 4, 3, 4},
		{"scaling: {regions: {eu: {desired: 4}}}", 9, 4, 3, 4},
	} {
		for version, serving := range map[string]string{"good2": "good2", "slow": "slow", "crash": "good", "hang": "good"} {
			t.Run(c.fields+" to "+version, func(t *testing.T) {
				s := newStage(t, c.slots, c.fields)
				s.release(version)
				for range 120 {
					s.Pass(exchange.HeartbeatInterval, s.play)
					s.Require(s.ready("") >= c.floor && s.State.Servers.Len() <= c.most, "%d of %d are ready", s.ready(""), s.State.Servers.Len())
				}
				want := map[bool]fleet.RolloutState{true: fleet.Complete, false: fleet.Halted}[version == serving]
				s.Require(s.fleet().Rollout.State == want && s.ready(serving) == c.warm && s.State.Servers.Len() == c.warm,
					"the rollout is %s with %d of %d servers ready at %s", s.fleet().Rollout.State, s.ready(serving), s.State.Servers.Len(), serving)
				s.Require(s.served(hosting.Request{}, 10*time.Second) == serving, "another version serves")
			})
		}
	}
}

func TestNoRolloutCostsAPlacementOrASession(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		warm := rapid.IntRange(0, 3).Draw(t, "warm")
		s := newStage(t, 50, fmt.Sprintf("warm: %d, scheduling: %s", warm, coretest.Pick(t, fleet.Scheduling("").Choices())))
		ended, known := map[string]bool{}, map[string]bool{}
		steps := map[string]func(*rapid.T){
			"release": func(t *rapid.T) {
				s.release(coretest.Pick(t, []string{"good", "good2", "slow", "crash", "crash2", "hang"}))
			},
			"undo":  func(*rapid.T) { _ = s.undo() },
			"place": func(*rapid.T) { _, _ = s.place(backend, hosting.Request{}) },
			"wait":  func(t *rapid.T) { s.Pass(time.Duration(rapid.IntRange(1, 6).Draw(t, "seconds"))*time.Second, s.play) },
			"a game ends": func(*rapid.T) {
				if hosted, ok := s.State.ActiveSessions.First(s.fleet().ID); ok {
					ended[hosted.ID], s.Agents[hosted.Node].Servers[hosted.Server].SessionOver = true, true
				}
			},
			"control restarts": func(*rapid.T) { s.RestartControl(); s.Connect("a"); s.Connect("b") },
		}
		for _, step := range rapid.SliceOfN(rapid.SampledFrom(append(words.Keys(steps), "release", "place", "wait")), 8, 20).Draw(t, "steps") {
			steps[step](t)
		}
		s.Pass(bootLimit+10*time.Second, s.play)
		s.checkInvariants(known)
		for _, p := range coretest.All[session.Placement](s.Control) {
			s.Require(p.State == session.Fulfilled, "%+v", p)
			s.Require(ended[p.Session] || coretest.Find[session.Session](s.Control, p.Session).State == session.Active, "the session of %s was ended", p.ID)
		}
		f := s.fleet()
		name := s.names[f.Revision]
		broken := strings.HasPrefix(name, "crash") || name == "hang"
		s.Require((f.Rollout.State == fleet.Halted) == broken && (broken || !f.Rollout.Open()), "the rollout of %s is %s", name, f.Rollout.State)
		s.Require(s.ready(s.names[f.Goal().Revision]) == s.ready("") && s.ready("") >= warm, "%d are ready", s.ready(""))
	})
}

func TestAHaltHasItsReasonAndAnApplyTriesAgain(t *testing.T) {
	s := newStage(t, 10, "warm: 1")
	s.release("crash")
	s.Pass(10*time.Second, s.play)
	f := s.fleet()
	s.Require(f.Meta().State == "halted" && strings.Contains(f.Meta().Reason, "exit status 3") && f.Rollout.LastLines[0] == "no such map", "%+v", f.Rollout)
	started := s.IDs
	s.Pass(time.Minute, s.play)
	s.Require(s.IDs == started, "a halted rollout starts servers")
	s.release("crash")
	s.Require(s.fleet().Rollout.State == fleet.Trying, "%+v", s.fleet().Rollout)
}

func TestAnUndoLastsUntilTheNextApply(t *testing.T) {
	s := newStage(t, 10, "warm: 1")
	s.Require(fault.NotFound.Is(s.undo()), "a fleet that never changed was rolled back")
	s.release("good2")
	s.Pass(5*time.Second, s.play)
	s.Require(s.undo() == nil, "undo")
	s.RestartControl()
	s.Connect("a")
	s.Connect("b")
	s.Pass(5*time.Second, s.play)
	s.Require(s.ready("good") == 1 && s.ready("") == 1, "the previous version is not back")
	s.release("good2")
	s.Pass(5*time.Second, s.play)
	s.Require(s.ready("good2") == 1 && s.ready("") == 1, "the manifest did not win")
}

func TestAFleetWithoutWarmServersWaitsOnlyBrieflyForANewVersion(t *testing.T) {
	for version, want := range map[string]string{"good2": "good2", "slow": "good", "hang": "good", "crash": "good"} {
		s := newStage(t, 10, "warm: 0")
		s.release(version)
		got := s.served(hosting.Request{}, 7*time.Second)
		s.Require(got == want, "after a release of %s, %s serves", version, got)
	}
}

func TestAVersionThatFailsInOneRegionCostsNoPlacementThere(t *testing.T) {
	s := newStage(t, 10, "warm: 1")
	s.AddNode("far", "us", 10)
	s.Pass(2*time.Second, s.play)
	s.release("good2")
	play := func(seen *exchange.Observed) {
		if s.play(seen); s.launched[seen.ID] == "good2" && s.Agents["far"].Servers[seen.ID] != nil && seen.Stop == nil {
			seen.Exit, seen.Crashed, seen.Ready = &fleet.Exit{Code: 127}, true, false
		}
	}
	for range 4 {
		_, _ = s.place(backend, hosting.Request{Region: "us"})
	}
	s.Pass(20*time.Second, play)
	for _, p := range coretest.All[session.Placement](s.Control) {
		s.Require(p.State == session.Fulfilled, "%+v", p)
	}
	s.Require(s.fleet().Rollout.State == fleet.Halted && s.ready("good") == 2 && s.ready("") == 2, "%+v", s.fleet().Rollout)
}

func TestAFleetThatIsAlwaysFullStillChanges(t *testing.T) {
	s := newStage(t, 10, "max: 1")
	s.served(hosting.Request{}, 2*time.Second)
	s.release("slow")
	s.Pass(time.Minute, s.play)
	waiting, _ := s.place(backend, hosting.Request{})
	s.Pass(time.Second, func(seen *exchange.Observed) { seen.SessionOver = seen.Session != "" })
	s.Pass(12*time.Second, s.play)
	p := coretest.Find[session.Placement](s.Control, waiting)
	s.Require(p.State == session.Fulfilled && s.launched[p.Server] == "slow", "%+v", p)
}

func TestAVersionWithARequiredOptionIsTriedByAPlacement(t *testing.T) {
	s := newStage(t, 10, "warm: 0")
	for _, version := range []string{"good2", "hang"} {
		s.mustDeclare("{kind: Game, name: g, command: [g, '{{option.map}}'], env: {V: "+version+"}, ready: {sdk: berth, timeout: 20s}}",
			"{kind: Fleet, name: f, game: g, ackTimeout: 1s, options: {map: {values: [a]}}}")
		s.names[s.fleet().Revision] = version
		got := s.served(hosting.Request{Settings: session.Settings{Options: map[string]string{"map": "a"}}}, 25*time.Second)
		s.Require(got == "good2", "%s serves", got)
	}
	s.Require(s.fleet().Rollout.State == fleet.Halted, "%+v", s.fleet().Rollout)
}

func TestARolloutToPodsWaitsForANodeThatRunsThem(t *testing.T) {
	s := newStage(t, 10, "warm: 2, max: 3")
	s.mustDeclare("{kind: Game, name: g, image: g, env: {V: good2}, ready: {sdk: berth}}")
	s.names[s.fleet().Revision] = "good2"
	started := s.IDs
	s.Pass(time.Minute, s.play)
	s.Require(s.IDs == started && s.served(hosting.Request{}, 2*time.Second) == "good", "the processes did not go on serving")
	offer := s.Agents["a"].Offer
	offer.Name, offer.Runtime = "cluster", fleet.Kubernetes
	s.Agents["cluster"] = &coretest.Agent{Offer: offer, Servers: map[string]*exchange.Observed{}}
	s.Connect("cluster")
	s.Pass(10*time.Second, s.play)
	s.Require(s.fleet().Rollout.State == fleet.Complete && s.State.ServersByNode.Count("cluster") == 2, "%+v", s.fleet().Rollout)
}

func TestSchedulingPacksOrSpreadsServersAndSessions(t *testing.T) {
	for fields, want := range map[string]string{
		"warm: 0":                     "2 2 of 2 2",
		"warm: 6, max: 6":             "2 2 of 3 3",
		"scheduling: packed":          "4 0 of 4 0",
		"scheduling: packed, warm: 3": "4 0 of 5 2",
	} {
		s := newStage(t, 5, fields)
		for range 4 {
			s.served(hosting.Request{}, 2*time.Second)
		}
		got := fmt.Sprint(s.State.Occupied.Count("a"), s.State.Occupied.Count("b"), " of ", s.State.ServersByNode.Count("a"), s.State.ServersByNode.Count("b"))
		s.Require(got == want, "with %s the nodes have the sessions %s servers, want %s", fields, got, want)
	}
	s := newStage(t, 5, "warm: 6, max: 6")
	s.fields += ", scheduling: packed"
	s.release("good")
	for range 3 {
		s.served(hosting.Request{}, 2*time.Second)
	}
	s.Require(s.State.Occupied.Count("a") == 3, "warm servers on both nodes were taken")
}

func TestWarmMayBeAPercentage(t *testing.T) {
	w := twoFleets(t, "regions: [eu], warm: 20%", "", "")
	w.requireServers("eu", 0, 1)
	w.placeIn("eu", 8)
	w.requireServers("eu", 8, 2)
}
