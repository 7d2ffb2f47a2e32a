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
