package proc

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestACallerIsFoundByItsSocketWhateverPidItClaims(t *testing.T) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_ = listener.SetDeadline(time.Now().Add(time.Minute))
	to := listener.Addr().(*net.TCPAddr).AddrPort()
	// Each caller ends when its connection does.
	call := fmt.Sprintf("read </dev/tcp/127.0.0.1/%d", to.Port())
	var leaders []int
	var callers []netip.AddrPort
	for _, script := range []string{call, "(" + call + "); true", "setsid --wait bash -c '" + call + "'; true"} {
		leader := exec.Command("bash", "-c", script)
		leader.SysProcAttr = Detached(nil)
		if err := leader.Start(); err != nil {
			t.Skip("needs bash:", err)
		}
		t.Cleanup(func() { _ = leader.Wait() })
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		leaders, callers = append(leaders, leader.Process.Pid), append(callers, conn.RemoteAddr().(*net.TCPAddr).AddrPort())
	}
	own, err := net.Dial("tcp", to.String())
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	callers = append(callers, own.LocalAddr().(*net.TCPAddr).AddrPort(), netip.MustParseAddrPort("127.0.0.1:1"))
	for i, want := range append(leaders, 0, 0) {
		for _, claimed := range append(leaders, 0, -1, os.Getpid()) {
			if got, err := Caller(leaders, callers[i], to, claimed); got != want || err != nil {
				t.Errorf("caller %d, which claims %d: got %d, %v; want %d", i, claimed, got, err, want)
			}
		}
	}
}
