package gateway

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/node/sidecar"
)

// A handover runs over a socket pair, whose far end is the successor's descriptor 3:
//
//  1. The successor sends a byte to say that it runs. Until then the old gateway goes on relaying.
//  2. The old one pauses its loop, and sends its estate and the descriptors.
//  3. The successor sends a byte to say that it has taken everything in.
//  4. The old one closes the pair, and the successor starts relaying.
//
// If a step fails, the old one kills the successor before it closes the pair. So no two ever use the sockets.
const (
	successorVariable = "BERTH_GATEWAY_SUCCEEDS"
	// Each of the two steps that the old gateway waits for has this long. Both fit into what an agent waits for an answer.
	handoverPatience = sidecar.FirstContact / 2
)

// restart hands everything to a successor. After an error this gateway carries on.
func (s *server) restart() error {
	if len(s.successor.Command) == 0 {
		return errors.New("no agent has said how to start a gateway")
	}
	pair, child, err := s.startSuccessor()
	if err == nil {
		defer pair.Close()
		if err = s.handOver(pair); err != nil {
			_ = child.Kill() // it has gone by itself
		}
	}
	if err != nil {
		return fmt.Errorf("the gateway's successor failed; its log is in %s: %w", s.successor.Dir, err)
	}
	s.replaced = true
	return nil
}

func (s *server) startSuccessor() (*net.UnixConn, *os.Process, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	far := os.NewFile(uintptr(ends[1]), "handover")
	defer far.Close()
	pair, err := pairEnd(ends[0])
	if err != nil {
		return nil, nil, err
	}
	successor := s.successor
	if successor.Env == nil {
		successor.Env = os.Environ()
	}
	successor.Env = slices.Concat(successor.Env, []string{successorVariable + "=1"})
	child, err := successor.Start(far)
	if err != nil {
		_ = pair.Close()
	}
	return pair, child, err
}

func pairEnd(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "handover")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	pair, isUnix := conn.(*net.UnixConn)
	if !isUnix {
		return nil, errors.Join(errors.New("descriptor 3 is not from a gateway"), conn.Close())
	}
	return pair, nil
}

func (s *server) handOver(pair *net.UnixConn) error {
	awaitByte := func() error {
		_, err := io.ReadFull(pair, make([]byte, 1))
		return err
	}
	if err := errors.Join(pair.SetDeadline(time.Now().Add(handoverPatience)), awaitByte()); err != nil {
		return err
	}
	s.relay.replies.save()
	agents, err := s.agents.SyscallConn()
	if err != nil {
		return err
	}
	bequest := &estate{Command: s.successor.Command, Env: s.successor.Env, Lock: int(s.lock.Fd())}
	if err = agents.Control(func(fd uintptr) { bequest.Agents = int(fd) }); err != nil {
		return err
	}
	s.relay.do(func() {
		s.relay.bequeath(bequest)
		if err = errors.Join(pair.SetDeadline(time.Now().Add(handoverPatience)), bequest.send(pair)); err == nil {
			err = awaitByte()
		}
		if s.relay.stopped = err == nil; s.relay.stopped {
			// With these copies open, the successor could not yet free a port or close a connection.
			for _, fd := range bequest.sockets() {
				_ = unix.Close(*fd)
			}
		}
	})
	return err
}

// succeed takes over from the gateway that started this process.
func (s *server) succeed() error {
	pair, err := pairEnd(3)
	if err != nil {
		return err
	}
	defer pair.Close()
	if s.relay, err = newRelay(s.successor.Dir); err != nil {
		return err
	}
	if _, err = pair.Write([]byte{1}); err != nil {
		return err
	}
	inherited, err := receiveEstate(pair)
	if err != nil {
		return fmt.Errorf("take over from the running gateway: %w", err)
	}
	s.successor.Command, s.successor.Env = inherited.Command, inherited.Env
	s.lock = os.NewFile(uintptr(inherited.Lock), "lock")
	socket := os.NewFile(uintptr(inherited.Agents), sidecar.SocketName)
	defer socket.Close()
	agents, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	s.agents, s.relay.replies = agents.(*net.UnixListener), loadReplies(s.successor.Dir)
	if err = s.relay.inherit(inherited); err != nil {
		return err
	}
	// Whether the old gateway lets go or has died, the sockets are this one's from then on.
	_, _ = pair.Write([]byte{1})
	_, _ = io.Copy(io.Discard, pair)
	disk.Sign(s.lock)
	s.relay.resume()
	return nil
}
