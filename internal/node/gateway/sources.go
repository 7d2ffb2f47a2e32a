package gateway

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/disk"
)

const (
	// memory is how long a flow's source address and its record are kept after its end.
	memory = 10 * time.Minute
	// maxRestingSources bounds the source addresses that one world keeps for flows that have ended.
	maxRestingSources = 4096

	firstSourcePort = 32768
	lastSourcePort  = 60999
)

// sourceKey derives the addresses from which clients reach their games. A new gateway derives the same ones.
type sourceKey []byte

func loadSourceKey(dir string) sourceKey {
	path := filepath.Join(dir, "key")
	if key, err := os.ReadFile(path); err == nil && len(key) > 0 {
		return key
	}
	key := []byte(rand.Text())
	if err := disk.WriteDurably(path, key, 0o600); err != nil {
		slog.Warn("players' source addresses will change with the next gateway", "error", err)
	}
	return key
}

func (k sourceKey) hash(world, port string, client netip.AddrPort, attempt int) uint64 {
	mac := hmac.New(sha256.New, k)
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%s\n%d", world, port, client, attempt)
	return binary.BigEndian.Uint64(mac.Sum(nil))
}

// address keeps out of 127.0.0.0/16, where the machine's own services live.
func (k sourceKey) address(world string, client netip.AddrPort, attempt int) netip.Addr {
	hash := k.hash(world, "", client, attempt)
	return netip.AddrFrom4([4]byte{127, byte(1 + (hash>>32)%254), byte(hash >> 24), byte(1 + hash&0xffffff%254)})
}

func (k sourceKey) port(world, port string, client netip.AddrPort, attempt int) uint16 {
	return uint16(firstSourcePort + k.hash(world, port, client, attempt)%(lastSourcePort-firstSourcePort+1))
}

// sources keeps the clients of one world from sharing a source address.
type sources struct {
	Leases map[netip.Addr]*lease `json:"leases,omitempty"`
	// Resting holds a use of an address for each flow that ended lately, oldest first.
	Resting []rest `json:"resting,omitempty"`
}

type lease struct {
	Client netip.AddrPort `json:"client"`
	Uses   int            `json:"uses"`
}

type rest struct {
	Address netip.Addr `json:"address"`
	Until   time.Time  `json:"until"`
}

// acquire returns the first of candidate's addresses that no other client has or had lately.
func (s *sources) acquire(client netip.AddrPort, now time.Time, candidate func(attempt int) netip.Addr) netip.Addr {
	s.expire(now)
	if s.Leases == nil {
		s.Leases = map[netip.Addr]*lease{}
	}
	for attempt := 0; ; attempt++ {
		address := candidate(attempt)
		if s.Leases[address] == nil {
			s.Leases[address] = &lease{Client: client}
		}
		if held := s.Leases[address]; held.Client == client {
			held.Uses++
			return address
		}
	}
}

// retire ends a use that the game may remember.
func (s *sources) retire(address netip.Addr, now time.Time) {
	s.Resting = append(s.Resting, rest{address, now.Add(memory)})
	s.expire(now)
}

func (s *sources) release(address netip.Addr) {
	held := s.Leases[address]
	if held.Uses--; held.Uses == 0 {
		delete(s.Leases, address)
	}
}

func (s *sources) expire(now time.Time) {
	for len(s.Resting) > maxRestingSources || len(s.Resting) > 0 && s.Resting[0].Until.Before(now) {
		s.release(s.Resting[0].Address)
		s.Resting = s.Resting[1:]
	}
}
