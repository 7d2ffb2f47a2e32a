package backups

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/control/store/dirfiles"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

// withUpload gives test a pending backup of which only the last part is missing.
func withUpload(t *testing.T, test func(t *testing.T, s *Shelf, b world.Backup, last exchange.Transfer)) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(enginetest.Store(t))
		s := NewShelf(dirfiles.Dir(t.TempDir()), e)
		enginetest.Run(t, e, s)
		b, data := world.Backup{State: world.BackupPending, Origin: world.Imported}, []byte("archive")
		enginetest.Write(t, e, func(tx state.Tx) {
			b.Header = tx.Header(tx.NewID("bak"), "studio")
			tx.Backups.Put(b)
		})
		if _, err := s.Receive(t.Context(), b, exchange.Transfer{Data: data}); err != nil {
			t.Fatal(err)
		}
		test(t, s, b, exchange.Transfer{Offset: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data))})
	})
}

func TestOverloadWastesNoUpload(t *testing.T) {
	withUpload(t, func(t *testing.T, s *Shelf, b world.Backup, last exchange.Transfer) {
		enginetest.Overload(s.engine, func() {
			if done, err := s.Receive(t.Context(), b, last); err != nil || done.State != world.BackupComplete {
				t.Errorf("got %q and %v", done.State, err)
			}
		})
	})
}

func TestTheLastPartCanBeRepeatedIfItWasNotCommitted(t *testing.T) {
	withUpload(t, func(t *testing.T, s *Shelf, b world.Backup, last exchange.Transfer) {
		gone, hangUp := context.WithCancel(t.Context())
		hangUp()
		if _, err := s.Receive(gone, b, last); !errors.Is(err, context.Canceled) {
			t.Fatalf("the first attempt got %v", err)
		}
		for _, wrong := range []exchange.Transfer{{Offset: last.Offset + 1, SHA256: last.SHA256}, {Offset: last.Offset, SHA256: "00"}} {
			if _, err := s.Receive(t.Context(), b, wrong); !fault.Invalid.Is(err) {
				t.Errorf("%+v got %v", wrong, err)
			}
		}
		if done, err := s.Receive(t.Context(), b, last); err != nil || done.State != world.BackupComplete || done.Size != last.Offset {
			t.Errorf("got %+v and %v", done, err)
		}
	})
}
