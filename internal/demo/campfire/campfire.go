// Package campfire is the demo's world: a chat in lines of text over TCP. Like most games
// it knows nothing of Berth, which learns from its log who is on.
package campfire

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"runtime"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	// ballast stands for a real game's map, so that the world has memory to give back while it sleeps.
	ballast = 32 << 20
	// maxLine bounds a name and a remark, in bytes. A longer one ends the connection.
	maxLine = 256
	// namePatience is the time to give a name, and writePatience the time to take a line.
	namePatience  = time.Minute
	writePatience = time.Second
)

type fire struct {
	log *log.Logger

	mu     sync.Mutex
	guests map[int]net.Conn
}

// Serve runs the world until ctx ends. Lines from console are said to everybody, and the log goes to output.
func Serve(ctx context.Context, listener net.Listener, console io.Reader, output io.Writer) error {
	held := bytes.Repeat([]byte("fire"), ballast/len("fire"))
	defer runtime.KeepAlive(held)
	f := &fire{log: log.New(output, "", 0), guests: map[int]net.Conn{}}
	// Nobody waits for this goroutine: a read of standard input cannot be broken off.
	go func() {
		for lines := bufio.NewScanner(console); lines.Scan(); {
			f.say("The operator: %s", tidy(lines.Text()))
		}
	}()
	var guests sync.WaitGroup
	defer guests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	f.log.Printf("The fire is lit on %s", listener.Addr())
	for slot := 1; ; slot++ {
		switch conn, err := listener.Accept(); {
		case err == nil:
			guests.Go(func() { f.host(ctx, slot, conn) })
		case ctx.Err() != nil:
			return nil
		default:
			return err
		}
	}
}

func (f *fire) host(ctx context.Context, slot int, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxLine+len("\r\n"))
	_ = conn.SetDeadline(time.Now().Add(namePatience))
	fmt.Fprintln(conn, "A campfire crackles. What is your name?")
	if !lines.Scan() {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	name := tidy(lines.Text())
	if name == "" {
		name = "A stranger"
	}
	f.log.Printf("guest %d from %s joined as %s", slot, conn.RemoteAddr(), name)
	f.seat(slot, conn)
	f.say("%s sits down.", name)
	for lines.Scan() {
		f.say("%s: %s", name, tidy(lines.Text()))
	}
	f.seat(slot, nil)
	f.say("%s walks off.", name)
	f.log.Printf("guest %d left", slot)
}

// seat with a nil conn frees the slot.
func (f *fire) seat(slot int, conn net.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.guests[slot] = conn; conn == nil {
		delete(f.guests, slot)
	}
}

// say marks the line as chat in the log, so that it can pass for no join or leave.
func (f *fire) say(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	line := fmt.Sprintf(format, args...)
	f.log.Print("chat: ", line)
	for _, conn := range f.guests {
		_ = conn.SetWriteDeadline(time.Now().Add(writePatience))
		if _, err := fmt.Fprintln(conn, line); err != nil {
			_ = conn.Close() // which ends its host
		}
	}
}

// tidy keeps a guest's text to one line that cannot steer another's terminal.
func tidy(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text))
}

// Visit sits down at the fire at address, makes a remark, and listens until ctx ends.
func Visit(ctx context.Context, address, name, remark string) error {
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err = fmt.Fprintf(conn, "%s\n%s\n", name, remark); err == nil {
		_, err = io.Copy(io.Discard, conn)
	}
	return err
}
