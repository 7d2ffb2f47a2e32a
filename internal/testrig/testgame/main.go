// Command testgame is the game server of Berth's own tests and benchmarks. It speaks Berth's SDK,
// the GameLift SDK 5 protocol or none, and does what lines on its TCP port tell it to.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

var (
	sdk        = flag.String("sdk", "", "berth, gamelift, or empty for none")
	bind       = flag.String("bind", "127.0.0.1", "the IP address to listen on")
	port       = flag.Int("port", 0, "the TCP port")
	bootGate   = flag.String("boot-gate", "", "do not get ready before this file exists")
	ackGate    = flag.String("ack-gate", "", "do not acknowledge a session before this file exists")
	deafOnce   = flag.String("deaf-once", "", "the one server that creates this file never acknowledges")
	stubborn   = flag.Bool("stubborn", false, "keep running when the SDK announces a termination")
	matchTime  = flag.Duration("match-time", 0, "end each session by itself after this long")
	light      = flag.Bool("light", false, "trust only the agent, and so save the time that loading the system's roots takes")
	_          = flag.String("map", "", "an option that is only shown")
	sick, mute atomic.Bool
)

// platform is the game's side of an SDK.
type platform interface {
	// run returns when the process should exit.
	run() error
	join(seat string) (player string, err error)
	leave(seat string) error
	seats() (any, error)
	setJoining(open bool) error
	endSession() (outcome any, err error)
	room(verb, argument string) (any, error)
	session() any
	termination() any
	certificate() (any, error)
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(*bind), Port: *port})
	if err != nil {
		log.Fatal(err)
	}
	awaitFile(*bootGate)
	var p platform
	switch *sdk {
	case "berth":
		p, err = connectNative()
	case "gamelift":
		p, err = connectGameLift()
	}
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(p, conn)
		}
	}()
	log.Println("testgame is up")
	if p == nil {
		readConsole()
	} else if err := p.run(); err != nil {
		log.Fatal(err)
	}
}

func readConsole() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if log.Println("console:", lines.Text()); lines.Text() == "quit" {
			return
		}
	}
	log.Fatal("standard input has ended")
}

func awaitFile(path string) {
	for path != "" {
		if _, err := os.Stat(path); err == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// mayAcknowledge waits as the flags say.
func mayAcknowledge() bool {
	log.Println("got a session")
	awaitFile(*ackGate)
	return *deafOnce == "" || os.Mkdir(*deafOnce, 0o700) != nil
}

// serve answers each line with "ok" and a JSON value, or with "error" and its text.
func serve(p platform, conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		verb, argument, _ := strings.Cut(lines.Text(), " ")
		result, err := obey(p, verb, argument)
		encoded, encodeErr := json.Marshal(result)
		if err = errors.Join(err, encodeErr); err != nil {
			fmt.Fprintf(conn, "error %q\n", err)
		} else {
			fmt.Fprintf(conn, "ok %s\n", encoded)
		}
	}
}

var ballast []byte

func obey(p platform, verb, argument string) (any, error) {
	count, _ := strconv.Atoi(argument)
	switch verb {
	case "ping":
		if mute.Load() {
			return nil, errors.New("mute")
		}
		return "pong", nil
	case "process":
		dir, err := os.Getwd()
		return map[string]any{"Args": os.Args, "Env": os.Environ(), "Dir": dir, "UID": os.Getuid()}, err
	case "read":
		content, err := os.ReadFile(argument)
		return string(content), err
	case "print":
		text, err := strconv.Unquote(argument)
		fmt.Print(text)
		return nil, err
	case "spam":
		for i := range count {
			fmt.Printf("line %06d %s\n", i, strings.Repeat("x", 80))
		}
	case "fork":
		child := exec.Command("sleep", "600")
		if err := child.Start(); err != nil {
			return nil, err
		}
		return child.Process.Pid, nil
	case "allocate":
		ballast = []byte(strings.Repeat("x", count<<20))
		return len(ballast), nil
	case "sick":
		sick.Store(true)
	case "mute":
		mute.Store(true)
	case "exit":
		os.Exit(count)
	default:
		return obeySDK(p, verb, argument)
	}
	return nil, nil
}

func obeySDK(p platform, verb, argument string) (any, error) {
	switch {
	case p == nil:
		return nil, errors.New("this game has no SDK")
	case verb == "join":
		return p.join(argument)
	case verb == "leave":
		return nil, p.leave(argument)
	case verb == "seats":
		return p.seats()
	case verb == "open" || verb == "close":
		return nil, p.setJoining(verb == "open")
	case verb == "end":
		return p.endSession()
	case verb == "session":
		return p.session(), nil
	case verb == "termination":
		return p.termination(), nil
	case verb == "certificate":
		return p.certificate()
	default:
		return p.room(verb, argument)
	}
}
