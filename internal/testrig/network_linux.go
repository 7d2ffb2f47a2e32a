package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// InOwnNetwork runs test in a network namespace that has only loopback, so that it can use fixed ports.
// For that it starts the test binary again, which goes through all that the calling test has done before.
func InOwnNetwork(t *testing.T, test func()) {
	t.Helper()
	if os.Getenv(programsVariable) != "" {
		if err := raiseLoopback(); err != nil {
			t.Fatal(err)
		}
		test()
		return
	}
	t.Parallel()
	sourcesTouched.Do(touchSources)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	var output strings.Builder
	again := exec.Command(os.Args[0], "-test.run="+only, "-test.v", "-test.timeout="+(5*Patience).String())
	again.Stdout, again.Stderr, again.Env = &output, &output, append(os.Environ(), programsVariable+"="+filepath.Dir(PlainBerth))
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	Need(t, "root, and network namespaces", again.Start() == nil)
	if err := again.Wait(); err != nil || !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in its own network (%v):\n%s", err, &output)
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
