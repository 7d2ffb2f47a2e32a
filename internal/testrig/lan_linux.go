package testrig

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// LAN is a network of its own: machines on a bridge, with no way out. Its namespaces have no names,
// so they go with the test's process and what it has started in them, which is killed even if the test is.
type LAN struct {
	Machines []*Machine
	// hub holds the bridge.
	hub *Machine
}

// Machine is a network namespace.
type Machine struct {
	IP        netip.Addr
	t         testing.TB
	namespace *os.File
}

// NewLAN returns a network of up to 253 machines.
func NewLAN(t testing.TB, machines int) *LAN {
	t.Helper()
	NeedProgram(t, "ip", "iproute2")
	n := &LAN{hub: newMachine(t)}
	wiring := []byte("link add bridge0 up type bridge\n")
	for i := range machines {
		m := newMachine(t)
		m.IP, n.Machines = netip.AddrFrom4([4]byte{198, 51, 100, byte(i + 1)}), append(n.Machines, m)
		wiring = fmt.Appendf(wiring, "link add port%d up master bridge0 type veth peer name eth0 netns /proc/%d/fd/%d\n", i, os.Getpid(), m.namespace.Fd())
	}
	n.startSweeper()
	n.hub.configure(string(wiring), "ip", "-batch", "-")
	for _, m := range n.Machines {
		m.configure(fmt.Sprintf("link set lo up\naddress add %s/24 broadcast + dev eth0\nlink set eth0 up\n", m.IP), "ip", "-batch", "-")
	}
	// The kernel may take a second to notice a carrier.
	Await(t, "the bridge forwards", func() bool {
		return strings.Count(n.hub.configure("", "ip", "-details", "link"), "state forwarding") == machines
	})
	return n
}

func newMachine(t testing.TB) *Machine {
	t.Helper()
	m := &Machine{t: t}
	err := onOneThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			m.namespace, err = os.Open(threadNamespace)
		}
		return err
	})
	Need(t, fmt.Sprintf("root, and network namespaces (%v)", err), err == nil)
	t.Cleanup(func() { m.namespace.Close() })
	return m
}

const threadNamespace = "/proc/thread-self/ns/net"

// onOneThread runs move on a thread that returns to its own network namespace afterwards.
func onOneThread(move func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	defer func() {
		before, _ := home.Stat()
		if now, _ := os.Stat(threadNamespace); !os.SameFile(before, now) && unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) != nil {
			panic("a thread is stuck in a test's network")
		}
	}()
	return move()
}

// Do runs work on the machine. The sockets and processes that work itself makes stay there; those of other goroutines are not on it.
func (m *Machine) Do(work func()) {
	m.t.Helper()
	err := onOneThread(func() error {
		err := unix.Setns(int(m.namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			work()
		}
		return err
	})
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *Machine) configure(input, program string, args ...string) string {
	m.t.Helper()
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(input)
	var output []byte
	var err error
	if m.Do(func() { output, err = command.CombinedOutput() }); err != nil {
		m.t.Fatalf("%s: %v\n%s\n%s", command, err, input, output)
	}
	return string(output)
}

// sweep waits for the end of its input, and kills what runs in the namespaces that its arguments name.
// A keeper gets some seconds to remove its control groups and leave.
const sweep = `read -r _
for round in $(seq 50); do
	found=
	for process in /proc/[0-9]*; do for namespace; do
		[ "$process/ns/net" -ef "$namespace" ] || continue
		found=yes
		[ "$round" -lt 40 ] && grep -qzx keeper "$process/cmdline" || kill -KILL "${process#/proc/}"
	done; done
	[ "$found" ] || exit 0
	sleep 0.2
done
exit 1`

func (n *LAN) startSweeper() {
	t, sweeper := n.hub.t, exec.Command("sh", "-c", sweep, "sweeper")
	for i, m := range n.Machines {
		sweeper.ExtraFiles, sweeper.Args = append(sweeper.ExtraFiles, m.namespace), append(sweeper.Args, fmt.Sprint("/proc/self/fd/", 3+i))
	}
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it outlives a Ctrl-C
	alive, err := sweeper.StdinPipe()
	if err == nil {
		err = sweeper.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		alive.Close()
		if err := sweeper.Wait(); err != nil {
			t.Errorf("processes are left in the test's network: %v", err)
		}
	})
}

// drop has the bridge drop what any of the matches describes, and nothing else, from one moment on.
func (n *LAN) drop(matches ...string) {
	n.hub.t.Helper()
	NeedProgram(n.hub.t, "nft", "nftables")
	rules := []string{"add table bridge faults", "add chain bridge faults forward { type filter hook forward priority 0; }", "flush chain bridge faults forward"}
	for _, match := range matches {
		rules = append(rules, "add rule bridge faults forward "+match+" counter drop")
	}
	n.hub.configure(strings.Join(rules, "\n")+"\n", "nft", "-f", "-")
}

// Lose drops a share of all IP packets between machines, in place of any earlier fault.
func (n *LAN) Lose(percent int) {
	n.drop(fmt.Sprint("meta protocol ip numgen random mod 100 < ", percent))
}

// Cut drops all IP packets between one side and the other, in place of any earlier fault.
func (n *LAN) Cut(side, other []*Machine) {
	var matches []string
	for _, a := range side {
		for _, b := range other {
			matches = append(matches, fmt.Sprintf("ip saddr %s ip daddr %s", a.IP, b.IP), fmt.Sprintf("ip saddr %s ip daddr %s", b.IP, a.IP))
		}
	}
	n.drop(matches...)
}

// Heal ends the fault.
func (n *LAN) Heal() { n.drop() }

// HasDropped reports whether the present fault has cost a packet.
func (n *LAN) HasDropped() bool {
	rules := n.hub.configure("", "nft", "list", "ruleset")
	return strings.Count(rules, "counter packets ") > strings.Count(rules, "counter packets 0 ")
}
