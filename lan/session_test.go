package lan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/lan/internal/link"
)

func TestEverybodySeesTheSameEventsInTheSameOrder(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, config HostConfig) {
		all := party(t, config, "a", "b")
		var racing sync.WaitGroup
		for i := range 6 {
			racing.Go(func() {
				if s, err := all[0].tryJoin(JoinConfig{Name: fmt.Sprint("guest", i)}); err != nil {
					t.Error(err)
				} else {
					s.Leave()
				}
			})
			racing.Go(func() { _ = all[0].SetParams(Params{"n": i}) })
		}
		racing.Wait()
		await(t, func() bool { return len(all[0].Info().Members) == 3 }, func() string { return "the guests to leave" })
		check(t, all[0].SetParams(Params{"n": nil, "ratio": float32(0.5), "on": true}), nil)
		check(t, all[0].End(), nil)
		for _, p := range all {
			p.await("session_ended " + p.self.Name + " host_ended")
			lines, want := p.lines(), all[0].lines()
			equal(t, lines[:len(lines)-1], want[:len(want)-1])
			equal(t, []any{len(lines), lines[len(lines)-2]}, []any{4 + 3*6 + 2, "params_changed host map[on:true ratio:0.5]"})
		}
		check(t, all[1].Send(Everyone, nil, Reliable), ErrEnded)
	})
}

func TestMessagesArriveInOrderAndBeforeTheirSenderLeaves(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, config HostConfig) {
		all := party(t, config, "a")
		// It sends before its links to the others exist.
		b := all[0].admit(JoinConfig{Name: "b"})
		var want []string
		for i := range 300 {
			check(t, b.Send(Everyone, []byte(strconv.Itoa(i)), Reliable), nil)
			want = append(want, "message b "+strconv.Itoa(i))
		}
		check(t, b.Send(all[1].self.ID, bytes.Repeat([]byte("x"), MaxReliable), Reliable), nil)
		all[1].await("message b " + strings.Repeat("x", 20))
		check(t, b.Send(Everyone, []byte("bye"), Reliable), nil)
		b.Leave()
		for _, p := range all {
			p.await("member_leaving b left")
		}
		equal(t, all[0].lines()[4:], slices.Concat(want, []string{"message b bye", "member_leaving b left"}))
		equal(t, all[1].lines()[4:], slices.Concat(want, []string{"message b " + strings.Repeat("x", 20), "message b bye", "member_leaving b left"}))
		equal(t, b.lines()[4:], []string{"session_ended b left"})

		check(t, all[1].Send(b.self.ID, nil, Reliable), ErrNoMember)
		check(t, all[1].Send(Everyone, make([]byte, MaxReliable+1), Reliable), ErrInvalid)
		check(t, all[1].Send(Everyone, make([]byte, MaxUnreliable+1), Unreliable), ErrInvalid)
	})
}

func TestTheLargestUnreliableMessageArrives(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, config HostConfig) {
		all := party(t, config, "a", "b")
		await(t, func() bool {
			check(t, all[1].Send(all[2].self.ID, bytes.Repeat([]byte("u"), MaxUnreliable), Unreliable), nil)
			return slices.Contains(all[2].lines(), "message a "+strings.Repeat("u", 20))
		}, func() string { return "the message" })
		equal(t, len(all[0].lines()), 4)
	})
}

func TestEachRefusalHasItsOwnError(t *testing.T) {
	t.Parallel()
	h := host(t, HostConfig{PublicSlots: 2, PrivateSlots: 2, Password: "sesame", Protocol: "pong/2"})
	as := func(name, password, invitation string) JoinConfig {
		return JoinConfig{Name: name, Password: password, Invitation: invitation, Protocol: "pong/2"}
	}
	invite := func() string {
		code, err := h.Invite()
		check(t, err, nil)
		return code
	}
	h.refuses(as("x", "", ""), ErrPassword)
	h.refuses(as("x", "Sesame", ""), ErrPassword)
	h.refuses(as("x", "sesame", "guess"), ErrInvitation)
	h.refuses(JoinConfig{Name: "x", Password: "sesame", Protocol: "pong/1"}, ErrVersion)
	h.refuses(as("x\x1b[2J", "sesame", ""), ErrInvalid)

	code := invite()
	private := h.admit(as("invited", "", " "+strings.ToLower(code)+"\n"))
	h.refuses(as("x", "", code), ErrInvitation)
	overflow, public := h.admit(as("overflow", "", invite())), h.admit(as("public", "sesame", ""))
	equal(t, []bool{h.self.Private, private.self.Private, overflow.self.Private, public.self.Private}, []bool{true, true, false, false})
	code = invite()
	h.refuses(as("x", "", code), ErrFull)
	public.refuses(as("x", "sesame", ""), ErrNotHost)
	check(t, public.Kick(h.self.ID, ""), ErrNotHost)
	check(t, public.SetParams(nil), ErrNotHost)

	check(t, h.Kick(private.self.ID, "afk"), nil)
	private.await("session_ended invited kicked afk")
	public.await("member_leaving invited kicked afk")
	h.refuses(as("x", "sesame", ""), ErrFull)
	again := h.admit(as("again", "", code))
	check(t, h.Ban(again.self.ID, "cheats"), nil)
	again.await("session_ended again banned cheats")
	h.refuses(as("x", "", invite()), ErrBanned)
	check(t, h.Kick(again.self.ID, ""), ErrNoMember)
	check(t, h.Kick(h.self.ID, ""), ErrInvalid)
}

