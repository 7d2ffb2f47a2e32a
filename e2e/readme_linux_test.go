package e2e

import (
	"context"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
)

// copySource leaves out what a clone would not have.
func copySource(t *testing.T, to string) {
	err := fs.WalkDir(os.DirFS(testrig.Root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "bin", "dist"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, path), 0o755)
		case entry.Type().IsRegular():
			return os.WriteFile(filepath.Join(to, path), must(os.ReadFile(filepath.Join(testrig.Root, path))), 0o644)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheReadmeHostsAGameFromACleanCopy(t *testing.T) {
	r := newRig(t)
	readme := string(must(os.ReadFile(filepath.Join(testrig.Root, "README.md"))))
	host := regexp.MustCompile(`(?m)^go build .*berth up .*$`).FindString(readme)
	play := regexp.MustCompile(`(?m)^bin/guess play \w+`).FindString(readme)
	if host == "" || play == "" {
		t.Fatal("the README has no command to host and to play")
	}
	copySource(t, r.Path("copy"))
	shell := func(line string) *exec.Cmd {
		ctx, cancel := context.WithTimeout(t.Context(), 7*testrig.Patience)
		t.Cleanup(cancel)
		command := exec.CommandContext(ctx, "sh", "-c", line)
		command.WaitDelay = testrig.Patience
		command.Dir = r.Path("copy")
		command.Env = append(os.Environ(), "XDG_STATE_HOME="+r.Dir, "BERTH_URL=", "BERTH_TOKEN=")
		return command
	}

	// Another port than the default lets this run beside a developer's own Berth.
	address := testrig.FreeAddress(t)
	up := shell(strings.Replace(host, "&& ", "&& exec ", 1) + " --listen " + address)
	log, logEnd, err := os.Pipe()
	must(0, err)
	up.Stderr = logEnd
	must(0, up.Start())
	must(0, logEnd.Close())
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(t.Output(), log) })
	defer copying.Wait()
	defer log.Close()
	defer func() { _ = up.Process.Kill() }()
	ended := make(chan error, 1)
	go func() { ended <- up.Wait() }()
	ready := func() bool {
		if len(ended) > 0 {
			t.Fatal("the README's command has ended:", <-ended)
		}
		response, err := http.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	// The build comes first, and may start from an empty cache.
	r.equal("ready", testrig.Within(5*testrig.Patience, ready), true)

	// Whoever comes while no match runs is not left waiting.
	var idle []string
	await(t, "the warm server is ready", func() bool {
		servers := string(must(shell("bin/berth get servers").Output()))
		idle = regexp.MustCompile(` ready .*(127\.0\.0\.1:\d+)`).FindStringSubmatch(servers)
		return idle != nil
	})
	late := must(net.Dial("tcp", idle[1]))
	defer late.Close()
	must(0, late.SetDeadline(time.Now().Add(testrig.Patience)))
	must(io.WriteString(late, "psess-of-the-last-match\n"))
	r.equal("the answer to a latecomer", string(must(io.ReadAll(late))), "No match is running.\n")

	guess := shell(play)
	guess.Stdin = strings.NewReader("0\n")
	r.contains(string(must(guess.CombinedOutput())), "Connected to 127.0.0.1:", "joins. Guess my number, from 1 to 100.", "says 0: higher.", "leaves.")
	r.contains(string(must(shell("bin/berth get seats").Output())), "completed")

	// The matchmaking page goes on from here.
	waiting := shell("bin/guess queue bob 1450 </dev/null")
	must(0, waiting.Start())
	// The first to leave ends the match, perhaps before the other has connected.
	output, _ := shell("bin/guess queue carol 1500 </dev/null").CombinedOutput()
	r.contains(string(output), "is completed")
	_ = waiting.Wait()

	// In "berth up | tee", Ctrl-C ends the reader of the log first.
	must(0, log.Close())
	_ = up.Process.Signal(syscall.SIGINT)
	r.equal("the end of berth up", <-ended, nil)
	r.equal("processes after Ctrl-C", len(r.Processes()), 0)
}
