package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheLastWholeValueIsReadAndTheFileStaysSmall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	for i := range 3000 {
		if err := WriteJSON(path, map[string]int{"n": i, "padding to make it grow": 0}); err != nil {
			t.Fatal(err)
		}
		if i%100 != 0 {
			continue
		}
		content, _ := os.ReadFile(path)
		if err := os.WriteFile(path, append(content, "\n{\"n\": 99"...), 0o600); err != nil {
			t.Fatal(err)
		}
		var got map[string]int
		if err := ReadJSON(path, &got); err != nil || got["n"] != i || len(content) > 33<<10 {
			t.Fatalf("after %d: got %v from %d bytes, %v", i, got, len(content), err)
		}
	}
}
