package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/demo"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/agent"
	"github.com/berth/berth/internal/node/proc"
)

const (
	demoNodesDir = "demo-nodes"
	// demoNodePatience bounds the wait for a node to join, and for its keeper and gateway to leave.
	demoNodePatience = 20 * time.Second
)

// demoNodes are an agent for each of the demo's regions, in this process.
type demoNodes struct {
	agents  []*agent.Agent
	dirs    []string
	closers []func()
}

// startDemoNodes returns those that it has started also beside an error.
func startDemoNodes(ctx context.Context, dataDir string, c *control.Control) (nodes demoNodes, err error) {
	ctx, cancel := context.WithTimeout(ctx, demoNodePatience)
	defer cancel()
	for _, region := range demo.Regions {
		offer := fleet.Offer{Name: region + "-1", Region: region, Address: demo.Host, MaxServers: 16}
		options, dir := &nodeFlags{config: agent.Config{Offer: offer}, ports: defaultPorts}, filepath.Join(dataDir, demoNodesDir, offer.Name)
		if err := options.check(); err != nil {
			return nodes, err
		}
		a, closeAgent, err := options.start(ctx, dir, c.DialLocal)
		if err == nil {
			nodes.agents, nodes.dirs, nodes.closers = append(nodes.agents, a), append(nodes.dirs, dir), append(nodes.closers, closeAgent)
			err = a.Connected(ctx)
		}
		if err != nil {
			return nodes, fmt.Errorf("start the node %s: %w", offer.Name, err)
		}
	}
	return nodes, nil
}

// stop returns when no process of the nodes is left.
func (n demoNodes) stop(ctx context.Context, r *role) (err error) {
	// A closing terminal sends several signals, of which none may leave a server behind.
	for !r.stopServers(ctx, n.agents...) {
		continue
	}
	var sidecars []proc.Identity
	for i, dir := range n.dirs {
		sidecars = append(sidecars, lockHolders(filepath.Join(dir, "keeper"), filepath.Join(dir, "gateway"))...)
		n.closers[i]()
	}
	ctx, cancel := context.WithTimeout(ctx, demoNodePatience)
	defer cancel()
	for _, sidecar := range sidecars {
		// They leave by themselves, now that they hold nothing and their agent has gone. One that has exited is listed until it is reaped.
		for isListed(sidecar) && link.Pause(ctx, 5*time.Millisecond) {
			continue
		}
		if sidecar.Alive() {
			err = errors.Join(err, fmt.Errorf("the demo's keeper or gateway with pid %d has not ended", sidecar.PID))
		}
	}
	return err
}

// lockHolders tries each lock, because the pid in a free one may be another program's by now.
func lockHolders(dirs ...string) (holders []proc.Identity) {
	for _, dir := range dirs {
		lock, err := disk.Lock(dir)
		if err == nil {
			_ = lock.Close() // it holds no data
		} else if holder, gone := proc.Identify(disk.Holder(dir)); gone == nil && errors.Is(err, disk.ErrLocked) {
			holders = append(holders, holder)
		}
	}
	return holders
}

func isListed(process proc.Identity) bool {
	present, err := proc.Identify(process.PID)
	return err == nil && present == process
}
