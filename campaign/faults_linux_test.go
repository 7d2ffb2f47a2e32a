package campaign

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// fault injects itself, and returns whom it struck and what mends it. It returns no mend if it found no victim.
type fault struct {
	name   string
	inject func(s *site, random *rand.Rand) (victim string, mend func())
}

type chooser func(s *site, random *rand.Rand) machine

func control(s *site, _ *rand.Rand) machine    { return s.control }
func agent(s *site, random *rand.Rand) machine { return s.agents[random.IntN(len(s.agents))] }

// finder returns the pid of a process that Berth has started, or zero.
type finder func(s *site, random *rand.Rand) int

func keeper(s *site, random *rand.Rand) int { return agent(s, random).KeeperPID() }

func gateway(s *site, random *rand.Rand) int {
	return cmp.Or(agent(s, random).GatewayPID(), s.agents[0].GatewayPID(), s.agents[1].GatewayPID())
}

func game(s *site, random *rand.Rand) int {
	servers := s.liveServers()
	return int(servers[random.IntN(len(servers))].Pid)
}

func world(s *site, random *rand.Rand) int {
	worlds := s.worlds()
	return int(cmp.Or(worlds[random.IntN(len(worlds))].Pid, worlds[0].Pid, worlds[1].Pid))
}

func allFaults() (all []fault) {
	for _, role := range []struct {
		name, wire string
		choose     chooser
	}{{"control", "clients", control}, {"an agent", "an agent", agent}} {
		all = append(all,
			fault{"kill " + role.name, on(role.choose, kill)},
			fault{"pause " + role.name, on(role.choose, pause)},
			fault{"fill the disk of " + role.name, on(role.choose, fillDisk)},
			fault{"step the clock of " + role.name, on(role.choose, stepClock)},
			fault{"part control from " + role.wire, on(role.choose, spoilWire(parted))},
			fault{"lose the replies to " + role.wire, on(role.choose, spoilWire(losing))},
			fault{"repeat the messages of " + role.wire, on(role.choose, spoilWire(repeating))},
		)
	}
	for _, child := range []struct {
		name string
		find finder
	}{{"a keeper", keeper}, {"a gateway", gateway}, {"a game", game}, {"a world's game", world}} {
		all = append(all, fault{"kill " + child.name, signal(child.find, syscall.SIGKILL)}, fault{"pause " + child.name, signal(child.find, syscall.SIGSTOP)})
	}
	return all
}

func on(choose chooser, strike func(machine, *rand.Rand) (mend func())) func(*site, *rand.Rand) (string, func()) {
	return func(s *site, random *rand.Rand) (string, func()) {
		m := choose(s, random)
		return m.name, strike(m, random)
	}
}

func kill(m machine, _ *rand.Rand) func() {
	m.Stop(syscall.SIGKILL)
	return m.Start
}

func pause(m machine, _ *rand.Rand) func() {
	m.Signal(syscall.SIGSTOP)
	return func() { m.Signal(syscall.SIGCONT) }
}

// fillDisk keeps taking whatever is freed.
func fillDisk(m machine, _ *rand.Rand) func() {
	filler := must(os.Create(filepath.Join(m.Data, "filler")))
	var size int64
	fill := func() {
		for step := int64(16 << 20); step >= 4096; {
			if syscall.Fallocate(int(filler.Fd()), 0, size, step) == nil {
				size += step
			} else {
				step /= 2
			}
		}
	}
	fill()
	stop := make(chan struct{})
	go func() {
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-tick:
				fill()
			case <-stop:
				return
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		must(0, os.Remove(filler.Name()))
		must(0, filler.Close())
	}
}

// stepClock leaves the clock where it has set it. Half the time it also restarts the role, which then has only wall-clock times to go by.
func stepClock(m machine, random *rand.Rand) func() {
	m.setClock(time.Duration(random.Int64N(int64(4*time.Hour))) - 2*time.Hour)
	if random.IntN(2) == 0 {
		return func() { kill(m, random)() }
	}
	return func() {}
}

func spoilWire(mode int32) func(machine, *rand.Rand) func() {
	return func(m machine, random *rand.Rand) func() {
		before, cut := m.wire.struck.Load(), mode == losing || mode == parted && random.IntN(2) == 0
		m.wire.mode.Store(mode)
		return func() {
			for m.wire.struck.Load() == before {
				time.Sleep(5 * time.Millisecond)
			}
			m.wire.mend(cut)
		}
	}
}

// signal goes through a pidfd, and only to a process of this site.
func signal(find finder, first syscall.Signal) func(*site, *rand.Rand) (string, func()) {
	return func(s *site, random *rand.Rand) (string, func()) {
		pid := find(s, random)
		process, _ := os.FindProcess(pid) // it never fails on Linux
		if pid == 0 || !s.Owns(pid) {
			return "", nil
		}
		if first == syscall.SIGKILL {
			s.note(func() { s.killed[int32(pid)] = true })
		}
		if process.Signal(first) != nil {
			return "", nil
		}
		return fmt.Sprint("pid ", pid), func() { _ = process.Signal(syscall.SIGCONT) }
	}
}
