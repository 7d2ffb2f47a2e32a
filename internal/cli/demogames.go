package cli

import (
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/demo/arena"
	"github.com/berth/berth/internal/demo/campfire"
)

func demoArenaCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "demo-arena HOST:PORT",
		Short:  "Serve the demo's match game; the demo starts this itself",
		Hidden: true,
		Args:   takes(1, 1),
		RunE:   func(command *cobra.Command, args []string) error { return arena.Serve(command.Context(), args[0]) },
	}
}

func demoCampfireCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "demo-campfire HOST:PORT",
		Short:  "Serve the demo's world; the demo starts this itself",
		Hidden: true,
		Args:   takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", args[0])
			if err != nil {
				return err
			}
			return campfire.Serve(ctx, listener, os.Stdin, os.Stdout)
		},
	}
}
