package hosting_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// twoFleets has the fleets a and b, each with the given fields, in the regions eu and us, and the queue q.
func twoFleets(t *testing.T, a, b, queue string) *world {
	w := newWorld(t)
	w.AddNode("paris", "eu", 50)
	w.AddNode("ohio", "us", 50)
	w.Require(w.apply("", "") == nil, "apply")
	w.mustDeclare(fleetNamed("a", a), fleetNamed("b", b), "{kind: Queue, name: q, destinations: [a, b], "+queue+"}")
	w.Pass(2*time.Second, coretest.Behave)
	return w
}

func fleetNamed(name, fields string) string {
	return fmt.Sprintf("{kind: Fleet, name: %s, game: g, %s}", name, fields)
}

// latencies reads "alice:eu=20 alice:us=90".
func latencies(text string) (all []session.Latency) {
	for entry := range strings.FieldsSeq(text) {
		var l session.Latency
		if _, err := fmt.Sscan(strings.NewReplacer(":", " ", "=", " ").Replace(entry), &l.Player, &l.Region, &l.Millis); err != nil {
			panic(err)
		}
		all = append(all, l)
	}
	return all
}

func (w *world) enqueue(request hosting.Request) string {
	request.Queue = "q"
	id, err := w.request(backend, request)
	w.Require(err == nil, "%v", err)
	return id
}

// after lets time pass, and then requires that a placement's state, fleet, region and reason hold want.
func (w *world) after(d time.Duration, id, want string) {
	w.Pass(d, coretest.Behave)
	p := coretest.Find[session.Placement](w.Control, id)
	got := fmt.Sprintf("%s %s/%s: %s", p.State, p.Fleet, p.Endpoint.Region, p.Reason)
	w.Require(strings.Contains(got, want), "the placement is %q, want %q", got, want)
}

const settles = 3 * time.Second

func TestAQueueTakesItsBestChoice(t *testing.T) {
	for name, c := range map[string]struct {
		a, b, queue, latencies string
		request                hosting.Request
		want                   string
	}{
		"the first destination":               {a: "regions: [us], cost: 2", b: "warm: 1", want: "a/us"},
		"the next if that is full":            {a: "max: 0", b: "regions: [us]", want: "b/us"},
		"the next if that has no node":        {a: "regions: [asia]", want: "b/eu"},
		"the lowest mean latency":             {latencies: "x:eu=10 x:us=40 y:eu=90 y:us=50", want: "a/us"},
		"latency before destination":          {a: "regions: [eu]", latencies: "x:EU=50 x:US=40", want: "b/us"},
		"a region that everybody measured":    {latencies: "x:eu=10 x:us=400 y:us=400", want: "a/us"},
		"an unmeasured one as a last resort":  {a: "regions: [eu]", b: "max: 0", latencies: "x:us=10", want: "a/eu"},
		"cost among equal latencies":          {a: "cost: 2", b: "cost: 1.5", latencies: "x:eu=50 x:us=40", want: "b/us"},
		"cost first":                          {a: "cost: 2", b: "regions: [eu]", queue: "priorities: [cost]", latencies: "x:eu=50 x:us=40", want: "b/eu"},
		"destination first":                   {a: "regions: [eu]", queue: "priorities: [destination]", latencies: "x:eu=50 x:us=40", want: "a/eu"},
		"region first":                        {a: "regions: [eu]", queue: "priorities: [region], regionOrder: [US]", want: "b/us"},
		"region within a destination":         {queue: "regionOrder: [us, eu]", want: "a/us"},
		"only the queue's regions":            {a: "regions: [eu]", queue: "regions: [us]", latencies: "x:eu=1 x:us=99", want: "b/us"},
		"only the requester's region":         {a: "regions: [eu]", request: hosting.Request{Region: "US"}, want: "b/us"},
		"a preferred region before latency":   {latencies: "x:eu=1 x:us=99", request: hosting.Request{Preferred: []string{"us"}}, want: "a/us"},
		"another if the preferred has none":   {request: hosting.Request{Preferred: []string{"asia"}}, want: "a/eu"},
		"a limit binds the worst player":      {queue: "latencyLimits: [{max: 60}]", latencies: "x:eu=1 x:us=60 y:eu=61 y:us=60", want: "a/us"},
		"no limit binds without latencies":    {queue: "latencyLimits: [{max: 1}]", want: "a/eu"},
		"a fleet that allows what is wanted":  {b: "options: {map: {values: [b]}}", request: withMap("b"), want: "b/eu"},
		"room made in a later destination":    {a: "max: 0, options: {map: {values: [b]}}", b: "warm: 1, max: 1, regions: [us], options: {map: {values: [b]}}", request: withMap("b"), want: "b/us"},
		"a limit beyond the queue's time-out": {queue: "timeout: 1s, latencyLimits: [{max: 5, for: 2s}]", latencies: "x:eu=9 x:us=8", request: hosting.Request{Timeout: time.Minute}, want: "a/us"},
	} {
		t.Run(name, func(t *testing.T) {
			w := twoFleets(t, c.a, c.b, c.queue)
			c.request.Latencies = latencies(c.latencies)
			w.after(2*settles, w.enqueue(c.request), "fulfilled "+c.want)
		})
	}
}

