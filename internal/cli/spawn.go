package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func spawnCommand() *cobra.Command {
	request := &berthv1.CreatePlacementRequest{}
	var options, properties, latencies []string
	var timeout time.Duration
	var noWait bool
	command := clientCommand{
		use: "spawn FLEET | --queue QUEUE", short: "Ask for a session and wait until its game is ready for players", args: takes(0, 1), waits: true,
		example:  "  berth spawn duel --region eu --option map=dm2\n  berth spawn duel --latency alice:eu=20 --latency alice:us=95\n  berth spawn --queue everywhere",
		complete: completeNames(fleets.name),
		check: func(args []string) error {
			var optionErr, propertyErr, latencyErr error
			if (len(args) == 1) == (request.GetQueue() != "") {
				return usagef("usage: berth spawn FLEET, or berth spawn --queue QUEUE")
			}
			if len(args) == 1 {
				request.Fleet = args[0]
			}
			request.Options, optionErr = parsePairs("--option", options)
			request.Properties, propertyErr = parsePairs("--property", properties)
			request.Latencies, latencyErr = parseLatencies(latencies)
			if timeout != 0 {
				request.Timeout = durationpb.New(timeout)
			}
			return errors.Join(optionErr, propertyErr, latencyErr)
		},
		run: func(in invocation) error {
			if !noWait {
				return spawnAndWait(in, request)
			}
			response, err := in.CreatePlacement(in.ctx, request)
			if err != nil {
				return err
			}
			return in.report(response.GetPlacement(), "%s", response.GetPlacement().GetId())
		},
	}.build()
	flags := command.Flags()
	flags.StringVar(&request.Queue, "queue", "", "let this `QUEUE` choose the fleet and the region")
	flags.StringVar(&request.Region, "region", "", "only this `REGION` (default: any)")
	flags.StringArrayVar(&latencies, "latency", nil, "a measured `[PLAYER:]REGION=MS`, to choose the best region; may be repeated")
	flags.Float64Var(&request.MaxLatencyMilliseconds, "max-latency", 0, "leave out regions where a player's latency is above `MS`")
	flags.StringArrayVar(&options, "option", nil, "a `KEY=VALUE` for the process, from the fleet's allow-list; may be repeated")
	flags.StringVar(&request.Name, "name", "", "the session's `NAME`")
	flags.Int32Var(&request.Seats, "seats", 0, "the session's seats (default: the fleet's)")
	flags.StringArrayVar(&properties, "property", nil, "a `KEY=VALUE` of the session; may be repeated")
	flags.StringVar(&request.Data, "data", "", "`TEXT` that the game gets with the session")
	durationFlag(flags, &timeout, "timeout", 0, "give up after this long (default: the game's time to start and acknowledge, or the queue's time-out)")
	flags.StringVar(&request.Key, "key", "", "an idempotency `KEY`: the same key gives the same placement")
	flags.BoolVar(&noWait, "no-wait", false, "print the placement's id and return at once")
	return command
}

func parseLatencies(flags []string) ([]*berthv1.Latency, error) {
	var latencies []*berthv1.Latency
	for _, flag := range flags {
		at := strings.LastIndexByte(flag, '=')
		millis, err := strconv.ParseFloat(strings.TrimSuffix(flag[at+1:], "ms"), 64)
		if at < 1 || err != nil || math.IsNaN(millis) {
			return nil, usagef("--latency %s must have the form [PLAYER:]REGION=MS, such as alice:eu=20", words.Quote(flag))
		}
		colon := strings.LastIndexByte(flag[:at], ':')
		latencies = append(latencies, &berthv1.Latency{Player: flag[:max(colon, 0)], Region: flag[colon+1 : at], Milliseconds: millis})
	}
	return latencies, nil
}

func spawnAndWait(in invocation, request *berthv1.CreatePlacementRequest) error {
	started, shown := time.Now(), ""
	p, err := in.Spawn(in.ctx, request, func(p *berthv1.Placement) {
		if status := p.GetState() + ": " + p.GetReason(); p.GetEndTime() == nil && status != shown {
			shown = status
			progress("%5.1fs %s (for up to %s)", time.Since(started).Seconds(), status, time.Until(p.GetDeadline().AsTime()).Round(time.Second))
		}
	})
	if in.ctx.Err() != nil && p != nil && p.GetEndTime() == nil {
		return interruptPlacement(in, p.GetId(), request.GetKey() != "")
	}
	if p.GetEndTime() == nil {
		return err
	}
	if err != nil {
		showLastLines(in, p.GetFailedServer())
	} else if request.GetKey() != "" {
		if s, _ := sessions.get(in, p.GetSession()); s.GetEndTime() != nil {
			progress("warning: this key's session has ended; use another --key for a new one")
		}
	}
	switch {
	case in.json:
		return errors.Join(err, printJSON(p))
	case err != nil:
		return err
	default:
		return printSpawned(p)
	}
}

// interruptPlacement aborts a placement, unless its requester can come back to it by its key.
func interruptPlacement(in invocation, id string, hasKey bool) error {
	if hasKey {
		return fmt.Errorf("interrupted; placement %s goes on, and the same --key finds it again", id)
	}
	ctx, cancel := in.cleanupContext()
	defer cancel()
	if _, err := in.AbortPlacement(ctx, &berthv1.AbortPlacementRequest{Id: id}); err != nil {
		return err
	}
	return fmt.Errorf("interrupted; placement %s is aborted", id)
}

// showLastLines prints what a failed server said last, if the caller may see it.
func showLastLines(in invocation, server string) {
	if server == "" {
		return
	}
	failed, _ := servers.get(in, server) // a player may not look
	if lines := failed.GetExit().GetLastLines(); len(lines) > 0 {
		progress("The last lines of %s:", server)
		for _, line := range lines {
			progress("  %s", line)
		}
	}
}

func printSpawned(p *berthv1.Placement) error {
	fields := [][2]string{
		{"session", session.ShortID(p.GetSession())}, {"address", address(p.GetHost(), p.GetPorts())}, {"dns name", p.GetDnsName()},
		{"fleet", mark(p.GetQueue() != "", p.GetFleet())}, {"region", p.GetRegion()}, {"server", p.GetServer()}, {"placement", p.GetId()},
	}
	for _, name := range words.Keys(p.GetPorts()) {
		if len(p.GetPorts()) > 1 {
			fields = append(fields, [2]string{"port", name + "=" + number(p.GetPorts()[name])})
		}
	}
	for _, key := range words.Keys(p.GetFinalizationData()) {
		fields = append(fields, [2]string{"data", key + "=" + p.GetFinalizationData()[key]})
	}
	return printLabelled(fields)
}

func abortCommand() *cobra.Command {
	return clientCommand{
		use: "abort PLACEMENT", short: "Abort a placement that is not yet final", args: takes(1, 1), complete: completeNames(placements.name),
		run: func(in invocation) error {
			response, err := in.AbortPlacement(in.ctx, &berthv1.AbortPlacementRequest{Id: in.args[0]})
			if err != nil {
				return err
			}
			return in.report(response.GetPlacement(), "placement %s: aborted", in.args[0])
		},
	}.build()
}
