package campaign

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// The kinds of violation.
const (
	lost       = "lost"
	twice      = "given twice"
	leaked     = "leaked"
	worldTwice = "a world runs twice"
	endless    = "an endless wait"
)

func (s *site) violate(kind, format string, args ...any) {
	s.violationsMu.Lock()
	defer s.violationsMu.Unlock()
	s.violations = append(s.violations, kind+": "+fmt.Sprintf(format, args...))
}

func (s *site) found() []string {
	s.violationsMu.Lock()
	defer s.violationsMu.Unlock()
	return slices.Compact(slices.Clone(s.violations))
}

func (s *site) violated() bool { return len(s.found()) > 0 }

// eventually waits until problem returns "".
func (s *site) eventually(kind string, problem func() string) {
	var last string
	if !s.violated() && !testrig.Within(s.patience, func() bool { last = problem(); return last == "" }) {
		s.violate(kind, "%s", last)
	}
}

// check runs when the fault is mended and the load has stopped. It looks at all new promises and a few old ones.
func (s *site) check() {
	const oldOnes = 10
	s.eventually(endless, s.unrest)
	s.checkDeadlines(10 * time.Second)
	promises := s.fresh
	for range min(oldOnes, len(s.kept)) {
		promises = append(promises, s.kept[rand.IntN(len(s.kept))])
	}
	s.kept, s.fresh = append(s.kept, s.fresh...), nil
	s.checkPromises(promises)
	s.checkResidents()
	if !s.violated() {
		s.readEvents()
	}
	s.eventually(leaked, s.leak)
	s.note(func() { s.endedServers, s.seenRuns = nil, map[string]bool{} })
}

// checkAll is check for all that was ever promised.
func (s *site) checkAll() {
	s.checkDeadlines(0)
	s.checkPromises(s.kept)
	s.check()
}

func (s *site) checkPromises(promises []promise) {
	for _, p := range promises {
		// What a game has done may still be on its way from the node.
		s.eventually(lost, func() string {
			if how := p.broken(); how != "" {
				return "one of the " + p.what + ": " + how
			}
			return ""
		})
	}
}

// checkDeadlines waits for those that are older than age, so that the others are met by the next fault.
func (s *site) checkDeadlines(age time.Duration) {
	s.deadlines = slices.DeleteFunc(s.deadlines, func(d deadline) bool {
		if time.Since(d.since) < age {
			return d.over()
		}
		s.eventually(endless, func() string {
			if d.over() {
				return ""
			}
			return d.what + " has not timed out"
		})
		return true
	})
}

// checkResidents lets only a game's own death end its session.
func (s *site) checkResidents() {
	s.residents = slices.DeleteFunc(s.residents, func(r resident) bool {
		server, _ := s.Client.GetServer(s.ctx, &berthv1.GetServerRequest{Id: r.Server})
		seat, _ := s.Client.GetSeat(s.ctx, &berthv1.GetSeatRequest{Id: r.seat})
		if s.killed[server.GetServer().GetPid()] {
			return true
		}
		if server.GetServer().GetState() != "hosting" || seat.GetSeat().GetState() != "active" {
			s.violate(lost, "a running session was harmed: %v, %v", server, seat)
		}
		return false
	})
}

// unrest names something that is on its way from one state to another, or returns "".
func (s *site) unrest() string {
	nodes, err := s.Client.ListNodes(s.ctx, &berthv1.ListNodesRequest{})
	if err != nil {
		return err.Error()
	}
	for _, node := range nodes.Nodes {
		if node.State != "ready" {
			return fmt.Sprint(node)
		}
	}
	ready := map[string]int{}
	for _, server := range s.liveServers() {
		if server.State == "ready" {
			ready[server.Fleet]++
		} else if server.State != "hosting" || server.Fleet != "resident" {
			return fmt.Sprint(server)
		}
	}
	for fleet, wanted := range warm {
		if ready[fleet] < wanted {
			return fmt.Sprintf("fleet %s has %d warm servers", fleet, ready[fleet])
		}
	}
	for _, w := range s.worlds() {
		if w.Spec = nil; w.State != "asleep" || w.Pending {
			return fmt.Sprint(w)
		}
	}
	return ""
}

var (
	// Berth claims a port by an abstract socket. A game listens on it, which is state 0A.
	claims    = regexp.MustCompile(`(?m)@berth-port-(\d+)$`)
	listeners = regexp.MustCompile(`(?m)^ *\d+: \w+:(\w+) \w+:0000 0A `)
)

// runs returns the runs of the worlds' games as if they were servers: those that control shows, and those that were seen and must have ended.
func (s *site) runs() (runs []*berthv1.Server) {
	current := map[string]bool{}
	for _, w := range s.worlds() {
		if w.Pid != 0 {
			command := strings.TrimSuffix(string(testrig.ReadUnlogged(fmt.Sprintf("/proc/%d/cmdline", w.Pid))), "\x00")
			port, _ := strconv.Atoi(command[strings.LastIndexByte(command, ':')+1:])
			id := testrig.VariableOf(int(w.Pid), "BERTH_SERVER_ID")
			runs, current[id] = append(runs, &berthv1.Server{Id: id, Pid: w.Pid, Ports: map[string]int32{"game": int32(port)}}), true
		}
	}
	s.note(func() {
		for id := range s.seenRuns {
			if !current[id] {
				runs = append(runs, &berthv1.Server{Id: id, EndTime: timestamppb.Now()})
			}
		}
	})
	return runs
}

func (s *site) leak() string {
	servers := slices.Concat(s.liveServers(), s.endedServers, s.runs())
	if problem := s.FindLeak(servers); problem != "" {
		return problem
	}
	inUse := map[int]bool{}
	for _, server := range servers {
		inUse[int(server.Ports["game"])] = true
	}
	for _, table := range []struct {
		file string
		rows *regexp.Regexp
		base int
	}{{"unix", claims, 10}, {"tcp", listeners, 16}} {
		for _, row := range table.rows.FindAllSubmatch(testrig.ReadUnlogged("/proc/net/"+table.file), -1) {
			if port := int(must(strconv.ParseInt(string(row[1]), table.base, 32))); port >= s.firstPort && port < s.firstPort+2*portsPerNode && !inUse[port] {
				return fmt.Sprintf("port %d is held, by a %s socket, for no server", port, table.file)
			}
		}
	}
	return ""
}

// watchWorlds looks ten times a second for two processes of one world.
func (s *site) watchWorlds() {
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ; s.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			pidOf := map[string]int{}
			for id, pids := range s.Processes() {
				for _, pid := range pids {
					name := testrig.VariableOf(pid, "BERTH_WORLD")
					if name == "" {
						continue
					}
					// One may have ended, and the other begun, during the search.
					if other := pidOf[name]; other != 0 && s.Owns(other) && s.Owns(pid) {
						s.violate(worldTwice, "%s runs as %d and %d", name, other, pid)
					}
					pidOf[name] = pid
					s.note(func() { s.seenRuns[id] = true })
				}
			}
		}
	}()
}
