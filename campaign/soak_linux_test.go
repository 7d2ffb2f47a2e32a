package campaign

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var (
	soakTime   = flag.Duration("soak", 0, "run the soak for this long")
	soakSeries = flag.String("series", "", "write the soak's samples to this file, as CSV")
)

const (
	soakRetention = time.Minute
	soakSamples   = 40
)

// growth is by how much a series may be higher at the end than after warming up: a share, and a slack in its own unit.
var growth = map[string][2]float64{"MiB": {0.15, 4}, "goroutines": {0.1, 15}, "descriptors": {0.1, 15}, "disk-MiB": {0.1, 2}}

// TestSoak keeps the campaign's load on without faults. It compares the last quarter of each series with the third, and checks what is kept.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("it runs only with -soak 20m")
	}
	s := newSite(t, 0, "--retention", soakRetention.String())
	// A gateway leaves a node that has no world, and the load's worlds move.
	for _, a := range s.agents {
		s.Apply(fmt.Sprintf("{kind: World, name: on-%s, node: %[1]s, game: world, ports: {game: %d}, sleep: {after: 100ms}}", a.name, testrig.FreePort(t)))
	}
	s.settleResidents()
	series := map[string][]float64{}
	for round := range soakSamples {
		stop := s.startLoad(uint64(round), time.Millisecond)
		time.Sleep(*soakTime / soakSamples)
		stop()
		// Older promises are about records that have been pruned.
		s.kept = nil
		if s.check(); s.violated() {
			t.Fatalf("in round %d:\n%s", round, strings.Join(s.found(), "\n"))
		}
		for name, value := range s.sample() {
			series[name] = append(series[name], value)
		}
	}
	t.Logf("the load: %v; %d events", s.counts, s.cursor)
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(series)) {
		values, allowed := series[name], growth[name[strings.LastIndexByte(name, ' ')+1:]]
		fmt.Fprintf(&table, "%s,%s\n", name, strings.Trim(strings.ReplaceAll(fmt.Sprintf("%.1f", values), " ", ","), "[]"))
		early, late := middle(values[soakSamples/2:soakSamples*3/4]), middle(values[soakSamples*3/4:])
		t.Logf("%s: %.1f, then %.1f", name, early, late)
		// The store grows until it has all the events that it keeps, so checkBounds judges it.
		if late > early*(1+allowed[0])+allowed[1] && name != "control disk-MiB" {
			t.Errorf("%s has grown", name)
		}
	}
	if *soakSeries != "" {
		must(0, os.WriteFile(*soakSeries, []byte(table.String()), 0o644))
	}
	s.checkBounds()
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// sample is taken at rest, and keyed by process and unit.
func (s *site) sample() map[string]float64 {
	values, pids := map[string]float64{}, map[string]int{"control": s.control.PID()}
	for _, a := range s.agents {
		pids["agent "+a.name], pids["keeper "+a.name], pids["gateway "+a.name] = a.PID(), a.AwaitKeeper(), a.AwaitGateway()
		values["agent "+a.name+" disk-MiB"] = float64(sizeOf(a.Data)) / (1 << 20)
	}
	for name, pid := range pids {
		conn := must(net.Dial("unix", fmt.Sprint("@berth-test-goroutines-", pid)))
		var goroutines float64
		must(fmt.Fscan(conn, &goroutines))
		_ = conn.Close()
		// The binary's own pages come and go with the page cache.
		values[name+" MiB"], values[name+" goroutines"] = must(testrig.StatusOf(pid, "RssAnon"))/1024, goroutines
		values[name+" descriptors"] = float64(len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)))))
	}
	values["control disk-MiB"] = float64(sizeOf(s.control.Data)) / (1 << 20)
	return values
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // it has just been removed
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

// checkBounds holds what is kept against docs/reference/limits.md. Pruning runs once a minute.
func (s *site) checkBounds() {
	const maxEvents, endedServers, logBytes = 1_000_000, 100, 2 * (64 + 8) << 10
	oldest := must(s.Client.ListSessions(s.ctx, &berthv1.ListSessionsRequest{Filter: &berthv1.Filter{State: "ended"}, Page: &berthv1.Page{Size: 1}})).Sessions[0]
	age := time.Since(oldest.EndTime.AsTime())
	var kept int
	for event, err := range s.Client.Events(s.ctx, &berthv1.WatchEventsRequest{Cursor: "0"}) {
		kept = s.cursor - must(strconv.Atoi(must(event, err).Cursor))
		break
	}
	s.t.Logf("the oldest ended session is %s old, and %d events are kept", age.Round(time.Second), kept)
	if aMinutesWorth := int(int64(s.cursor) * int64(time.Minute) / int64(*soakTime)); age > soakRetention+90*time.Second || kept > maxEvents+2*aMinutesWorth {
		s.t.Error("the history is out of bounds")
	}
	// The first part is for two minutes of records, and the store's log.
	if size, allowed := sizeOf(s.control.Data), int64(128<<20+300*kept); size > allowed {
		s.t.Errorf("control's directory has %d bytes, and should have at most %d", size, allowed)
	}
	for _, a := range s.agents {
		servers := must(filepath.Glob(filepath.Join(a.Data, "node", "servers", "*")))
		var largest int64
		for _, log := range must(filepath.Glob(filepath.Join(a.Data, "node", "*", "*", "log"))) {
			largest = max(largest, sizeOf(log))
		}
		s.t.Logf("node %s keeps %d servers' directories; its largest log has %d bytes", a.name, len(servers), largest)
		if len(servers) > endedServers+portsPerNode || largest > logBytes || largest == 0 {
			s.t.Errorf("the logs of node %s are out of bounds", a.name)
		}
	}
	for _, m := range append(s.agents, s.control) {
		s.t.Logf("%s has logged %d lines", m.name, strings.Count(m.Output(), "\n"))
	}
}
