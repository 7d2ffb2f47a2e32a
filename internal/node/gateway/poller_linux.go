package gateway

import (
	"fmt"
	"syscall"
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
	alarm    alarm
	// round counts the waits. lastFull is the latest that had more events than it could take.
	round, lastFull uint64
	// lastTraffic and busyUntil choose how to wait.
	lastTraffic, busyUntil time.Time
	events                 [256]unix.EpollEvent
}

func (p *poller) open() (err error) {
	if p.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return fmt.Errorf("create an epoll set: %w", err)
	}
	if p.alarm.fd, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK); err != nil {
		return fmt.Errorf("create a timerfd: %w", err)
	}
	return p.watch(p.alarm.fd, &p.alarm)
}

// readyAgain notes a socket's turn in last, and reports whether it may have been ready in the round before too.
func (p *poller) readyAgain(last *uint64) bool {
	again := *last+1 == p.round || p.lastFull+1 == p.round
	*last = p.round
	return again
}

func (p *poller) watch(fd int, w watcher) error {
	if err := unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: readable, Fd: int32(fd)}); err != nil {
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
	return keepUnless(fd, p.watch(fd, w))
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

// wait returns the next events. It returns by due, unless that is zero.
//
// A system call that the scheduler knows of wakes its monitor thread, which then costs more than the relaying.
// One that it does not know of is interrupted every 10 ms. So the first kind is for quiet times, the second for busy ones.
func (p *poller) wait(now, due time.Time) []unix.EpollEvent {
	busy := p.busyUntil.After(now)
	if busy && (due.IsZero() || p.busyUntil.Before(due)) {
		due = p.busyUntil
	}
	p.alarm.ringBy(now, due)
	p.round++
	// The only error is an interruption, which has no events.
	var count int
	if busy {
		count, _ = rawCall(unix.SYS_EPOLL_PWAIT, p.fd, unsafe.Pointer(&p.events), len(p.events), -1)
	} else {
		count, _ = unix.EpollWait(p.fd, p.events[:], -1)
	}
	if count == len(p.events) {
		p.lastFull = p.round
	}
	return p.events[:max(count, 0)]
}

// alarm is a timerfd. A time limit on each wait would set and cancel a kernel timer for each packet.
type alarm struct {
	fd int
	// at is zero unless the alarm is set.
	at time.Time
}

func (a *alarm) ringBy(now, due time.Time) {
	if due.IsZero() || !a.at.IsZero() && !due.Before(a.at) {
		return
	}
	a.at = due
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(due.Sub(now), time.Millisecond)))}
	_ = unix.TimerfdSettime(a.fd, 0, &setting, nil) // the setting is valid
}

func (a *alarm) ready(int, uint32) {
	var rings uint64
	_, _ = rawCall(unix.SYS_READ, a.fd, unsafe.Pointer(&rings), int(unsafe.Sizeof(rings)), 0) // it has rung
	a.at = time.Time{}
}

// rawCall makes a system call without the scheduler's bookkeeping.
func rawCall(trap uintptr, fd int, data unsafe.Pointer, length, argument int) (int, error) {
	count, _, errno := syscall.RawSyscall6(trap, uintptr(fd), uintptr(data), uintptr(length), uintptr(argument), 0, 0)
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
