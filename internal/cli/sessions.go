package cli

import (
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func reserveCommand() *cobra.Command {
	request := &berthv1.ReserveSeatsRequest{}
	var data string
	command := clientCommand{
		use: "reserve SESSION PLAYER...", short: "Reserve seats for all of the players, or none", args: takes(2, -1), complete: completeNames(sessions.name),
		run: func(in invocation) error {
			request.Session = in.args[0]
			for _, player := range in.args[1:] {
				request.Players = append(request.Players, &berthv1.Player{Id: player, Data: data})
			}
			response, err := in.ReserveSeats(in.ctx, request)
			if err != nil {
				return err
			}
			return seats.print(in, response.GetSeats())
		},
	}.build()
	command.Flags().StringVar(&data, "data", "", "`TEXT` that the game gets with each of these seats")
	command.Flags().StringVar(&request.Key, "key", "", "an idempotency `KEY`: the same key gives the same seats")
	return command
}

func acceptCommand() *cobra.Command {
	request := &berthv1.AcceptSeatRequest{}
	command := clientCommand{
		use: "accept SEAT | TICKET [PLAYER...]", short: "Mark a seat as taken, for a game without an SDK; or accept the match that a ticket is offered",
		args: takes(1, -1), complete: completeNames(seats.name),
		run: func(in invocation) error {
			if !strings.HasPrefix(in.args[0], "psess-") && request.GetSession() == "" {
				return answerMatch(in, false)
			}
			if len(in.args) > 1 {
				return usagef("a seat is accepted on its own")
			}
			request.Id = in.args[0]
			response, err := in.AcceptSeat(in.ctx, request)
			if err != nil {
				return err
			}
			return in.report(response.GetSeat(), "seat %s: active, for %s", request.GetId(), response.GetSeat().GetPlayer())
		},
	}.build()
	command.Flags().StringVar(&request.Session, "session", "", "refuse a seat that is not in this `SESSION`")
	return command
}

func updateCommand() *cobra.Command {
	request := &berthv1.UpdateSessionRequest{}
	var name, policy string
	var seatCount int32
	var properties []string
	var command *cobra.Command
	command = clientCommand{
		use: "update SESSION", short: "Change a session's name, seats, properties or join policy", args: takes(1, 1), complete: completeNames(sessions.name),
		example: "  berth update SESSION --join-policy deny_all --property phase=final",
		check: func(args []string) (err error) {
			changed := command.Flags().Changed
			if changed("name") {
				request.Name = &name
			}
			if changed("seats") {
				request.Seats = &seatCount
			}
			if changed("join-policy") {
				request.JoinPolicy = &policy
			}
			if !changed("name") && !changed("seats") && !changed("join-policy") && !changed("property") {
				return usagef("nothing to change: give --name, --seats, --property or --join-policy")
			}
			request.Id = args[0]
			request.Properties, err = parsePairs("--property", properties)
			return err
		},
		run: func(in invocation) error {
			response, err := in.UpdateSession(in.ctx, request)
			if err != nil {
				return err
			}
			return in.report(response.GetSession(), "session %s: updated", in.args[0])
		},
	}.build()
	command.Flags().StringVar(&name, "name", "", "the new `NAME`")
	command.Flags().Int32Var(&seatCount, "seats", 0, "the new number of seats")
	command.Flags().StringVar(&policy, "join-policy", "", "the new `POLICY`: accept_all or deny_all")
	command.Flags().StringArrayVar(&properties, "property", nil, "add or replace a `KEY=VALUE`; may be repeated")
	return command
}

func kickCommand() *cobra.Command {
	request := &berthv1.KickPlayerRequest{}
	command := clientCommand{
		use: "kick SESSION PLAYER", short: "Free a player's seat, and tell the game to disconnect them", args: takes(2, 2), complete: completeNames(sessions.name),
		run: func(in invocation) error {
			request.Session, request.Player = in.args[0], in.args[1]
			response, err := in.KickPlayer(in.ctx, request)
			if err != nil {
				return err
			}
			return in.report(response.GetSeat(), "seat %s: %s", response.GetSeat().GetId(), response.GetSeat().GetReason())
		},
	}.build()
	command.Flags().StringVar(&request.Reason, "reason", "", "`TEXT` for the player to read")
	return command
}

func endCommand() *cobra.Command {
	request := &berthv1.EndSessionRequest{}
	command := clientCommand{
		use: "end SESSION", short: "End a session by stopping its server", args: takes(1, 1), complete: completeNames(sessions.name),
		run: func(in invocation) error {
			request.Id = in.args[0]
			response, err := in.EndSession(in.ctx, request)
			if err != nil {
				return err
			}
			return in.report(response.GetSession(), "session %s: %s", request.GetId(), response.GetSession().GetState())
		},
	}.build()
	command.Flags().BoolVar(&request.Force, "force", false, "kill the server at once")
	return command
}
