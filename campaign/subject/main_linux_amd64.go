// Command subject is berth with two additions for the campaign: its wall clock can be stepped
// without touching the machine's, and it tells whoever asks how many goroutines it has.
package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/berth/berth/internal/cli"
)

// For the assembly: the kernel's own clock_gettime, and where the seconds lie that are added to the wall clock.
//
//nolint:unused // the assembly reads them
var (
	original uintptr
	offset   *byte
)

// install makes the runtime read the time through shifted, which follows C's calling convention.
func install()
func shifted() //nolint:unused // install takes its address

// followClock maps the file DATA.clock. A keeper or a gateway finds it above the directory that it is given.
func followClock() {
	for _, argument := range os.Args[1:] {
		for dir := argument; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
			file, err := os.Open(dir + ".clock")
			if err != nil {
				continue
			}
			seconds, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
			if err != nil {
				panic(err)
			}
			offset = &seconds[0]
			install()
			return
		}
	}
}

func tellGoroutines() {
	listener, err := net.Listen("unix", fmt.Sprint("@berth-test-goroutines-", os.Getpid()))
	if err != nil {
		panic(err)
	}
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		fmt.Fprintln(conn, runtime.NumGoroutine())
		_ = conn.Close()
	}
}

func main() {
	followClock()
	go tellGoroutines()
	os.Exit(cli.Main(os.Args[1:]))
}