func withMap(name string) hosting.Request {
	return hosting.Request{Settings: session.Settings{Options: map[string]string{"map": name}}}
}

func TestLatencyLimitsRiseWithAPlacementsAge(t *testing.T) {
	w := twoFleets(t, "", "", "timeout: 1m, latencyLimits: [{max: 100, for: 20s}, {max: 50, for: 10s}, {max: 150}]")
	at := func(millis string) string { return w.enqueue(hosting.Request{Latencies: latencies("x:us=" + millis)}) }
	near, middling, far, hopeless := at("50"), at("100"), at("150"), at("151")
	w.after(settles, near, "fulfilled a/us")
	w.after(6*time.Second, middling, "pending /: waiting for its queue's latency limit to rise")
	w.after(settles+time.Second, middling, "fulfilled a/us")
	w.after(16*time.Second, far, "pending")
	w.after(settles+time.Second, far, "fulfilled a/us")
	w.after(26*time.Second, hopeless, "pending")
	w.after(time.Second, hopeless, "timed_out /: no session within 1m0s; it was waiting in vain: queue q has no fleet and region that it may use")
}

func TestAQueueWaitsInLineWithDirectPlacementsUntilItsTimeIsUp(t *testing.T) {
	w := twoFleets(t, "max: 1", "max: 0", "timeout: 30s")
	endSession := func(placement string) {
		w.Must(func(tx state.Tx) error {
			s, _ := tx.Sessions.Get(coretest.Find[session.Placement](w.Control, placement).Session)
			_, err := hosting.EndSession(tx, s, false)
			return err
		})
	}
	first, second := w.enqueue(hosting.Request{}), w.enqueue(hosting.Request{})
	direct, _ := w.request(backend, hosting.Request{Fleet: "a"})
	last := w.enqueue(hosting.Request{})
	w.after(settles, second, "pending /: waiting for capacity: the fleet is at its max of 1 servers (fleet a is its first choice)")
	endSession(first)
	w.after(settles, second, "fulfilled a/eu")
	endSession(second)
	w.after(settles, direct, "fulfilled a/")
	w.after(20*time.Second, last, "pending")
	w.after(time.Second, last, "timed_out /: no session within 30s; it was waiting for capacity")
}

func TestAQueuesPlacementOutlivesItsFleetAndARestartButNotItsQueue(t *testing.T) {
	w := twoFleets(t, "", "max: 1", "")
	moved, stuck := w.enqueue(hosting.Request{}), w.enqueue(hosting.Request{})
	w.after(0, moved, "starting a/")
	w.Must(func(tx state.Tx) error { return hosting.DeleteFleet(tx, "default", "a", false) })
	w.RestartControl()
	w.Connect("paris")
	w.after(settles, moved, "fulfilled b/eu")
	w.after(0, stuck, "pending")
	w.Must(func(tx state.Tx) error {
		q, err := state.Named(tx.QueuesByName, "default", "q")
		hosting.DeleteQueue(tx, q)
		return err
	})
	w.after(0, stuck, "aborted /: the queue was deleted")
}