func TestAnotherVersionOfTheProtocolIsToldSo(t *testing.T) {
	t.Parallel()
	h := host(t, HostConfig{})
	endpoint, err := link.Listen(loopback)
	check(t, err, nil)
	defer endpoint.Close()
	l, err := endpoint.Dial(t.Context(), h.self.Address, "")
	check(t, err, nil)
	var reply answer
	check(t, errors.Join(l.Write([]byte(`{"Version": 2, "Name": "x", "Future": []}`)), readJSON(l, maxFrame, &reply)), nil)
	check(t, refusals[reply.Refusal], ErrVersion)
	_, err = endpoint.Dial(t.Context(), h.self.Address, "the key of another member")
	check(t, err, link.ErrWrongKey)
}

func TestGuessingThePasswordIsSlow(t *testing.T) {
	t.Parallel()
	h := host(t, HostConfig{Password: "sesame"})
	h.guesses.SetLimit(0)
	for range 2 * guessRate {
		h.refuses(JoinConfig{Name: "x"}, ErrPassword)
	}
	h.refuses(JoinConfig{Name: "x"}, ErrBusy)
}

func TestAJoinEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := Join(ctx, fmt.Sprint("127.0.0.1:", freePort(t)), JoinConfig{Name: "x", Listen: loopback})
	check(t, err, ErrNoAnswer)
	check(t, err, context.DeadlineExceeded)
}

func TestInvalidConfigurationsAreNamed(t *testing.T) {
	t.Parallel()
	many := Params{}
	for i := range 33 {
		many[strconv.Itoa(i)] = i
	}
	for want, change := range map[string]func(*HostConfig){
		"the name":        func(c *HostConfig) { c.Name = "" },
		"the title":       func(c *HostConfig) { c.Title = "right\u202eto left" },
		"host's own":      func(c *HostConfig) { c.PublicSlots = 0 },
		"not 255":         func(c *HostConfig) { c.PublicSlots = 255 },
		"not 65536":       func(c *HostConfig) { c.SearchPort = 65536 },
		"not 10µs":        func(c *HostConfig) { c.PeerTimeout = 10000 },
		"no topology 7":   func(c *HostConfig) { c.Topology = 7 },
		"33 parameters":   func(c *HostConfig) { c.Params = many },
		"this []int":      func(c *HostConfig) { c.Params = Params{"k": []int{}} },
		"finite float64":  func(c *HostConfig) { c.Params = Params{"k": math.NaN()} },
		"bytes together":  func(c *HostConfig) { c.Params = Params{"k": strings.Repeat("x", 800)} },
		"password has":    func(c *HostConfig) { c.Password = strings.Repeat("x", 257) },
		"missing port in": func(c *HostConfig) { c.Listen = "127.0.0.1" },
	} {
		config := HostConfig{Name: "x", PublicSlots: 1, Listen: loopback}
		change(&config)
		if _, err := Host(config); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an ErrInvalid with %q", err, want)
		}
	}
}

