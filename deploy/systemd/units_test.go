// Package systemd_test checks the units with systemd's own parser.
package systemd_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	const analyze = "/usr/bin/systemd-analyze"
	testrig.NeedProgram(t, analyze, "systemd")
	dir := t.TempDir()
	verify := exec.CommandContext(t.Context(), analyze, "verify", "--man=no", "--recursive-errors=no")
	for _, name := range []string{"berth.service", "berth-control.service", "berth-agent.service"} {
		unit, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if name != "berth-control.service" && !bytes.Contains(unit, []byte("\nKillMode=process\n")) {
			t.Errorf("stopping %s would kill its games", name)
		}
		// The program has to exist.
		unit = bytes.ReplaceAll(unit, []byte("/usr/local/bin/berth"), []byte(analyze))
		if err := os.WriteFile(filepath.Join(dir, name), unit, 0o644); err != nil {
			t.Fatal(err)
		}
		verify.Args = append(verify.Args, filepath.Join(dir, name))
	}
	if output, err := verify.CombinedOutput(); err != nil || bytes.Contains(output, []byte("berth")) {
		t.Errorf("%v: %s", err, output)
	}
}
