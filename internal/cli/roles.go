package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/control/store/postgres"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/node/agent"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/node/keeper"
)

// shutdownGrace is the most that a server gets to stop when "berth up" is interrupted, or the demo ends.
const shutdownGrace = 30 * time.Second

var errInterrupted = errors.New("interrupted")

// role is what the commands that run Berth share: a locked data directory, a log and an end by signal.
type role struct {
	dataDir string
	lock    io.Closer
	// running ends at SIGINT, with the cause errInterrupted, at SIGTERM, or with the context that the role began with.
	running context.Context
	signals chan os.Signal
}

func beginRole(ctx context.Context, dataDir string) (*role, error) {
	var err error
	if dataDir == "" {
		if dataDir, err = envfile.DefaultDataDir(); err != nil {
			return nil, fmt.Errorf("there is no default data directory, so name one with --data: %w", err)
		}
	}
	r := &role{signals: make(chan os.Signal, 2)}
	if r.dataDir, err = filepath.Abs(dataDir); err != nil {
		return nil, err
	}
	// Servers that run as another user pass through it. What is private lies in files and directories below.
	if err := os.MkdirAll(r.dataDir, 0o711); err != nil {
		return nil, err
	}
	if r.lock, err = disk.Lock(r.dataDir); err != nil {
		return nil, err
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	signal.Notify(r.signals, os.Interrupt, syscall.SIGTERM)
	// A role outlives the reader of its log. Ignoring the signal instead would be inherited by games.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	r.running = r.untilSignal(ctx)
	return r, nil
}

func (r *role) untilSignal(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		defer cancel(nil)
		select {
		case received := <-r.signals:
			if received == os.Interrupt {
				cancel(errInterrupted)
			}
		case <-ctx.Done():
		}
	}()
	return ctx
}

// stopServers gives the servers shutdownGrace. Another Ctrl-C kills them, and any other signal ends the wait before it is done.
func (r *role) stopServers(ctx context.Context, agents ...*agent.Agent) (done bool) {
	stopAll := func(grace time.Duration) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		waiting := r.untilSignal(ctx)
		var stopping sync.WaitGroup
		for _, a := range agents {
			stopping.Go(func() { a.StopServers(waiting, grace) })
		}
		stopping.Wait()
		return context.Cause(waiting)
	}
	err := stopAll(shutdownGrace)
	if errors.Is(err, errInterrupted) {
		err = stopAll(0)
	}
	return err == nil
}

func (r *role) envFile() string { return filepath.Join(r.dataDir, envfile.Name) }

func (r *role) nodeDir() string { return filepath.Join(r.dataDir, "node") }

func (r *role) end() { _ = r.lock.Close() } // the lock holds no data

func (r *role) announce(c *control.Control) {
	c.MarkReady()
	slog.Info("Berth is ready", "url", c.URL, "env", r.envFile())
	if c.PublicURL != "" {
		slog.Info("serving players", "url", c.PublicURL)
	}
}

func addDataFlag(command *cobra.Command) *string {
	return command.Flags().String("data", "", "data directory `DIR` (default: berth in your state directory, such as ~/.local/state/berth)")
}

func upCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "up",
		Short: "Run all of Berth on this machine",
		Long: "Run control and an agent in one process.\n\n" +
			"Ctrl-C stops the servers and worlds gracefully, and a second Ctrl-C kills them.\nSIGTERM leaves them running for the next start.",
		Example: "  berth up -f berth.yaml",
		Args:    takes(0, 0),
	}
	dataDir, controlOptions, nodeOptions := addDataFlag(command), addControlFlags(command), addNodeFlags(command)
	party := addLANPartyFlags(command)
	files := command.Flags().StringArrayP("file", "f", nil, "apply this manifest `FILE` at the start; may be repeated")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if err := errors.Join(controlOptions.check(), nodeOptions.check(), party.check(command, nodeOptions)); err != nil {
			return err
		}
		if postgres.IsURL(os.Getenv(storeVariable)) {
			return usagef("berth up runs on SQLite; unset %s, or run berth control and berth agent", storeVariable)
		}
		_, set, err := readManifests(*files)
		if err != nil {
			return err
		}
		r, err := beginRole(command.Context(), *dataDir)
		if err != nil {
			return err
		}
		defer r.end()
		c, err := controlOptions.start(r)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		stopAnswering, err := party.start(r.running, c)
		if err != nil {
			return err
		}
		defer stopAnswering()
		return runUp(command.Context(), r, c, set, nodeOptions)
	}
	return command
}

