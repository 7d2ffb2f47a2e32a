package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/rpc"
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

func tokenCommand() *cobra.Command {
	request := &berthv1.CreateTokenRequest{}
	var lifetime time.Duration
	var attributes, party []string
	create := clientCommand{
		use: "create --role ROLE", short: "Print a new token; it cannot be shown again", args: takes(0, 0),
		example: "  berth token create --role node > node.token\n  berth token create --role player --player alice --attribute skill=1500 --lifetime 15m\n" +
			"  eval \"$(berth token create --role backend --access-key)\"",
		check: func([]string) error {
			if request.Role = strings.ToLower(request.GetRole()); request.GetRole() == "" {
				return usagef("--role is required: operator, backend, viewer, player, node or monitor")
			}
			if request.GetRole() == "player" && request.GetPlayer() == "" {
				return usagef("a player token needs --player")
			}
			parsed, err := parseAttributes(attributes, append([]string{request.GetPlayer()}, party...), []string{request.GetPlayer()})
			request.Attributes = parsed[request.GetPlayer()]
			request.Party = rpc.Each(party, func(id string) *berthv1.TeamPlayer { return &berthv1.TeamPlayer{Id: id, Attributes: parsed[id]} })
			return err
		},
		run: func(in invocation) error {
			request.Lifetime = durationpb.New(lifetime)
			response, err := in.CreateToken(in.ctx, request)
			if err != nil {
				return err
			}
			if request.GetAccessKey() && !in.json {
				return cmp.Or(
					printLine("export %s=%s", envfile.AWSAccessKey, response.GetToken().GetAccessKeyId()),
					printLine("export %s=%s", envfile.AWSSecretKey, response.GetSecretAccessKey()),
				)
			}
			return in.report(response, "%s", response.GetSecret())
		},
	}.build()
	create.Flags().StringVar(&request.Role, "role", "", "the `ROLE`: operator, backend, viewer, player, node or monitor")
	create.Flags().StringVar(&request.Name, "name", "", "a `LABEL` for people")
	create.Flags().StringVar(&request.Player, "player", "", "the `PLAYER` that a player token speaks for")
	create.Flags().StringArrayVar(&attributes, "attribute", nil, attributeUsage+"the token's own player")
	create.Flags().StringArrayVar(&party, "party", nil, "another `PLAYER` whom the token's player may queue with; may be repeated")
	durationFlag(create.Flags(), &lifetime, "lifetime", 0, "how long it works (default: 1h for a player, otherwise until it is revoked)")
	create.Flags().StringVar(&request.Key, "key", "", "an idempotency `KEY`: the same key gives the same token")
	create.Flags().BoolVar(&request.AccessKey, "access-key", false, "make an access key for AWS clients instead, and print it as two lines for a shell")

	revoke := clientCommand{
		use: "revoke ID|TOKEN|ACCESS-KEY-ID", short: "Revoke a token, and the player tokens that it minted", args: takes(1, 1), complete: completeNames(tokens.name),
		run: func(in invocation) error {
			response, err := in.RevokeToken(in.ctx, &berthv1.RevokeTokenRequest{Id: in.args[0]})
			if connect.CodeOf(err) == connect.CodeNotFound {
				return fmt.Errorf(`%s; "berth get tokens" lists their ids, since names need not differ`, explain(err))
			}
			if err != nil {
				return err
			}
			return in.report(response.GetToken(), "token %s: %s", response.GetToken().GetId(), response.GetToken().GetState())
		},
	}.build()
	signingKey := clientCommand{
		use: "signing-key", short: "Print the key that the project's notifications are signed with", args: takes(0, 0),
		run: func(in invocation) error {
			response, err := in.GetSigningKey(in.ctx, &berthv1.GetSigningKeyRequest{})
			if err != nil {
				return err
			}
			return in.report(response, "%s", response.GetKey())
		},
	}.build()
	return group("token", `Create and revoke tokens and keys; "berth get tokens" lists them`, create, revoke, signingKey)
}

func projectCommand() *cobra.Command {
	create := clientCommand{
		use: "create NAME", short: "Create a project, unless it exists", args: takes(1, 1),
		run: func(in invocation) error {
			response, err := in.CreateProject(in.ctx, &berthv1.CreateProjectRequest{Name: in.args[0]})
			if err != nil {
				return err
			}
			return in.report(response.GetProject(), "project %s is ready; use it with --project %[1]s", in.args[0])
		},
	}.build()
	var addresses string
	update := clientCommand{
		use: "update NAME --addresses suppress|store", short: "Say whether players' addresses are stored", args: takes(1, 1), complete: completeNames(projects.name),
		check: func([]string) error {
			if addresses = strings.ToLower(addresses); addresses != "suppress" && addresses != "store" {
				return usagef("--addresses must be suppress or store")
			}
			return nil
		},
		run: func(in invocation) error {
			response, err := in.UpdateProject(in.ctx, &berthv1.UpdateProjectRequest{Name: in.args[0], SuppressAddresses: new(addresses == "suppress")})
			if err != nil {
				return err
			}
			return in.report(response.GetProject(), "project %s will %s players' addresses", in.args[0], addresses)
		},
	}.build()
	update.Flags().StringVar(&addresses, "addresses", "", "suppress or store")
	return group("project", "Create and change projects", create, update)
}
