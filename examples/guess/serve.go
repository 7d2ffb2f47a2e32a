package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/sdk/gameserver"
)

// serve hosts one match after another until Berth stops the server.
func serve(ctx context.Context, address string) error {
	server, err := gameserver.Connect(ctx, gameserver.Options{})
	if err != nil {
		return err
	}
	for err == nil {
		err = hostMatch(ctx, server, address)
	}
	if !errors.Is(err, gameserver.ErrTerminating) {
		return err
	}
	return server.End(ctx)
}

func hostMatch(ctx context.Context, server *gameserver.Server, address string) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	var running atomic.Pointer[match]
	playing, finish := context.WithCancel(ctx)
	defer finish()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go admit(playing, conn, running.Load())
		}
	}()
	if err := server.Ready(ctx); err != nil {
		return err
	}
	session, err := server.NextSession(ctx)
	if err != nil {
		return err
	}
	highest, err := strconv.Atoi(cmp.Or(session.Settings().Options["highest"], "100"))
	if err != nil {
		return err
	}
	m := &match{session: session, highest: highest, number: 1 + rand.IntN(highest), players: map[net.Conn]bool{}, finish: finish}
	running.Store(m)
	if err := session.Finalize(ctx, nil); err != nil {
		return err
	}
	select {
	case <-playing.Done():
	case <-server.Terminating():
		termination, _ := server.Termination()
		m.announce("The server is stopping: %s.", termination.Message)
	}
	_, err = session.End(ctx)
	return err
}

type match struct {
	session         *gameserver.Session
	highest, number int
	finish          context.CancelFunc

	mu      sync.Mutex
	players map[net.Conn]bool
}

// admit serves one player. Between two matches m is nil, and a player of the last one may still arrive.
func admit(ctx context.Context, conn net.Conn, m *match) {
	defer conn.Close()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	lines := bufio.NewScanner(conn)
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	lines.Scan()
	_ = conn.SetReadDeadline(time.Time{})
	if m == nil {
		fmt.Fprintln(conn, "No match is running.")
		return
	}
	seat, err := m.session.AcceptPlayer(ctx, strings.TrimSpace(lines.Text()))
	if err != nil {
		fmt.Fprintln(conn, "No seat for you:", gameserver.Reason(err))
		return
	}
	m.setPresent(conn, true)
	m.announce("%s joins. Guess my number, from 1 to %d.", seat.Player, m.highest)
	for lines.Scan() && lines.Text() != "quit" {
		m.guess(seat.Player, lines.Text())
	}
	if err := m.session.RemovePlayer(ctx, seat.ID); err == nil {
		m.announce("%s leaves.", seat.Player)
	}
	if m.setPresent(conn, false) == 0 {
		m.finish()
	}
}

func (m *match) guess(player, line string) {
	switch guess, err := strconv.Atoi(strings.TrimSpace(line)); {
	case err != nil:
	case guess < m.number:
		m.announce("%s says %d: higher.", player, guess)
	case guess > m.number:
		m.announce("%s says %d: lower.", player, guess)
	default:
		m.announce("%s says %d and wins!", player, guess)
		m.finish()
	}
}

// setPresent returns how many players there are afterwards.
func (m *match) setPresent(conn net.Conn, present bool) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.players[conn] = true; !present {
		delete(m.players, conn)
	}
	return len(m.players)
}

func (m *match) announce(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	log.Printf(format, args...)
	for conn := range m.players {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		fmt.Fprintf(conn, format+"\n", args...)
	}
}
