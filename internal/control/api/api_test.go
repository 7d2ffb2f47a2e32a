package api

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/fault"
)

func TestEveryCallHasAnAudience(t *testing.T) {
	calls := 0
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				path := fmt.Sprintf("/%s/%s", service.FullName(), service.Methods().Get(j).Name())
				// Agents serve the server SDK; control must not.
				if _, listed := audiences[path]; listed == (service.Name() == "ServerSDKService") {
					t.Errorf("%s: listed is %t", path, listed)
				}
				calls++
			}
		}
		return true
	})
	if calls == 0 {
		t.Error("no call was found")
	}
}

func TestACursorBehindPrunedEventsIsRefused(t *testing.T) {
	ctx := context.Background()
	db, err := sqlite.Open(ctx, filepath.Join(t.TempDir(), "berth.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Commit(ctx, store.Batch{Events: []store.Event{{Seq: 3}, {Seq: 4}}}); err != nil {
		t.Fatal(err)
	}
	events := eventService{Backend{Store: db}}
	if _, _, err := events.read(ctx, 1, 4, nil); !fault.CursorExpired.Is(err) {
		t.Errorf("with a gap: %v", err)
	}
	if _, next, err := events.read(ctx, 2, 4, nil); err != nil || next != 4 {
		t.Errorf("without one: %d, %v", next, err)
	}
}
