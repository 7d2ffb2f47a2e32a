// Package cli is the berth command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/sdk/client"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a command line that is wrong in itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command line and returns its exit status.
func Main(args []string) int {
	root := Tree()
	root.SetArgs(args)
	// Cobra's own errors come before a command runs, and all concern usage.
	started := false
	markStart(root, &started)
	command, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return exitDone
	}
	for line := range strings.Lines(explain(err)) {
		fmt.Fprintln(os.Stderr, "berth:", printable(strings.TrimSuffix(line, "\n")))
	}
	if errors.As(err, new(usageError)) || !started {
		fmt.Fprintf(os.Stderr, "Run \"%s --help\" for usage.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func markStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(c *cobra.Command, args []string) error {
			*started = true
			return run(c, args)
		}
	}
	for _, child := range command.Commands() {
		markStart(child, started)
	}
}

// explain words an error for a person, without the API's status code in front.
func explain(err error) string {
	failure, ok := errors.AsType[*connect.Error](err)
	switch {
	case !ok:
		return err.Error()
	case connect.IsWireError(failure):
		return failure.Message()
	case dialing.IsUnsendable(failure):
		return "an argument is not UTF-8 text"
	default:
		return "no answer from Berth: " + failure.Message() + cmp.Or(dialing.Advice(failure), "; is it running?") + "\n" + addressSource()
	}
}

func addressSource() string {
	config, _ := client.ConfigFromEnv() // the call has been made with it
	if os.Getenv(envfile.URL) != "" {
		return "BERTH_URL is " + config.URL + "."
	}
	return "BERTH_URL is not set, so this asked " + config.URL + `, from the default data directory. For another Berth, run ". DATA-DIR/env" first.`
}

// Tree returns the commands. The manual lists them from it, and is checked against it.
func Tree() *cobra.Command {
	root := group("berth", "Host multiplayer game servers on your own machines")
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run Berth:", []*cobra.Command{demoCommand(), upCommand(), controlCommand(), agentCommand()}},
		{"Host sessions:", []*cobra.Command{initCommand(), schemaCommand(), pushCommand(), applyCommand(), rolloutCommand(), scaleCommand(), spawnCommand(), abortCommand(), searchCommand(), reserveCommand(), acceptCommand(), updateCommand(), kickCommand(), endCommand()}},
		{"Match players:", []*cobra.Command{queueCommand(), explainCommand(), rejectCommand(), cancelCommand(), rulesCommand()}},
		{"Host worlds:", []*cobra.Command{worldCommand(), promoteCommand(), doctorCommand()}},
		{"Play on a LAN:", []*cobra.Command{lanCommand()}},
		{"Look:", []*cobra.Command{consoleCommand(), getCommand(), describeCommand(), logsCommand(), eventsCommand(), auditCommand(), usageCommand()}},
		{"Operate:", []*cobra.Command{drainCommand(), backupCommand(), restoreCommand(), restartCommand(), tagCommand(), deleteCommand(), tokenCommand(), projectCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, command := range section.commands {
			command.GroupID = section.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(keeperCommand(), gatewayCommand(), demoArenaCommand(), demoCampfireCommand())
	return root
}

// group returns a command that only holds others.
func group(name, summary string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: summary, Args: cobra.ArbitraryArgs}
	command.RunE = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			c.SetOut(os.Stderr)
			return errors.Join(c.Help(), usagef("a command is required"))
		}
		var names []string
		for _, child := range c.Commands() {
			if child.IsAvailableCommand() {
				names = append(names, child.Name())
			}
		}
		return usagef("there is no command %s; %s", words.Quote(args[0]), words.HintUpTo(len(names), args[0], names))
	}
	// An unknown command's flags should not hide that it is unknown.
	command.FParseErrWhitelist.UnknownFlags = true
	command.AddCommand(children...)
	return command
}

// takes checks the number of arguments. most is -1 for any number.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usagef("usage: %s", command.UseLine())
		}
		return nil
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
