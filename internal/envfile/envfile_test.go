package envfile

import (
	"maps"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAShellAndReadGetTheSameValues(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), Name), map[string]string{URL: "http://[::1]:7700", CAFile: `/it's $(a) "dir"/ca.pem`}
	if err := Write(path, want); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	got, err := exec.Command("sh", "-c", `. "$0" && printf %s "$BERTH_URL$BERTH_CA_FILE"`, path).Output()
	if err != nil || string(got) != want[URL]+want[CAFile] {
		t.Errorf("the shell got %s, %v", got, err)
	}
}
