package agent

import (
	"sync"
	"time"

	"github.com/berth/berth/internal/core/exchange"
)

// vigil notices when the agent was not running: restarted, stopped by a signal, or on a virtual machine that was paused.
type vigil struct {
	mu          sync.Mutex
	last, since time.Time
	paused      time.Duration
}

// awakeSince returns the end of the agent's last absence, and its length if this process lived through it.
// It has to be called more often than exchange.OutageGap.
func (v *vigil) awakeSince() (since time.Time, paused time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := time.Now()
	if v.last.IsZero() {
		v.since = now
	} else if gap := now.Sub(v.last); gap >= exchange.OutageGap {
		v.since, v.paused = now, gap
	}
	v.last = now
	return v.since, v.paused
}