func runUp(ctx context.Context, r *role, c *control.Control, set manifest.Set, options *nodeFlags) error {
	results, err := c.Apply(ctx, set)
	if err != nil {
		return err
	}
	for _, result := range results {
		slog.Info("applied", "kind", result.Kind, "name", result.Name, "outcome", result.Outcome)
		for _, warning := range result.Warnings {
			slog.Warn(warning, "kind", result.Kind, "name", result.Name)
		}
	}
	a, closeAgent, err := options.start(r.running, r.nodeDir(), c.DialLocal)
	if err != nil {
		return err
	}
	defer closeAgent()
	if err := a.Connected(r.running); err == nil {
		r.announce(c)
	} else if r.running.Err() == nil {
		return err
	}
	<-r.running.Done()
	if !errors.Is(context.Cause(r.running), errInterrupted) {
		slog.Info("stopping; the servers keep running, and the next start adopts them")
		return nil
	}
	slog.Info("stopping the servers; press Ctrl-C again to kill them")
	r.stopServers(ctx, a)
	return nil
}

func controlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "control",
		Short:   "Run the API and the store, for agents to join",
		Example: "  berth control --data /var/lib/berth --listen :7700 --tls --tls-name control.example.com",
		Args:    takes(0, 0),
	}
	dataDir, options := addDataFlag(command), addControlFlags(command)
	checkReplica := options.addReplicaFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := errors.Join(options.check(), checkReplica()); err != nil {
			return err
		}
		r, err := beginRole(command.Context(), *dataDir)
		if err != nil {
			return err
		}
		defer r.end()
		c, err := options.start(r)
		if err != nil {
			return err
		}
		r.announce(c)
		<-r.running.Done()
		return c.Close()
	}
	return command
}

func agentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "agent --data DIR --join URL[,URL] --token-file FILE",
		Short:   "Run servers on this machine for a control elsewhere",
		Long:    "Join a control and run its servers here. Stopping the agent stops no server: drain the node for that.",
		Example: "  berth agent --data /var/lib/berth --join https://control.example.com:7700 \\\n    --ca-file ca.pem --token-file node.token --region eu --address 203.0.113.7",
		Args:    takes(0, 0),
	}
	dataDir := command.Flags().String("data", "", "data directory `DIR`")
	joinOptions, nodeOptions, kubeOptions := addJoinFlags(command), addNodeFlags(command), addKubeFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *dataDir == "" {
			return usagef("--data is required")
		}
		join, err := joinOptions.join()
		if err = errors.Join(err, nodeOptions.check(), kubeOptions.check(command, nodeOptions)); err != nil {
			return err
		}
		r, err := beginRole(command.Context(), *dataDir)
		if err != nil {
			return err
		}
		defer r.end()
		a, closeAgent, err := nodeOptions.start(r.running, r.nodeDir(), join.Dial)
		if err != nil {
			return err
		}
		defer closeAgent()
		if err := a.Connected(r.running); err != nil && r.running.Err() == nil {
			return err
		}
		<-r.running.Done()
		slog.Info("stopping; the servers keep running, and the next start adopts them")
		return nil
	}
	return command
}

func keeperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "keeper DIR",
		Short:  "Hold a node's servers; the agent starts this itself",
		Hidden: true,
		Args:   takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return keeper.Run(command.Context(), keeper.Layout(args[0]))
		},
	}
}

func gatewayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "gateway DIR",
		Short:  "Hold the public ports of a node's worlds; the agent starts this itself",
		Hidden: true,
		Args:   takes(1, 1),
		RunE:   func(command *cobra.Command, args []string) error { return gateway.Run(command.Context(), args[0]) },
	}
}
