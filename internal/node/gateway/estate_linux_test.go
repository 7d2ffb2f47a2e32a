package gateway

import (
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/presence"
)

func TestAClockThatIsSetBackDoesNotProlongInheritedFlows(t *testing.T) {
	r, err := newRelay(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _, _ = unix.Close(r.doorbell), unix.Close(r.poller.alarm.fd), unix.Close(r.poller.fd) }()
	ahead := time.Now().Add(time.Hour).Round(0)
	w := &route{Route: Route{World: "w", Window: time.Minute, Patience: time.Minute}, Listeners: []*listener{{Socket: noSocket}}}
	f := &flow{
		Front: noSocket, Back: noSocket, Client: netip.MustParseAddrPort("127.0.0.1:1"), Record: presence.Flow{Protocol: game.TCP},
		Heard: ahead, FromClient: ahead, FromGame: ahead, SplicedAt: ahead, HeldSince: ahead,
	}
	if err := r.inherit(&estate{Worlds: []worldPart{{Route: w, Flows: [][]*flow{{f}}}}}); err != nil {
		t.Fatal(err)
	}
	if live := time.Until(w.survey().LiveUntil); live > w.Window {
		t.Errorf("the flow keeps its world awake for %s", live)
	}
	if held := time.Until(r.nextDue()); held > w.Patience {
		t.Errorf("the flow is held for %s", held)
	}
}
