package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/link"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func worldCommand() *cobra.Command {
	return group("world", "Start, stop, wake, back up and restore worlds",
		worldVerb("start NAME", "Start a world that is stopped, asleep or failed, and wait until it is awake", startWorld),
		worldStopCommand("stop NAME", "Save and stop a world, which then wakes for nobody", false),
		worldStopCommand("restart NAME", "Save, stop and start a world; its players are disconnected", true),
		worldVerb("wake NAME", "Wake a world, as a player would", func(in invocation) (*berthv1.World, error) {
			response, err := in.WakeWorld(in.ctx, &berthv1.WakeWorldRequest{Name: in.args[0]})
			return response.GetWorld(), err
		}),
		worldVerb("sleep NAME", "Put a world to sleep now, unless somebody is playing", func(in invocation) (*berthv1.World, error) {
			response, err := in.SleepWorld(in.ctx, &berthv1.SleepWorldRequest{Name: in.args[0]})
			return response.GetWorld(), err
		}),
		worldConsoleCommand(), worldBackupCommand(), worldRestoreCommand(), worldImportCommand())
}

// worldVerb is a command that takes a world's name, and prints the world's state afterwards.
func worldVerb(use, short string, run func(invocation) (*berthv1.World, error)) *cobra.Command {
	return clientCommand{use: use, short: short, args: takes(1, 1), waits: true, complete: completeNames(worlds.name), run: func(in invocation) error {
		w, err := run(in)
		if err != nil {
			return err
		}
		return in.reportWorld(w)
	}}.build()
}

func (in invocation) reportWorld(w *berthv1.World) error {
	return in.report(w, "world %s: %s%s", w.GetName(), w.GetState(), mark(w.GetReason() != "", " ("+w.GetReason()+")"))
}

// awaitWorld follows a world until its node has done what was asked of it.
func awaitWorld(in invocation, w *berthv1.World) (_ *berthv1.World, err error) {
	for told := false; err == nil && (w.GetPending() || w.GetState() == "waking" || w.GetState() == "sleeping"); w, err = getWorld(in, w.GetId()) {
		if w.GetNode() == "" {
			return nil, fmt.Errorf("world %s is %s; the request stands", w.GetName(), w.GetReason())
		}
		if !w.GetNodeConnected() && !told {
			told = true
			progress("waiting for node %s, which is not connected; after Ctrl-C the request still stands", w.GetNode())
		}
		link.Pause(in.ctx, pollInterval)
	}
	if errors.Is(in.ctx.Err(), context.Canceled) {
		err = errors.New("interrupted; the request still stands")
	}
	return w, err
}

// worldFailure says why a world is not as it was asked to be.
func worldFailure(w *berthv1.World) error {
	lines := append([]string{fmt.Sprintf("world %s: %s", w.GetName(), w.GetReason())}, w.GetLastLines()...)
	return errors.New(strings.Join(lines, "\n  "))
}

func startWorld(in invocation) (*berthv1.World, error) {
	response, err := in.StartWorld(in.ctx, &berthv1.StartWorldRequest{Name: in.args[0]})
	w := response.GetWorld()
	if err == nil {
		w, err = awaitWorld(in, w)
	}
	if err == nil && (w.GetState() == "failed" || w.GetState() == "stopped") {
		err = worldFailure(w)
	}
	return w, err
}

func worldStopCommand(use, short string, thenStart bool) *cobra.Command {
	var force bool
	command := worldVerb(use, short, func(in invocation) (*berthv1.World, error) {
		response, err := in.StopWorld(in.ctx, &berthv1.StopWorldRequest{Name: in.args[0], Force: force})
		w := response.GetWorld()
		if err == nil {
			w, err = awaitWorld(in, w)
		}
		switch {
		case err != nil:
			return nil, err
		case thenStart && w.GetState() == "stopped":
			return startWorld(in)
		case thenStart:
			_, err = startWorld(in)
			return nil, errors.Join(fmt.Errorf("%w\n--force restarts it without a save", worldFailure(w)), err)
		case w.GetState() != "stopped":
			return nil, fmt.Errorf("%w\nit stops once a save succeeds; --force stops it without one, and \"berth world start\" takes the request back", worldFailure(w))
		default:
			return w, nil
		}
	})
	command.Flags().BoolVar(&force, "force", false, "stop it even if its save fails")
	return command
}

func worldConsoleCommand() *cobra.Command {
	command := clientCommand{
		use: "console NAME LINE...", short: "Type a line into an awake world's console; its answer is in \"berth logs\"", args: takes(2, -1),
		example: "  berth world console friends say Back in five minutes", complete: completeNames(worlds.name),
		run: func(in invocation) error {
			response, err := in.SendConsoleLine(in.ctx, &berthv1.SendConsoleLineRequest{Name: in.args[0], Line: strings.Join(in.args[1:], " ")})
			if err != nil || !in.json {
				return err
			}
			return printJSON(response)
		},
	}.build()
	command.Long = command.Short + ".\nPut -- before a line that has a word with a leading dash."
	return command
}

func deleteWorld(in invocation, name string, how removal) (string, error) {
	response, err := in.DeleteWorld(in.ctx, &berthv1.DeleteWorldRequest{Name: name, Force: how.force, Purge: how.purge})
	w := response.GetWorld()
	for err == nil && w.GetDeleteTime() == nil && w.GetNodeConnected() && link.Pause(in.ctx, pollInterval) {
		w, err = getWorld(in, w.GetId())
	}
	if err = cmp.Or(err, in.ctx.Err()); err != nil {
		return "", err
	}
	if w.GetDeleteTime() == nil {
		progress("Node %s is not connected; world %s goes when it is back.", w.GetNode(), name)
		return "deleting", nil
	}
	if w.GetDirectory() != "" {
		progress("Its files are kept in %s on node %s.", w.GetDirectory(), w.GetNode())
	}
	return "deleted", nil
}
