package gateway

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// denseDatagrams within denseWindow is 4,000 a second, or about a hundred players.
	denseDatagrams = 40
	denseWindow    = 10 * time.Millisecond
	gatherTime     = 400 * time.Microsecond
	// fullRound is a round that has gathered enough without help.
	fullRound = 16
)

// moderator lets datagrams gather for a moment when they come thick and fast, as a network card does with its
// interrupts. Waking up costs the loop more than relaying one datagram, and no game notices a round trip that is under a millisecond longer.
type moderator struct {
	windowStart       time.Time
	inWindow, inRound int
	dense             bool
	// bulk says that a stream has more to move right away.
	bulk bool
}

func (m *moderator) sawStream(bytes int) { m.bulk = m.bulk || bytes == chunkBytes }

// endRound reports whether the loop should gather before its next round.
func (m *moderator) endRound(now time.Time) bool {
	if elapsed := now.Sub(m.windowStart); elapsed >= denseWindow {
		m.dense = m.inWindow >= denseDatagrams && elapsed < 2*denseWindow
		m.windowStart, m.inWindow = now, 0
	}
	gather := m.dense && !m.bulk && m.inRound > 0 && m.inRound < fullRound
	m.inWindow, m.inRound, m.bulk = m.inWindow+m.inRound, 0, false
	return gather
}

func gather() {
	length := unix.NsecToTimespec(int64(gatherTime))
	_, _, _ = syscall.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0) // an interruption only shortens it
}