func TestAQueueRefusesWhatCannotWork(t *testing.T) {
	w := twoFleets(t, "", "", "latencyLimits: [{max: 50}]")
	for want, request := range map[string]hosting.Request{
		`no queue is called "r"`:    {Queue: "r"},
		"give neither":              {Queue: "q", Fleet: "a"},
		"its own fleets and":        {Queue: "q", MaxLatency: 5},
		"map":                       {Queue: "q", Settings: withMap("b").Settings},
		"zero or more":              {Queue: "q", Latencies: latencies("x:eu=-1")},
		"it has a in eu, a in us":   {Queue: "q", Region: "asia", Strict: true},
		"no fleet and region for":   {Queue: "q", Latencies: latencies("x:eu=51"), Strict: true},
		"seats must be between 1 a": {Queue: "q", Settings: session.Settings{Seats: 201}},
	} {
		if _, err := w.request(backend, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := w.request(alice, hosting.Request{Queue: "q"})
	w.Require(fault.Forbidden.Is(err), "a player got %v", err)
	w.Require(len(coretest.All[session.Placement](w.Control)) == 0, "a refused placement was stored")
	_, err = w.declare("{kind: Queue, name: q, destinations: [a, c]}")
	w.Require(strings.Contains(fmt.Sprint(err), `test:1: destinations[1]: no fleet or alias is called "c"`), "got %v", err)
}

func TestAnAliasMovesOnlyNewPlacements(t *testing.T) {
	w := twoFleets(t, "", "", "")
	w.mustDeclare("{kind: Alias, name: live, fleet: a}", "{kind: Queue, name: q, destinations: [live, f]}")
	spawn := func() (string, error) { return w.request(backend, hosting.Request{Fleet: "live"}) }
	before, _ := spawn()
	w.mustDeclare("{kind: Alias, name: live, fleet: b}")
	later, _ := spawn()
	queued := w.enqueue(hosting.Request{})
	w.after(settles, before, "fulfilled a/")
	w.after(0, later, "fulfilled b/")
	w.after(0, queued, "fulfilled b/")

	w.Must(func(tx state.Tx) error { return hosting.DeleteFleet(tx, "default", "b", true) })
	_, err := spawn()
	w.Require(fault.NotFound.Is(err) && strings.Contains(err.Error(), "which was deleted"), "got %v", err)
	w.after(settles, w.enqueue(hosting.Request{}), "fulfilled f/")

	w.mustDeclare("{kind: Alias, name: live, message: 100% gone}")
	_, err = spawn()
	w.Require(fault.AliasTerminal.Is(err) && err.Error() == "100% gone", "got %v", err)
	w.after(settles, w.enqueue(hosting.Request{}), "fulfilled f/")
	_, err = w.declare("{kind: Alias, name: other, fleet: live}")
	w.Require(strings.Contains(fmt.Sprint(err), `fleet: no fleet is called "live"`), "an alias of an alias gave %v", err)
}

func TestApplyNamesARefusedFleetButNotWhatLeadsToIt(t *testing.T) {
	w := newWorld(t)
	const alias, queue = "{kind: Alias, name: live, fleet: a}", "{kind: Queue, name: q, destinations: [live]}"
	for want, documents := range map[string][]string{
		`test:1: game: no game or preset is called "g"`:            {fleetNamed("a", ""), alias, queue},
		`test:1: fleet: no fleet is called "a"`:                    {alias, queue},
		`no fleet or alias is called "live"; did you mean "life"?`: {"{kind: Alias, name: life, message: gone}", queue},
	} {
		if _, err := w.declare(documents...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want only %s", err, want)
		}
	}
}

func TestAMatchmakerKeepsToItsQueuesRegionsWhenItNamesTheQueueByID(t *testing.T) {
	w := twoFleets(t, "", "", "regions: [us]")
	rules, _ := flexmatch.Parse("rules", []byte(`{"ruleLanguageVersion": "1.0", "teams": [{"name": "all", "minPlayers": 1, "maxPlayers": 1}]}`))
	q, _ := state.Lookup(w.State.QueuesByName, "default", "q")
	regions := matchmaking.PoolOptions(w.State, ticket.Matchmaker{Header: q.Header, Spec: ticket.Spec{Queue: q.ID}, Rules: rules}).Regions
	w.Require(fmt.Sprint(regions) == "[us]", "got %v", regions)
}

func TestAnAliasIsNoWayAroundAPlayersQuota(t *testing.T) {
	w := twoFleets(t, "", "", "")
	w.mustDeclare("{kind: Alias, name: live, fleet: a}")
	_, first := w.request(alice, hosting.Request{Fleet: "a"})
	_, second := w.request(alice, hosting.Request{Fleet: "live"})
	w.Require(first == nil && fault.QuotaExceeded.Is(second), "got %v and %v", first, second)
}
