package e2e

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

func TestABrowserPlaysInTheDemoAndOperatesIt(t *testing.T) {
	testrig.NeedProgram(t, "chromium", "chromium")
	modules := testrig.NeedNodeModule(t, "playwright-core")
	r := newRig(t)
	d := r.launchDemo(nil)
	d.connect()
	var link string
	await(t, "the demo prints its link", func() bool {
		link = regexp.MustCompile(`(?m)^http://\S+\n`).FindString(d.results())
		return link != ""
	})

	ctx, cancel := context.WithTimeout(t.Context(), 5*testrig.Patience)
	defer cancel()
	browser := exec.CommandContext(ctx, "node", "testdata/browser.cjs", must(exec.LookPath("chromium")), link)
	browser.Env = append(os.Environ(), "NODE_PATH="+modules, "HOME="+t.TempDir())
	// Playwright then closes the browser, which a kill would leave behind.
	browser.Cancel, browser.WaitDelay = func() error { return browser.Process.Signal(syscall.SIGINT) }, testrig.Patience
	if output, err := browser.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r.contains(r.Must("audit"), "EndSession", "WakeWorld")
	d.signal(syscall.SIGINT)
	d.awaitEnd(0)
}
