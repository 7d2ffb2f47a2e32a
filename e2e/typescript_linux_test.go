package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// tsProgram is a Node program from sdk/js that runs with the operator's environment.
type tsProgram struct {
	r      rig
	exited chan struct{}
	// output and err may be read once exited is closed.
	output []byte
	err    error
}

func (r rig) tsPath(name string) string { return filepath.Join(testrig.TypeScriptPackage(r.t), name) }

func (r rig) tsStart(env []string, file string, args ...string) *tsProgram {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*testrig.Patience)
	command := exec.CommandContext(ctx, "node", append([]string{r.tsPath(file)}, args...)...)
	command.Env = append([]string{envfile.URL + "=" + r.Env[envfile.URL], envfile.Token + "=" + r.Env[envfile.Token]}, env...)
	p := &tsProgram{r: r, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		defer cancel()
		p.output, p.err = command.CombinedOutput()
	}()
	r.t.Cleanup(func() { <-p.exited })
	return p
}

// result waits for the program, which has to succeed, and returns its output.
func (p *tsProgram) result() string {
	p.r.t.Helper()
	if <-p.exited; p.err != nil {
		p.r.t.Fatalf("%v:\n%s", p.err, p.output)
	}
	return string(p.output)
}

func TestTypeScriptExamples(t *testing.T) {
	r := newRig(t)
	r.Up("-f", r.tsPath("examples/berth.yaml"))
	play := func(name, hand string) *tsProgram {
		token := strings.TrimSpace(r.tsStart(nil, "examples/token.mjs", name, "1200").result())
		return r.tsStart([]string{"PLAYER_TOKEN=" + token}, "examples/player.mjs", hand)
	}
	alice, mallory := play("alice", "paper"), play("mallory", "lizard")
	r.contains(mallory.result(), "ticket: requires_acceptance", "game: rock, paper or scissors?", "kicked: that is no hand")
	r.contains(play("bob", "rock").result(), "bob plays for ", "game: alice wins with paper", "ended: ")
	r.contains(alice.result(), "game: alice wins with paper", "ended: ")
	r.equal("sessions", len(must(r.Client.ListSessions(t.Context(), &berthv1.ListSessionsRequest{})).Sessions), 1)
}

func TestTypeScriptSDK(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"server", "client"} {
		t.Run(side, func(t *testing.T) {
			r := newRig(t)
			up := r.Up("--region", "eu", "-f", r.tsPath("test/berth.yaml"))
			env := []string{"GAMES_CA_FILE=" + filepath.Join(up.Data, "games-ca.pem")}
			r.tsStart(env, "test/"+side+".test.mjs").result()
		})
	}
}

func TestTypeScriptSDKOutlastsRestarts(t *testing.T) {
	r := newRig(t)
	manifest := r.tsPath("test/berth.yaml")
	roles := map[string]*testrig.Role{"control": r.Control()}
	roles["agent"] = r.Agent("paris", "eu")
	r.Must("apply", "-f", manifest)

	// The program asks for each step, and the test's own goroutine takes it, because only that may fail the test.
	orders, done := make(chan string), make(chan struct{}, 1)
	desk := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		select {
		case orders <- request.URL.Path[1:]:
		case <-t.Context().Done():
		}
		select {
		case <-done:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(desk.Close)
	program := r.tsStart([]string{"RIG_URL=" + desk.URL}, "test/outage.test.mjs")
	for {
		select {
		case order := <-orders:
			if action, role, _ := strings.Cut(order, "/"); action == "kill" {
				roles[role].Stop(syscall.SIGKILL)
			} else {
				roles[role].Start()
			}
			done <- struct{}{}
		case <-program.exited:
			program.result()
			return
		}
	}
}
