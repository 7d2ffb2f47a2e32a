// Command swarm runs many nodes in one process, for benchmarks that need more servers than a machine has room for.
// The agents are real. Each server is a goroutine instead of a process, and calls its agent with the Go server SDK over TLS.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/node/agent"
)

func main() {
	url := flag.String("join", "", "control's URL; the node token is in SWARM_TOKEN")
	dir := flag.String("data", "", "a directory, whose name the nodes' names begin with")
	nodes := flag.Int("nodes", 1, "how many nodes to run")
	capacity := flag.Int("max-servers", 100, "how many servers each node offers")
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn)
	join := agent.Join{URLs: []string{*url}, Token: func() (string, error) { return os.Getenv("SWARM_TOKEN"), nil }}
	for i := range *nodes {
		name := fmt.Sprint(filepath.Base(*dir), "-", i)
		offer := fleet.Offer{Name: name, Region: "eu", Address: "127.0.0.1", FirstPort: firstPort, LastPort: fleet.HighestPort, MaxServers: *capacity}
		if _, err := agent.Start(context.Background(), agent.Config{Dir: filepath.Join(*dir, name), Offer: offer, Runtime: &simulator{}, Dial: join.Dial}); err != nil {
			log.Fatal(err)
		}
	}
	select {}
}
