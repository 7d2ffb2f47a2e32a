package proc

import (
	"maps"
	"net"
	"net/netip"
	"testing"
)

func TestBothWaysToFindASocketAgree(t *testing.T) {
	listener, tcpErr := net.Listen("tcp4", "127.0.0.1:0")
	socket, udpErr := net.ListenPacket("udp4", "127.0.0.1:0")
	if tcpErr != nil || udpErr != nil {
		t.Fatal(tcpErr, udpErr)
	}
	defer listener.Close()
	defer socket.Close()
	for table, address := range map[table]net.Addr{tables[0]: listener.Addr(), tables[2]: socket.LocalAddr()} {
		port := int(netip.MustParseAddrPort(address.String()).Port())
		asked, err := table.ask(port)
		if err != nil {
			t.Skipf("needs sock_diag for %s: %v", table.name, err)
		}
		if read := table.read(port); len(asked) == 0 || !maps.Equal(asked, read) {
			t.Errorf("%s: asked %v, read %v", table.name, asked, read)
		}
	}
}
