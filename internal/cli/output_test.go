package cli

import (
	"os"
	"path/filepath"
	"testing"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func TestDescribeTellsAnEscapeFromTextThatLooksLikeOne(t *testing.T) {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	stdout := os.Stdout
	defer func() { os.Stdout = stdout }()
	os.Stdout = output
	err = printFields(&berthv1.Player{Id: `C:\x7f`, Data: "a\x7f"})
	got, _ := os.ReadFile(output.Name())
	if want := `id: C:\x7f` + "\n" + `data: "a\\x7f"` + "\n"; string(got) != want || err != nil {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}
