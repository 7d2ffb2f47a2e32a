// Command testworld is the long-lived game of Berth's own tests and benchmarks. It answers lines on one
// port, over TCP and UDP alike, and holds one value that only its console's "save" writes to disk.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Files in its working directory steer it.
const (
	saveFile   = "value"
	failToBoot = "fail-to-boot"
	slowToBoot = "slow-to-boot"
	failToSave = "fail-to-save"
)

var (
	address = flag.String("listen", "", "HOST:PORT")
	value   atomic.Value
	mute    atomic.Bool
)

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if exists(failToBoot) {
		log.Fatal("the map is broken")
	}
	for exists(slowToBoot) {
		time.Sleep(10 * time.Millisecond)
	}
	saved, _ := os.ReadFile(saveFile) // a new world has none
	value.Store(string(saved))
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	socket, err := net.ListenPacket("udp", *address)
	if err != nil {
		log.Fatal(err)
	}
	go serveTCP(listener)
	go serveUDP(socket)
	log.Println("testworld is up")
	readConsole()
}

func readConsole() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch line := lines.Text(); {
		case line == "quit":
			return
		case line != "save":
			log.Println("console:", line)
		case exists(failToSave) || save() != nil:
			log.Println("save failed")
		default:
			log.Println("saved")
		}
	}
}

// save leaves the old value whole if the disk is full or the process is killed.
func save() error {
	if err := os.WriteFile(saveFile+".new", fmt.Append(nil, value.Load()), 0o600); err != nil {
		return err
	}
	return os.Rename(saveFile+".new", saveFile)
}

func serveTCP(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			peer := conn.RemoteAddr().String()
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				if header := strings.Fields(lines.Text()); len(header) == 6 && header[0] == "PROXY" {
					peer = net.JoinHostPort(header[2], header[4])
				} else if !mute.Load() && !strings.HasPrefix(lines.Text(), "PROXY") {
					fmt.Fprintln(conn, obey(lines.Text(), peer))
				}
			}
		}()
	}
}

func serveUDP(socket net.PacketConn) {
	for buffer := make([]byte, 2048); ; {
		if size, peer, err := socket.ReadFrom(buffer); err == nil {
			_, _ = socket.WriteTo([]byte(obey(strings.TrimSpace(string(buffer[:size])), peer.String())+"\n"), peer) // the client asks again
		}
	}
}

func obey(line, peer string) string {
	switch verb, argument, _ := strings.Cut(line, " "); verb {
	case "join":
		log.Printf("%s joins from %s", argument, peer)
	case "leave":
		log.Printf("%s leaves", argument)
	case "print":
		log.Println(argument)
	case "set":
		value.Store(argument)
	case "get":
		return fmt.Sprint(value.Load())
	case "peer":
		return peer
	case "pid":
		return strconv.Itoa(os.Getpid())
	case "mute":
		mute.Store(true)
	case "crash":
		os.Exit(3)
	}
	return "ok"
}
