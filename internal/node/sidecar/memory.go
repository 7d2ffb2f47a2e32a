package sidecar

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/berth/berth/internal/link"
)

// ReturnMemory gives the system back what a burst of work has left behind, once things are quiet again, until ctx ends.
// The runtime would take many minutes over that in a process that mostly waits, as a node's processes do.
func ReturnMemory(ctx context.Context) {
	const interval, burst, quiet = 3 * time.Second, 8 << 20, 1 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for atLastLook, atLastReturn := uint64(0), uint64(0); link.Pause(ctx, interval); atLastLook = allocated[0].Value.Uint64() {
		metrics.Read(allocated)
		if total := allocated[0].Value.Uint64(); total-atLastLook < quiet && total-atLastReturn > burst {
			// The first collection shrinks the stacks, and the second frees what they and the pools held.
			debug.FreeOSMemory()
			debug.FreeOSMemory()
			atLastReturn = total
		}
	}
}
