package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
)

func (r rig) getMetrics(token string) (status int, body []byte) {
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.Env[envfile.URL]+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

// scrape returns the series by their names and labels, without quotes and without the label of the default project.
func (r rig) scrape(token string) map[string]float64 {
	r.t.Helper()
	status, body := r.getMetrics(token)
	r.equal("the status of a scrape", status, http.StatusOK)
	series := map[string]float64{}
	short := strings.NewReplacer(`,project="default"`, "", `project="default",`, "", `{project="default"}`, "", `"`, "")
	for line := range strings.Lines(string(body)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "berth_") {
			series[short.Replace(name)] = must(strconv.ParseFloat(value, 64))
		}
	}
	return series
}

// awaitMetrics waits until one scrape has all of want.
func (r rig) awaitMetrics(token string, want map[string]float64) (got map[string]float64) {
	r.t.Helper()
	var wrong []string
	defer func() {
		if len(wrong) > 0 {
			r.t.Logf("not as wanted: %s\n%v", wrong, got)
		}
	}()
	await(r.t, "the metrics follow", func() bool {
		got, wrong = r.scrape(token), nil
		for name, value := range want {
			if seen, ok := got[name]; !ok || seen != value {
				wrong = append(wrong, name)
			}
		}
		return len(wrong) == 0
	})
	return got
}

func TestMetricsFollowWhatHappens(t *testing.T) {
	r := newRig(t)
	up, target := r.Up("--region", "eu"), testrig.FreeAddress(t)
	monitor := r.token("monitor")
	r.apply(arena{sdk: "berth", fleet: "warm: 1"})
	r.matchmaker(teamsOf(1, 1, ""), "fleet: arena\nnotify: {url: 'http://"+target+"'}")
	alice := r.queue("alice")
	r.awaitMetrics(monitor, map[string]float64{
		"berth_tickets{matchmaker=duel,state=searching}": 1, "berth_servers{fleet=arena,region=eu,state=ready}": 1,
		"berth_nodes{region=eu,state=ready}": 1, "berth_notifications_pending": 1, "berth_sessions{fleet=arena,state=active}": 0,
	})
	r.receive(target)
	matched := r.awaitTicket(r.queue("bob"), "completed")
	r.enter(matched).do("join " + matched.Players[0].Seat)
	r.awaitMetrics(monitor, map[string]float64{"berth_seats{fleet=arena,state=active}": 1, "berth_seats{fleet=arena,state=reserved}": 1})
	r.enter(matched).do("join " + r.ticket(alice).Players[0].Seat)

	h := r.settle(home{sleep: onlyTold, world: "gateway: {flows: 1}"})
	r.Must("world", "sleep", h.name)
	p := r.dial("tcp", h.address())
	r.equal("the world's answer", p.try("set 12345"), "ok")
	r.dial("tcp", h.address()).awaitClosed()
	live := map[string]float64{
		"berth_tickets{matchmaker=duel,state=searching}": 0, "berth_sessions{fleet=arena,state=active}": 1,
		"berth_servers{fleet=arena,region=eu,state=hosting}": 1, "berth_servers{fleet=arena,region=eu,state=ready}": 1,
		"berth_seats{fleet=arena,state=active}": 2, "berth_seats{fleet=arena,state=reserved}": 0,
		"berth_worlds{state=awake,world=home}": 1, "berth_worlds{state=asleep,world=home}": 0, "berth_relay_flows{world=home}": 1,
		"berth_notifications_pending": 0, "berth_gateways_silent": 0,
	}
	r.awaitMetrics(monitor, live)
	got := r.awaitMetrics(monitor, map[string]float64{
		"berth_tickets_ended_total{matchmaker=duel,state=completed}": 2, "berth_ticket_wait_seconds_count{matchmaker=duel}": 2,
		"berth_placements_ended_total{fleet=arena,state=fulfilled}": 1, "berth_placement_wait_seconds_count{fleet=arena}": 1,
		"berth_wakes_total{world=home}": 2, "berth_wake_wait_seconds_count{world=home}": 1,
		"berth_relay_flows_opened_total{world=home}": 1, "berth_relay_drops_total{reason=flows,world=home}": 1,
		"berth_relay_bytes_total{direction=in,world=home}": 10, "berth_relay_bytes_total{direction=out,world=home}": 3,
		"berth_notifications_total{result=delivered}": 4, "berth_store_commit_failures_total": 0,
	})
	for _, name := range []string{"berth_ticket_wait_seconds_sum{matchmaker=duel}", "berth_wake_wait_seconds_sum{world=home}", "berth_store_commit_seconds_sum"} {
		r.equal(name+" is above zero", got[name] > 0, true)
	}
	r.assertMetricsAreDocumented(monitor)

	// Gauges are counted anew after a restart, and the relay's counters go on from there, through a handover of the gateway too.
	up.Stop(syscall.SIGTERM)
	up.Start()
	r.awaitMetrics(monitor, live)
	r.Must("restart", "gateway", r.World(h.name).Node)
	r.equal("the world's answer", p.try("get"), "12345")
	p.conn.Close()
	r.awaitMetrics(monitor, map[string]float64{"berth_relay_bytes_total{direction=out,world=home}": 6, "berth_relay_flows{world=home}": 0})

	r.Must("delete", "matchmaker", "duel")
	r.Must("delete", "fleet", "arena", "--force")
	r.Must("delete", "world", "home", "--force")
	await(t, "the series of what was deleted are gone", func() bool {
		_, body := r.getMetrics(monitor)
		return !regexp.MustCompile(`(fleet|matchmaker|world)="`).Match(body)
	})
}

