package process

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"runtime"
	"sync"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/keeper"
)

// choosyTries is how many ports are looked through for one without closed connections, before any will do.
// Those linger for a minute, and keep out a game that binds without SO_REUSEADDR, such as OpenTTD.
const choosyTries = 64

// portPool hands out a node's ports in rotation, so that a late player does not reach the next match.
type portPool struct {
	first, last int

	mu     sync.Mutex
	next   int
	leases map[int]lease
	// byServer lists each server's leases.
	byServer map[string][]int
	// public holds the worlds' public ports, each with its world. The gateway may not hold them just now.
	public map[int]string
}

// lease holds a port against other agents on this machine, until the game has had time to bind it and beyond.
type lease struct {
	claim io.Closer
}

func newPortPool(first, last int) *portPool {
	return &portPool{first: first, last: last, next: first + rand.IntN(last-first+1), leases: map[int]lease{}, byServer: map[string][]int{}, public: map[int]string{}}
}

// take finds a port for each name that nothing on this machine uses.
func (p *portPool) take(server string, wanted map[string]game.Protocol) (map[string]keeper.Port, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ports := map[string]keeper.Port{}
	names := words.Keys(wanted)
	size := p.last - p.first + 1
	for tries := size + min(size, choosyTries); len(names) > 0; tries-- {
		if tries == 0 {
			p.freeLocked(server)
			return nil, fmt.Errorf("no port between %d and %d is free", p.first, p.last)
		}
		number := p.next
		if p.next++; p.next > p.last {
			p.next = p.first
		}
		if _, leased := p.leases[number]; leased || p.public[number] != "" {
			continue
		}
		claim, ok := claimPort(number)
		if ok && canBind(number, wanted[names[0]], tries > size) {
			p.leases[number], p.byServer[server] = lease{claim}, append(p.byServer[server], number)
			ports[names[0]], names = keeper.Port{Number: number, Protocol: wanted[names[0]]}, names[1:]
		} else {
			lease{claim}.end()
		}
	}
	return ports, nil
}

// keep leases the ports of a server that already runs.
func (p *portPool) keep(server string, ports map[string]keeper.Port) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, port := range ports {
		if _, leased := p.leases[port.Number]; !leased {
			claim, _ := claimPort(port.Number)
			p.leases[port.Number], p.byServer[server] = lease{claim}, append(p.byServer[server], port.Number)
		}
	}
}

func (p *portPool) reserve(world string, ports []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.public, func(_ int, holder string) bool { return holder == world })
	for _, number := range ports {
		p.public[number] = world
	}
}

func (p *portPool) free(server string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.freeLocked(server)
}

func (p *portPool) freeLocked(server string) {
	for _, number := range p.byServer[server] {
		p.leases[number].end()
		delete(p.leases, number)
	}
	delete(p.byServer, server)
}

func (p *portPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for server := range p.byServer {
		p.freeLocked(server)
	}
}

func (l lease) end() {
	if l.claim != nil {
		_ = l.claim.Close() // it holds no data
	}
}

// claimPort binds an abstract socket named after the port. Its name is unique in the network
// namespace, just as the port is, and is freed when its holder dies. Only Linux has those.
func claimPort(number int) (claim io.Closer, ok bool) {
	if runtime.GOOS != "linux" {
		return nil, true
	}
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: fmt.Sprintf("@berth-port-%d", number)})
	if err != nil {
		return nil, false
	}
	return socket, true
}

func canBind(number int, protocol game.Protocol, choosy bool) bool {
	if protocol != game.UDP {
		var config net.ListenConfig
		if choosy {
			config.Control = forbidReuse
		}
		listener, err := config.Listen(context.Background(), "tcp", fmt.Sprint(":", number))
		if err != nil || listener.Close() != nil {
			return false
		}
	}
	if protocol != game.TCP {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{Port: number})
		if err != nil || socket.Close() != nil {
			return false
		}
	}
	return true
}
