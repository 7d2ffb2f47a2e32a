package campaign

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// corrupt changes the store behind control's back.
func (s *site) corrupt(statement string, arguments ...any) {
	s.control.Stop(syscall.SIGKILL)
	db := must(sql.Open("sqlite", filepath.Join(s.control.Data, "control", "berth.db")))
	if must(must(db.Exec(statement, arguments...)).RowsAffected()) != 1 {
		s.t.Fatalf("%s has changed no row", statement)
	}
	must(0, db.Close())
	s.control.Start()
}

// stray starts a process that looks as if Berth had.
func (s *site) stray(variables ...string) (end func()) {
	command := exec.Command("sleep", "600")
	command.Env = append([]string{"HOME=" + s.Path("stray")}, variables...)
	return testrig.Background(s.t, command, syscall.SIGKILL)
}

// TestTheCheckerCatchesPlantedFaults does what a broken Berth would, in an installation that has just passed its check.
func TestTheCheckerCatchesPlantedFaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, diskMiB)
	const forget = `DELETE FROM records WHERE id = ?`
	nothing := func() {}
	for _, planted := range []struct {
		kind, sign string
		plant      func() (undo func())
	}{
		{leaked, "nothing accounts for", func() func() { return s.stray("BERTH_SERVER_ID=srv-stray") }},
		{leaked, "is held", func() func() {
			// Several, since a server may have or get any one of them.
			var held []net.Listener
			for port := s.firstPort; port < s.firstPort+2*portsPerNode; port += 5 {
				if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
					held = append(held, listener)
				}
			}
			return func() {
				for _, listener := range held {
					_ = listener.Close()
				}
			}
		}},
		{leaked, "control groups [/", func() func() {
			server := s.place(s.ctx, &berthv1.CreatePlacementRequest{Fleet: "berth"}).Server
			groups := testrig.GroupsOf(server)
			testrig.Need(t, "the right to make control groups", len(groups) > 0)
			must(s.Client.StopServer(s.ctx, &berthv1.StopServerRequest{Id: server, Force: true}))
			testrig.Await(t, "its group is gone", func() bool { return len(testrig.GroupsOf(server)) == 0 })
			must(0, os.Mkdir(groups[0], 0o755))
			return func() { must(0, os.Remove(groups[0])) }
		}},
		{worldTwice, "freeze", func() func() {
			end := s.stray("BERTH_SERVER_ID=run-second", "BERTH_WORLD=freeze")
			testrig.Within(testrig.Patience, s.violated)
			return func() {
				end()
				time.Sleep(time.Second) // a search that is under way may still report it
			}
		}},
		{endless, `state:"unknown"`, func() func() {
			mend := pause(s.agents[0], nil)
			testrig.Await(t, "control misses the node", func() bool { return s.unrest() != "" })
			return mend
		}},
		{lost, "fulfilled placements", func() func() {
			p := s.place(s.ctx, &berthv1.CreatePlacementRequest{Fleet: "resident"})
			s.corrupt(`UPDATE records SET body = json_set(body, '$.state', 'aborted') WHERE id = ?`, p.Id)
			return nothing
		}},
		{lost, "reserved seats", func() func() {
			s.corrupt(forget, s.reserve(s.ctx, s.residents[0].Session).Id)
			return nothing
		}},
		{twice, "has got the seats", func() func() {
			request := &berthv1.ReserveSeatsRequest{Session: s.residents[0].Session, Key: s.name(), Players: []*berthv1.Player{{Id: s.name()}}}
			s.corrupt(forget, must(s.Client.ReserveSeats(s.ctx, request)).Seats[0].Id)
			must(s.Client.ReserveSeats(s.ctx, request))
			return nothing
		}},
		{twice, "while it had", func() func() {
			p := s.place(s.ctx, &berthv1.CreatePlacementRequest{Fleet: "resident"})
			s.corrupt(`UPDATE records SET body = json_set(body, '$.server', ?) WHERE id = ?`, s.residents[0].Server, session.ShortID(p.Session))
			return nothing
		}},
	} {
		s.patience = testrig.Patience
		s.settleResidents()
		if s.check(); s.violated() {
			t.Fatalf("before %q was planted: %s", planted.sign, s.found())
		}
		undo := planted.plant()
		if planted.kind != endless {
			s.eventually(endless, s.unrest)
		}
		s.patience = time.Second
		s.check()
		found := strings.Join(s.found(), "\n")
		if !strings.HasPrefix(found, planted.kind+": ") || !strings.Contains(found, planted.sign) {
			t.Errorf("want %q with %q; the checker says: %s", planted.kind, planted.sign, found)
		}
		undo()
		s.forgive()
	}
}

// forgive lets the checker start afresh.
func (s *site) forgive() {
	s.violationsMu.Lock()
	defer s.violationsMu.Unlock()
	s.violations, s.kept = nil, nil
}