func (r rig) assertMetricsAreDocumented(token string) {
	_, body := r.getMetrics(token)
	r.equal("what Prometheus's linter finds", must(promlint.New(bytes.NewReader(body)).Lint()), "[]")
	list := func(pattern string, text []byte) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			found = append(found, string(match[1])+" "+string(match[2]))
		}
		return slices.Sorted(slices.Values(found))
	}
	manual := must(os.ReadFile(filepath.Join(testrig.Root, "docs", "reference", "monitoring.md")))
	r.equal("the metrics in the manual", list("(?m)^\\| `(berth_\\w+)` \\| (\\w+) ", manual), list(`(?m)^# TYPE (berth_\w+) (\w+)`, body))
}

func TestMetricsNeedATokenAndShowAProjectOnlyItself(t *testing.T) {
	r := newRig(t)
	r.Control()
	r.apply(arena{sdk: "berth"})
	r.Must("project", "create", "guest")
	r.Must("apply", "--project", "guest", "-f", r.Write("guest.yaml", "{kind: Fleet, name: theirs, game: teeworlds}"))
	guest := r.token("monitor", "--project", "guest")
	for token, want := range map[string]int{"": http.StatusUnauthorized, r.token("backend"): http.StatusForbidden, r.token("node"): http.StatusForbidden} {
		status, _ := r.getMetrics(token)
		r.equal("the status", status, want)
	}
	r.equal("a monitor's other calls", r.post(guest, "/berth.v1.FleetService/ListFleets", "{}"), http.StatusForbidden)

	theirs := map[string]float64{"berth_sessions{fleet=theirs,project=guest,state=active}": 0}
	r.awaitMetrics(r.Env[envfile.Token], theirs)
	r.awaitMetrics(guest, theirs)
	_, body := r.getMetrics(guest)
	for line := range strings.Lines(string(body)) {
		if line[0] != '#' {
			r.contains(line, `project="guest"`)
		}
	}
	r.Must("delete", "fleet", "theirs", "--project", "guest")
	r.Must("delete", "project", "guest")
	_, body = r.getMetrics(r.Env[envfile.Token])
	r.equal("a deleted project has series", bytes.Contains(body, []byte("guest")), false)
}

func TestMetricsAndTheAuditTrailFollowTheLeader(t *testing.T) {
	r := newRig(t)
	_, url := testrig.StartPostgres(t).NewDatabase()
	leader, standby := r.replica("a", "--store", url), r.replica("b", "--store", url)
	r.Env, r.Client = standby.env, standby.Client
	monitor := r.token("monitor")
	r.matchmaker(teamsOf(1, 1, ""), "standalone: true")
	r.queue("alice")
	waiting := map[string]float64{"berth_tickets{matchmaker=duel,state=searching}": 1}
	r.awaitMetrics(monitor, waiting)

	leader.Stop(syscall.SIGTERM)
	await(t, "the standby leads", func() bool { status, _ := r.getMetrics(monitor); return status == http.StatusOK })
	r.awaitMetrics(monitor, waiting)
	r.Must("project", "create", "later")
	r.equal("the trail", r.audit(), []string{
		"native CreateToken map[role:monitor] ok", "native Apply map[] ok", "native CreateTicket map[matchmaker:duel] ok", "native CreateProject map[name:later] ok",
	})
}
