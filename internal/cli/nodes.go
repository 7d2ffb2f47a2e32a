package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func drainCommand() *cobra.Command {
	request := &berthv1.DrainNodeRequest{}
	var deadline time.Duration
	var cancel, wait bool
	var command *cobra.Command
	command = clientCommand{
		use: "drain NODE", short: "Take a node out of use", args: takes(1, 1), waits: true, complete: completeNames(nodes.name),
		example: "  berth drain eu-1 --wait\n  berth drain eu-1 --deadline 2m --reason \"spot interruption\"\n  berth drain eu-1 --cancel",
		run: func(in invocation) error {
			if request.Name = in.args[0]; cancel {
				response, err := in.UndrainNode(in.ctx, &berthv1.UndrainNodeRequest{Name: request.GetName()})
				if err != nil {
					return err
				}
				return in.report(response.GetNode(), "node %s: %s", request.GetName(), response.GetNode().GetState())
			}
			if command.Flags().Changed("deadline") {
				request.Deadline = durationpb.New(deadline)
			}
			response, err := in.DrainNode(in.ctx, request)
			node := response.GetNode()
			if err == nil && wait {
				node, err = awaitDrained(in, node)
			}
			if err != nil {
				return err
			}
			return in.report(node, "node %s: %s, with %d servers left%s", node.GetName(), node.GetState(), node.GetServerCount(),
				mark(node.GetWorldCount() > 0, fmt.Sprintf(" and %d worlds, which a drain neither stops nor moves", node.GetWorldCount())))
		},
	}.build()
	durationFlag(command.Flags(), &deadline, "deadline", 0, "tell running sessions now that they are stopped after this long (default: let them finish)")
	command.Flags().StringVar(&request.Reason, "reason", "", "`TEXT` that the servers are told")
	command.Flags().BoolVar(&wait, "wait", false, "return only when the node has no server left")
	command.Flags().BoolVar(&cancel, "cancel", false, "put the node back into use")
	for _, flag := range []string{"deadline", "reason", "wait"} {
		command.MarkFlagsMutuallyExclusive("cancel", flag)
	}
	return command
}

func awaitDrained(in invocation, node *berthv1.Node) (_ *berthv1.Node, err error) {
	for shown := int32(0); err == nil && node.GetServerCount() > 0; node, err = nodes.get(in, node.GetName()) {
		if node.GetState() != "draining" {
			return nil, fmt.Errorf("node %s is %s, with %d servers left", node.GetName(), node.GetState(), node.GetServerCount())
		}
		if node.GetServerCount() != shown {
			shown = node.GetServerCount()
			progress("waiting for %d servers", shown)
		}
		time.Sleep(200 * time.Millisecond)
	}
	return node, err
}

func restartCommand() *cobra.Command {
	return group("restart", "Restart a node's gateway", clientCommand{
		use: "gateway NODE", short: "Replace a node's gateway process without dropping a player", args: takes(1, 1), complete: completeNames(nodes.name),
		run: func(in invocation) error {
			response, err := in.RestartGateway(in.ctx, &berthv1.RestartGatewayRequest{Name: in.args[0]})
			if err != nil {
				return err
			}
			return in.report(response, "node %s: its gateway was restarted", in.args[0])
		},
	}.build())
}
