package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

func TestTheReadmeHostsAGameFromACleanCopy(t *testing.T) {
	r := newRig(t)
	readme := string(must(os.ReadFile(filepath.Join(testrig.Root, "README.md"))))
	host := regexp.MustCompile(`(?m)^go build .*berth up .*$`).FindString(readme)
	play := regexp.MustCompile(`(?m)^bin/guess play \w+`).FindString(readme)
	if host == "" || play == "" {
		t.Fatal("the README has no command to host and to play")
	}
	for _, dir := range []string{"cmd", "examples", "internal", "proto", "sdk"} {
		if err := os.CopyFS(r.Path("copy", dir), must(fs.Sub(os.DirFS(testrig.Root), dir))); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range []string{"go.mod", "go.sum"} {
		r.Write("copy/"+file, string(must(os.ReadFile(filepath.Join(testrig.Root, file)))))
	}
	shell := func(line string) *exec.Cmd {
		command := exec.Command("sh", "-c", line)
		command.Dir = r.Path("copy")
		command.Env = append(os.Environ(), "XDG_STATE_HOME="+r.Dir, "BERTH_URL=", "BERTH_TOKEN=")
		return command
	}

	// Another port than the default lets this run beside a developer's own Berth.
	address := testrig.FreeAddress(t)
	up := shell(strings.Replace(host, "&& ", "&& exec ", 1) + " --listen " + address)
	up.Stderr = t.Output()
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = up.Process.Kill() }()
	ready := func() bool {
		response, err := http.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	// The build comes first, and may start from an empty cache.
	r.equal("ready", testrig.Within(5*testrig.Patience, ready), true)

	guess := shell(play)
	guess.Stdin = strings.NewReader("0\n")
	r.contains(string(must(guess.CombinedOutput())), "Connected to 127.0.0.1:", "joins. Guess my number, from 1 to 100.", "says 0: higher.", "leaves.")
	r.contains(string(must(shell("bin/berth get seats").Output())), "completed")

	_ = up.Process.Signal(syscall.SIGINT)
	r.equal("the end of berth up", up.Wait(), nil)
	r.equal("processes after Ctrl-C", len(r.Processes()), 0)
}
