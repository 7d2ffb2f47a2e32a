package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/link"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func rolloutCommand() *cobra.Command {
	return group("rollout", "Follow or undo the change of a fleet's servers to a new version",
		rolloutStep("status FLEET", "Show how far a rollout has come; fail if it has halted or no server starts", func(invocation) error { return nil }),
		rolloutStep("undo FLEET", "Return a fleet to its previous version, until it or its game is applied again", func(in invocation) error {
			_, err := in.UndoRollout(in.ctx, &berthv1.UndoRolloutRequest{Fleet: in.args[0]})
			return err
		}))
}

func rolloutStep(use, short string, first func(invocation) error) *cobra.Command {
	var wait bool
	var timeout time.Duration
	command := clientCommand{
		use: use, short: short, args: takes(1, 1), waits: true, complete: completeNames(fleets.name),
		check: func([]string) error {
			if timeout <= 0 {
				return usagef("--timeout must be above zero")
			}
			return nil
		},
		run: func(in invocation) error {
			ctx, cancel := context.WithTimeout(in.ctx, timeout)
			defer cancel()
			in.ctx = ctx
			if err := first(in); err != nil {
				return err
			}
			f, err := fleets.get(in, in.args[0])
			if err == nil && wait {
				f, err = awaitRollout(in, f)
			}
			if err != nil {
				return err
			}
			return reportRollout(in, f)
		},
	}.build()
	command.Flags().BoolVar(&wait, "wait", false, "wait until it is complete, has halted or cannot start")
	durationFlag(command.Flags(), &timeout, "timeout", 30*time.Minute, "give up waiting after this `DURATION`; the rollout goes on")
	return command
}

func describeRollout(r *berthv1.Rollout) string {
	return fmt.Sprintf("%s; %d updated, %d outdated, %d finishing a session", r.GetState(), r.GetUpdated(), r.GetOutdated(), r.GetFinishing())
}

// cannotStart reports that a fleet's servers fail, where no rollout is left to halt.
func cannotStart(f *berthv1.Fleet) bool {
	r := f.GetRollout()
	return len(f.GetCrashLoops()) > 0 && r.GetUpdated() == 0 && (r.GetState() == string(fleet.Complete) || r.GetPreviousRevision() == "")
}

// awaited says what is still to come, or nothing. A new fleet is complete from the start, but has yet to show that it works.
func awaited(f *berthv1.Fleet) string {
	switch r := f.GetRollout(); {
	case r.GetState() == string(fleet.Halted) || cannotStart(f):
		return ""
	case r.GetState() != string(fleet.Complete):
		return describeRollout(r) + "; " + r.GetReason()
	case r.GetUpdated() == 0 && f.GetServers()[string(fleet.Starting)] > 0:
		return "waiting for a first server to get ready"
	}
	return ""
}

func awaitRollout(in invocation, f *berthv1.Fleet) (*berthv1.Fleet, error) {
	for shown, line := "", awaited(f); line != ""; line = awaited(f) {
		if line != shown {
			shown = line
			progress("%s", line)
		}
		link.Pause(in.ctx, pollInterval)
		err := dialing.Retry(in.ctx, func() (err error) { f, err = fleets.get(in, in.args[0]); return err })
		if in.ctx.Err() != nil {
			return nil, fmt.Errorf("no longer waiting; the rollout goes on: %s", shown)
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

func reportRollout(in invocation, f *berthv1.Fleet) error {
	r := f.GetRollout()
	halted := r.GetState() == string(fleet.Halted)
	if err := in.report(r, "fleet %s: %s%s", in.args[0], describeRollout(r), mark(!halted && r.GetReason() != "", "; "+r.GetReason())); err != nil {
		return err
	}
	var lastLines []string
	var failure error
	switch {
	case halted:
		lastLines, failure = r.GetLastLines(), fmt.Errorf("the rollout has halted, and the previous version serves: %s", r.GetReason())
	case cannotStart(f):
		lastLines, failure = f.GetCrashLoops()[0].GetLastLines(), fmt.Errorf("no server of this version has got ready: %s", f.GetReason())
	}
	for _, line := range lastLines {
		progress("  %s", line)
	}
	return failure
}
