package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/sdk/client"
)

// callTimeout bounds a command that does not wait on purpose.
const callTimeout = time.Minute

// pollInterval paces a command that waits by asking again.
const pollInterval = 50 * time.Millisecond

// invocation is one run of a client command.
type invocation struct {
	// ctx ends at Ctrl-C or SIGTERM.
	ctx  context.Context
	args []string
	json bool
	*client.Client
}

// cleanupContext is for a last call that takes something back, even after Ctrl-C.
func (in invocation) cleanupContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(in.ctx), 5*time.Second)
}

// clientCommand describes a command that calls the API.
type clientCommand struct {
	use, short, example string
	args                cobra.PositionalArgs
	// waits lifts callTimeout.
	waits    bool
	complete cobra.CompletionFunc
	// check finds wrong usage before Berth is looked for.
	check func(args []string) error
	run   func(in invocation) error
}

func (c clientCommand) build() *cobra.Command {
	command := &cobra.Command{Use: c.use, Short: c.short, Example: c.example, Args: c.args, ValidArgsFunction: c.complete}
	if c.complete == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	addOutputFlag(command)
	command.Flags().String("project", "", "act in this `PROJECT` (default: BERTH_PROJECT, or the token's own)")
	command.RunE = func(command *cobra.Command, args []string) error {
		asJSON, err := wantsJSON(command)
		if err != nil {
			return err
		}
		if c.check != nil {
			if err := c.check(args); err != nil {
				return err
			}
		}
		berth, err := connectClient(command)
		if err != nil {
			return err
		}
		defer berth.Close()
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if !c.waits {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, callTimeout)
			defer cancel()
		}
		return c.run(invocation{ctx: ctx, args: args, json: asJSON, Client: berth})
	}
	return command
}

func connectClient(command *cobra.Command) (*client.Client, error) {
	config, err := client.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	config.Project = cmp.Or(command.Flag("project").Value.String(), config.Project)
	return client.New(config)
}

// parsePairs reads KEY=VALUE arguments, or the values of a repeated flag. Errors call them what.
func parsePairs(what string, pairs []string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if _, repeated := parsed[key]; repeated {
			return nil, usagef("%s sets %s twice", what, words.Quote(key))
		}
		if !ok || key == "" {
			return nil, usagef("%s %s must have the form KEY=VALUE", what, words.Quote(pair))
		}
		parsed[key] = value
	}
	return parsed, nil
}
