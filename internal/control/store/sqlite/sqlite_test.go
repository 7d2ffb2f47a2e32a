package sqlite

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/storetest"
)

func open(t *testing.T, path string) *Store {
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		path := filepath.Join(t.TempDir(), "a name with % and #.db")
		return func() store.Store { return open(t, path) }
	})
}

func TestCommitsWaitForTheDisk(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "berth.db"))
	defer s.Close()
	var journal string
	var synchronous int
	err := s.writer.db.QueryRow(`SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&journal, &synchronous)
	if full := 2; err != nil || journal != "wal" || synchronous != full {
		t.Errorf("got %s and %d, %v", journal, synchronous, err)
	}
}

func TestAStoreFromANewerBerthIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "berth.db")
	s := open(t, path)
	if _, err := s.writer.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`); err != nil || s.Close() != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "newer Berth") {
		t.Errorf("got %v", err)
	}
}
