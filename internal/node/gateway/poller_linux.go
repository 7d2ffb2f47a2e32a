package gateway

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readable = unix.EPOLLIN
	writable = unix.EPOLLOUT
	// quiet asks for nothing. A hang-up is reported all the same, but only once.
	quiet = unix.EPOLLET
)

// busyGap is the longest pause in traffic that counts as busy.
const busyGap = 25 * time.Millisecond

// watcher handles the events of a descriptor. It has to bear one that is out of date.
type watcher interface {
	ready(fd int, events uint32)
}

// poller is a level-triggered epoll set. A socket that still has input after its turn goes behind the others.
type poller struct {
	fd       int
	watchers []watcher
	events   [256]unix.EpollEvent
	// lastTraffic and busyUntil choose how to wait.
	lastTraffic, busyUntil time.Time
}

func (p *poller) watch(fd int, events uint32, w watcher) error {
	if err := unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}); err != nil {
		return fmt.Errorf("watch a socket: %w", err)
	}
	for len(p.watchers) <= fd {
		p.watchers = append(p.watchers, nil)
	}
	p.watchers[fd] = w
	return nil
}

// adopt is watch that closes fd if it fails.
func (p *poller) adopt(fd int, w watcher) (int, error) {
	return keepUnless(fd, p.watch(fd, readable, w))
}

func (p *poller) change(fd int, events uint32) {
	_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}) // fails only for an unwatched one
}

func (p *poller) close(fd *int) {
	if *fd == noSocket {
		return
	}
	// Closing alone would leave it in the set while a child that is being started has a copy.
	_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, *fd, nil)
	_ = unix.Close(*fd)
	p.watchers[*fd], *fd = nil, noSocket
}

func (p *poller) sawTraffic(now time.Time) {
	if now.Sub(p.lastTraffic) < busyGap {
		p.busyUntil = now.Add(busyGap)
	}
	p.lastTraffic = now
}

// wait returns the events that come within limit, which is negative for none.
//
// A system call that the scheduler knows of wakes its monitor thread, which then costs more than the relaying.
// One that it does not know of is interrupted every 10 ms. So the first kind is for quiet times, the second for busy ones.
func (p *poller) wait(now time.Time, limit time.Duration) []unix.EpollEvent {
	// The only error is an interruption, which has no events.
	var count int
	if p.busyUntil.After(now) {
		if limit < 0 || limit > busyGap {
			limit = busyGap
		}
		count, _ = rawCall(unix.SYS_EPOLL_PWAIT, p.fd, unsafe.Pointer(&p.events), len(p.events), milliseconds(limit))
	} else {
		count, _ = unix.EpollWait(p.fd, p.events[:], milliseconds(limit))
	}
	return p.events[:max(count, 0)]
}

func milliseconds(limit time.Duration) int {
	if limit < 0 {
		return -1
	}
	return int((min(limit, time.Hour) + time.Millisecond - 1) / time.Millisecond)
}

// rawCall makes a system call without the scheduler's bookkeeping.
func rawCall(trap uintptr, fd int, data unsafe.Pointer, length, argument int) (int, error) {
	count, _, errno := unix.RawSyscall6(trap, uintptr(fd), uintptr(data), uintptr(length), uintptr(argument), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(count), nil
}

func receive(fd int, buffer []byte) (int, error) {
	return rawCall(unix.SYS_RECVFROM, fd, unsafe.Pointer(unsafe.SliceData(buffer)), len(buffer), 0)
}

func transmit(fd int, data []byte) (int, error) {
	return rawCall(unix.SYS_SENDTO, fd, unsafe.Pointer(unsafe.SliceData(data)), len(data), unix.MSG_NOSIGNAL)
}
