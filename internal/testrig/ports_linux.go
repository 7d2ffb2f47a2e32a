package testrig

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
)

// The range lies between the games' ports and the ephemeral ones, so a port stays free while its listener is down.
const firstPort, portCount = 30000, 2700

var lastPort atomic.Int32

// FreePort returns a port for TCP and UDP that no other test gets until this one ends, in this process or another.
func FreePort(t testing.TB) int {
	t.Helper()
	for range portCount {
		port := firstPort + (os.Getpid()*100+int(lastPort.Add(1)))%portCount
		claim, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: fmt.Sprint("@berth-test-port-", port)})
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if canBind(port) {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// FreePorts returns the first of count ports for an agent's games, below those that agents use by default. No other test gets them.
func FreePorts(t testing.TB, count int) int {
	t.Helper()
	const lowest, block, limit = 8000, 100, 10_000
	for first := lowest; first < limit && count <= block; first += block {
		if claim, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: fmt.Sprint("@berth-test-ports-", first)}); err == nil {
			t.Cleanup(func() { _ = claim.Close() })
			return first
		}
	}
	t.Fatalf("no %d ports are free", count)
	return 0
}

// FreeAddress is a FreePort on loopback.
func FreeAddress(t testing.TB) string {
	t.Helper()
	return fmt.Sprint("127.0.0.1:", FreePort(t))
}

func canBind(port int) bool {
	// A child that was forked meanwhile would hold these sockets until its exec, and with them the port.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port})
	if err != nil || listener.Close() != nil {
		return false
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{Port: port})
	return err == nil && socket.Close() == nil
}
