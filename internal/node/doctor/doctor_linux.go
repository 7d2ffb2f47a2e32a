package doctor

import (
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/berth/berth/internal/node/cgroup"
)

const delegation = "Run the agent in Berth's systemd unit with its delegate.conf (see the manual's Operations), or try it with:\n  systemd-run --user --scope -p Delegate=yes berth doctor"

// enoughFiles is for about a thousand worlds, or five thousand players.
const enoughFiles = 16_384

func finding(name string, ok bool, ifOK, ifNot, remedy string) Finding {
	if ok {
		return Finding{Name: name, OK: true, Detail: ifOK}
	}
	return Finding{Name: name, Detail: ifNot, Remedy: remedy}
}

func canBind(address string) bool {
	socket, err := net.ListenPacket("udp", net.JoinHostPort(address, "0"))
	return err == nil && socket.Close() == nil
}

// Examine tries each ability apart, because a host may serve one from cgroup v2 and another from v1.
func Examine() []Finding {
	abilities, swap := cgroup.Examine(), cgroup.FreeSwap()
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it fails only for a bad argument
	delegation := delegation
	if mounted, _ := os.ReadDir("/sys/fs/cgroup"); len(mounted) == 0 {
		delegation = "Nothing is mounted on /sys/fs/cgroup here. Mount cgroup2 there, or give the container its host's."
	}
	reclaim := finding("reclaim", abilities.Reclaim, "a frozen world's memory can be pushed out, with cgroup "+abilities.Memory,
		"no memory control group can be made, so a frozen world keeps its memory until the kernel needs it", delegation)
	if abilities.Memory != "" && !abilities.Reclaim {
		reclaim.Detail, reclaim.Remedy = "this kernel has no memory.reclaim, so a frozen world keeps its memory until the kernel needs it", "Use Linux 5.19 or later."
	}
	return []Finding{
		finding("freeze", abilities.Freezer != "", "a world's whole process tree is frozen, with cgroup "+abilities.Freezer,
			"no control group can be made, so worlds are frozen with SIGSTOP, which misses a process that detaches itself", delegation),
		reclaim,
		finding("swap", swap > 0, fmt.Sprintf("%d MiB are free for frozen worlds", swap>>20),
			"none is free, so a frozen world stops using the processor but keeps its memory",
			"Use sleep.mode stop, or add swap as large as the worlds that sleep at once, as root:\n"+
				"  fallocate -l 8G /swapfile && chmod 600 /swapfile && mkswap /swapfile && swapon /swapfile"),
		finding("addresses", canBind("127.200.0.1"), "each connection can have a loopback address of its own",
			"only part of 127.0.0.0/8 is local, so the gateway cannot reach games", "As root: ip address add 127.0.0.1/8 dev lo && ip link set lo up"),
		finding("ipv6", canBind("::1"), "the gateway also listens on IPv6", "the gateway listens on IPv4 alone",
			"As root: sysctl net.ipv6.conf.all.disable_ipv6=0"),
		finding("files", files.Max >= enoughFiles, fmt.Sprintf("a process may have %d open", files.Max),
			fmt.Sprintf("a process may have only %d open; a world takes up to 4, and a player 2", files.Max), "Set LimitNOFILE=524288 in the agent's systemd unit."),
	}
}
