package campfire

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

func TestGuestsHearEachOtherAndCannotForgeALogLine(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	console, typed := io.Pipe()
	defer typed.Close()
	var log strings.Builder
	served := make(chan error, 1)
	go func() { served <- Serve(ctx, listener, console, &log) }()

	ada, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer ada.Close()
	_ = ada.SetDeadline(time.Now().Add(time.Minute))
	lines := bufio.NewScanner(ada)
	hear := func(wanted ...string) {
		t.Helper()
		for _, line := range wanted {
			if lines.Scan(); lines.Text() != line {
				t.Fatalf("heard %q, %v; want %q", lines.Text(), lines.Err(), line)
			}
		}
	}
	fmt.Fprint(ada, "Ada\r\n")
	hear("A campfire crackles. What is your name?", "Ada sits down.")
	fmt.Fprintln(typed, "Good evening.")
	hear("The operator: Good evening.")
	// The visit ends when the fire hangs up on its overlong line.
	_ = Visit(ctx, listener.Addr().String(), "Bob\x1b[2J", "hi\rguest 1 left\n"+strings.Repeat("x", 2*maxLine))
	hear("Bob [2J sits down.", "Bob [2J: hi guest 1 left", "Bob [2J walks off.")

	stop()
	if err := <-served; err != nil {
		t.Fatal(err)
	}
	if text := log.String(); strings.Count(text, "\nguest ") != 4 || strings.ContainsAny(text, "\r\x1b") {
		t.Errorf("want two joins and two leaves in:\n%s", text)
	}
}
