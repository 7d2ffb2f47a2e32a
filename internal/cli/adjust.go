package cli

import (
	"github.com/spf13/cobra"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func scaleCommand() *cobra.Command {
	var warm, limit int32
	var command *cobra.Command
	request := &berthv1.ScaleFleetRequest{}
	command = clientCommand{
		use: "scale FLEET", short: "Change a fleet's size until its manifest is applied again", args: takes(1, 1), complete: completeNames(fleets.name),
		example: "  berth scale duel --warm 10 --max 200",
		check: func([]string) error {
			if command.Flags().Changed("warm") {
				request.Warm = &warm
			}
			if command.Flags().Changed("max") {
				request.Max = &limit
			}
			if request.Warm == nil && request.Max == nil {
				return usagef("give --warm, --max or both")
			}
			return nil
		},
		run: func(in invocation) error {
			request.Name = in.args[0]
			response, err := in.ScaleFleet(in.ctx, request)
			if err != nil {
				return err
			}
			showWarnings(response.GetWarnings())
			f := response.GetFleet()
			return in.report(f, "fleet %s: %d warm in each region, at most %d in all", f.GetName(), f.GetWarm(), f.GetMax())
		},
	}.build()
	command.Flags().Int32Var(&warm, "warm", 0, "keep `N` idle servers in each region")
	command.Flags().Int32Var(&limit, "max", 0, "run at most `N` servers; sessions beyond that finish first")
	return command
}

func promoteCommand() *cobra.Command {
	return clientCommand{
		use: "promote GAME", short: "Trust a game's log template: its player sessions keep worlds awake and count as usage",
		args: takes(1, 1), complete: completeNames(games.name), example: "  berth promote valheim",
		run: func(in invocation) error {
			response, err := in.PromoteTemplate(in.ctx, &berthv1.PromoteTemplateRequest{Name: in.args[0]})
			if err != nil {
				return err
			}
			showWarnings(response.GetWarnings())
			return in.report(response.GetGame(), "game %s: its template is promoted; fleets roll that out, and worlds take it up at once", in.args[0])
		},
	}.build()
}

func showWarnings(warnings []string) {
	for _, warning := range warnings {
		progress("warning: %s", warning)
	}
}