func TestANewHostKeepsAllThatTheOldOneHad(t *testing.T) {
	for _, way := range []string{"left", "timed_out"} {
		t.Run(way, func(t *testing.T) {
			inBothTopologies(t, func(t *testing.T, config HostConfig) {
				config.PeerTimeout, config.Password, config.SearchPort, config.Params = 3*time.Second, "sesame", freePort(t), Params{"map": "dm1"}
				old := host(t, config)
				rest := []*player{old.admit(JoinConfig{Name: "a", Password: "sesame"}), old.admit(JoinConfig{Name: "b", Password: "sesame"})}
				code, err := old.Invite()
				check(t, errors.Join(err, old.SetParams(Params{"round": 2})), nil)
				if way == "left" {
					old.Leave()
				} else {
					rest[1].await("params_changed host map[map:dm1 round:2]")
					old.crash()
				}
				for _, p := range rest {
					p.await("host_changed a")
					equal(t, p.lines()[4:], []string{"params_changed host map[map:dm1 round:2]", "member_leaving host " + way, "host_changed a"})
				}
				info := rest[1].Info()
				equal(t, []any{info.Term, info.ID == rest[0].Info().ID, info.ID == old.Info().ID, len(info.Members)}, []any{2, true, false, 2})

				found, err := Search(t.Context(), SearchConfig{Port: config.SearchPort, Address: "127.0.0.1", Limit: 1, Timeout: patience})
				equal(t, []any{err, found[0].ID, found[0].Title, found[0].Host, found[0].Params}, []any{nil, info.ID, "host", "a", "map[map:dm1 round:2]"})
				rest[0].refuses(JoinConfig{Name: "x"}, ErrPassword)
				c := rest[0].admit(JoinConfig{Name: "c", Invitation: code})
				check(t, c.Send(Everyone, []byte("hi"), Reliable), nil)
				rest[1].await("message c hi")
			})
		})
	}
}

func TestWithoutMigrationTheSessionEndsWithItsHost(t *testing.T) {
	t.Parallel()
	all := party(t, HostConfig{NoMigration: true}, "a")
	all[0].Leave()
	all[1].await("session_ended a host_ended")
	all = party(t, HostConfig{NoMigration: true, PeerTimeout: 3 * time.Second}, "a")
	all[0].crash()
	all[1].await("session_ended a host_lost")
}

func TestAMemberThatReadsNothingStallsNobodyAndIsDropped(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, config HostConfig) {
		config.PeerTimeout = patience
		h := host(t, config)
		s, err := h.tryJoin(JoinConfig{Name: "slow"})
		slow := play(t, s, err)
		sender, reader := h.admit(JoinConfig{Name: "sender"}), h.admit(JoinConfig{Name: "reader"})
		sender.await("member_joined reader")
		// More than the slow one's inbox, its link and the outbox to it hold.
		for i := range 32 {
			data := append(fmt.Appendf(nil, "%-20d", i), make([]byte, MaxReliable-20)...)
			check(t, sender.Send(Everyone, data, Reliable), nil)
			reader.await(fmt.Sprint("message sender ", i))
			h.await(fmt.Sprint("message sender ", i))
		}
		reader.await("member_leaving slow too_slow")
		<-slow.done
		slow.reading().await("session_ended slow too_slow")
		if kept := len(slow.lines()); kept > 4+2*inboxFull/MaxReliable {
			t.Fatalf("it has kept %d events", kept)
		}
	})
}

func TestASenderIsHeldBackByItsOnlyReceiverAndLosesNothing(t *testing.T) {
	t.Parallel()
	h := host(t, HostConfig{PeerTimeout: patience})
	s, err := h.tryJoin(JoinConfig{Name: "slow"})
	slow, sent := play(t, s, err), 0
	for ; h.Send(Everyone, make([]byte, MaxReliable), Reliable) == nil; sent++ {
		if sent > 100 {
			t.Fatal("it is never refused")
		}
	}
	slow.reading()
	await(t, func() bool { return h.Send(Everyone, []byte("last"), Reliable) == nil }, func() string { return "room" })
	slow.await("message host last")
	equal(t, len(slow.lines()), 3+sent+1)
}

func TestAHostThatReadsNothingLeavesRatherThanHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	s, err := Host(HostConfig{Name: "host", PublicSlots: 3, Topology: ClientServer, Listen: loopback, PeerTimeout: patience})
	h := play(t, s, err)
	a, b := h.admit(JoinConfig{Name: "a"}), h.admit(JoinConfig{Name: "b"})
	for i := range inboxLimit / MaxReliable {
		check(t, a.Send(Everyone, append(fmt.Appendf(nil, "%-20d", i), make([]byte, MaxReliable-20)...), Reliable), nil)
		b.await(fmt.Sprint("message a ", i))
	}
	b.await("member_leaving host too_slow")
	b.await("host_changed a")
}
