package relaybench

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const packetBytes = 100

// Load is a set of client sockets. It uses one thread and one epoll set, so that it costs less than what it measures.
type Load struct {
	epoll   int
	sockets []int
	events  [128]unix.EpollEvent
	buffer  [16 * packetBytes]byte
	// sent counts packets, and echoed bytes, because TCP may deliver a packet in pieces.
	sent, echoed int
	// start is that of the run. inFlight adds up the times of the echoes, less those of the sends.
	start    time.Time
	inFlight time.Duration
}

// Dial opens flows to an IPv4 target, and sends on each, so that the relay has set them all up.
func Dial(target netip.AddrPort, tcp bool, flows int) (l *Load, err error) {
	l = &Load{}
	if l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	for i := 0; i < flows && err == nil; i++ {
		err = l.open(target, tcp)
	}
	if err == nil {
		const warmRate = 4000
		_, err = l.Run(warmRate, 2*time.Duration(flows)*time.Second/warmRate)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Load) open(target netip.AddrPort, tcp bool) error {
	kind := unix.SOCK_DGRAM
	if tcp {
		kind = unix.SOCK_STREAM
	}
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	l.sockets = append(l.sockets, fd)
	if tcp {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	}
	return errors.Join(err,
		unix.Connect(fd, &unix.SockaddrInet4{Addr: target.Addr().As4(), Port: int(target.Port())}),
		unix.SetNonblock(fd, true),
		unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}))
}

// Close closes the flows.
func (l *Load) Close() {
	for _, fd := range append(l.sockets, l.epoll) {
		_ = unix.Close(fd)
	}
}

// Run sends evenly at rate round trips a second, or with a rate of zero keeps one packet of each flow in flight.
// It returns the packets that were relayed, two for each round trip.
func (l *Load) Run(rate int, length time.Duration) (packets int, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0) // the spacing is only less even without
	start := time.Now()
	l.sent, l.echoed, l.start, l.inFlight = 0, 0, start, 0
	for err == nil && time.Since(start) < length {
		next := length
		if rate > 0 {
			next = time.Duration(l.sent) * time.Second / time.Duration(rate)
		} else if l.sent < len(l.sockets) {
			err = l.send(l.sockets[l.sent])
			continue
		}
		if next <= time.Since(start) {
			err = l.send(l.sockets[l.sent%len(l.sockets)])
		}
		err = errors.Join(err, l.poll(next-time.Since(start), rate == 0))
	}
	for end := length + 300*time.Millisecond; err == nil && l.echoed < l.sent*packetBytes && time.Since(start) < end; {
		err = l.poll(end-time.Since(start), false)
	}
	if err == nil && l.echoed == 0 {
		err = errors.New("no packet came back")
	}
	return 2 * l.echoed / packetBytes, err
}

// RoundTrip returns the mean of the last run, if every packet came back.
func (l *Load) RoundTrip() (mean time.Duration, known bool) {
	return l.inFlight / time.Duration(l.sent), l.echoed == l.sent*packetBytes
}

func (l *Load) send(fd int) error {
	l.sent, l.inFlight = l.sent+1, l.inFlight-time.Since(l.start)
	if _, err := unix.Write(fd, l.buffer[:packetBytes]); err != nil {
		return fmt.Errorf("send: %w", err)
	}
	return nil
}

// poll waits up to limit for echoes and, with resend, answers each with a new packet.
func (l *Load) poll(limit time.Duration, resend bool) error {
	timeout := unix.NsecToTimespec(int64(max(limit, 0)))
	ready, _, errno := unix.Syscall6(unix.SYS_EPOLL_PWAIT2, uintptr(l.epoll),
		uintptr(unsafe.Pointer(&l.events)), uintptr(len(l.events)), uintptr(unsafe.Pointer(&timeout)), 0, 0)
	if errno == unix.EINTR {
		return nil
	}
	if errno != 0 {
		return fmt.Errorf("epoll_pwait2: %w", errno)
	}
	for _, event := range l.events[:ready] {
		count, err := unix.Read(int(event.Fd), l.buffer[:])
		if count <= 0 {
			return errors.Join(errors.New("a flow was closed"), err)
		}
		l.inFlight += time.Since(l.start) * time.Duration(count) / packetBytes
		if l.echoed += count; resend {
			if err := l.send(int(event.Fd)); err != nil {
				return err
			}
		}
	}
	return nil
}

// CPUTime is a process's user and kernel time, summed over its threads.
func CPUTime(pid int) (total time.Duration, err error) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is well formed
	for _, name := range files {
		var used time.Duration
		// A thread may just have ended.
		if content, err := os.ReadFile(name); err == nil {
			_, _ = fmt.Sscan(string(content), &used)
		}
		total += used
	}
	if total == 0 {
		return 0, fmt.Errorf("process %d has no scheduler statistics", pid)
	}
	return total, nil
}

// Pin confines every thread of a process to a set of processors.
func Pin(pid int, processors *unix.CPUSet) error {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		var id int
		if _, scanErr := fmt.Sscan(thread.Name(), &id); scanErr == nil {
			_ = unix.SchedSetaffinity(id, processors) // it has just ended
		}
	}
	return err
}
