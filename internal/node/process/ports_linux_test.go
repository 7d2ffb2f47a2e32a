package process

import (
	"io"
	"net"
	"testing"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/testrig"
)

// linger leaves a closed connection of a past server on the port.
func linger(t *testing.T, port int) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	player, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer player.Close()
	served, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	served.Close()
	_, _ = io.ReadAll(player)
}

func TestAPortWithClosedConnectionsIsTheLastChoice(t *testing.T) {
	first := testrig.FreePorts(t, 100)
	for !canBind(first+1, game.TCP, true) { // an earlier test had this block
		first++
	}
	linger(t, first)
	pool := newPortPool(first, first+1)
	defer pool.close()
	pool.next = first
	for _, want := range []int{first + 1, first} {
		ports, err := pool.take("server", map[string]game.Protocol{"game": game.TCP})
		if err != nil || ports["game"].Number != want {
			t.Fatalf("got %v, %v; want port %d", ports, err, want)
		}
	}
}
