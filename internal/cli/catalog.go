package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	madeByApply    = `Create one with "berth apply -f FILE".`
	madeByGameLift = "They are made through the GameLift API."
)

var (
	aliases   = catalogued("alias", madeByApply, "fleet", "message")
	queues    = catalogued("queue", madeByApply, "destinations", "regions", "timeout")
	ruleSets  = catalogued("rule-set", madeByGameLift)
	locations = catalogued("location", madeByGameLift)
	computes  = catalogued("compute", madeByGameLift, "fleet", "region", "address", "dnsName")

	taggable = []string{aliases.name, builds.name, fleets.name, locations.name, matchmakers.name, queues.name, ruleSets.name}
)

// catalogued describes a kind that only CatalogService shows. Its table has a column for each of the spec's fields.
func catalogued(name, ifNone string, fields ...string) resource[*berthv1.Resource] {
	columns := rpc.Each(fields, func(field string) string { return strings.ToUpper(strings.Replace(field, "Name", " name", 1)) })
	return resource[*berthv1.Resource]{
		name: name, ifNone: ifNone,
		header: slices.Concat([]string{"NAME", "TITLE"}, columns, []string{"AGE", "TAGS"}),
		row: func(r *berthv1.Resource) []string {
			cells := rpc.Each(fields, func(field string) string { return cellOf(r.GetSpec().GetFields()[field]) })
			return slices.Concat([]string{r.GetName(), r.GetTitle()}, cells, []string{age(r.GetCreateTime()), joinPairs(r.GetTags())})
		},
		list: func(in invocation, _ selection) ([]*berthv1.Resource, string, error) {
			response, err := in.ListResources(in.ctx, &berthv1.ListResourcesRequest{Kind: name})
			return response.GetResources(), "", err
		},
		get: func(in invocation, id string) (*berthv1.Resource, error) {
			response, err := in.GetResource(in.ctx, &berthv1.GetResourceRequest{Kind: name, Name: id})
			return response.GetResource(), err
		},
		remove: func(in invocation, id string, _ removal) (string, error) {
			_, err := in.DeleteResource(in.ctx, &berthv1.DeleteResourceRequest{Kind: name, Name: id})
			return "deleted", err
		},
	}
}

// cellOf shows a string or a list of them.
func cellOf(value *structpb.Value) string {
	return value.GetStringValue() + strings.Join(rpc.Each(value.GetListValue().GetValues(), (*structpb.Value).GetStringValue), ", ")
}

func joinPairs(pairs map[string]string) string {
	return strings.Join(rpc.Each(words.Keys(pairs), func(key string) string { return key + "=" + pairs[key] }), ", ")
}

func tagCommand() *cobra.Command {
	request := &berthv1.TagResourceRequest{}
	command := clientCommand{
		use: "tag KIND NAME [KEY=VALUE]...", short: "Add, replace, remove or show a resource's tags", args: takes(2, -1),
		example:  "  berth tag fleet duel team=core stage=live\n  berth tag queue everywhere --remove stage",
		complete: completeKindThenNames(taggable),
		check: func(args []string) error {
			k, err := findKind(args[0])
			if err != nil || !slices.Contains(taggable, k.name) {
				return usagef("%s is no kind that has tags; %s", words.Quote(args[0]), words.Hint(args[0], taggable))
			}
			request.Kind, request.Name = k.name, args[1]
			request.Tags, err = parsePairs("the argument", args[2:])
			return err
		},
		run: func(in invocation) error {
			r, err := tagOrGet(in, request)
			if err != nil {
				return err
			}
			return in.report(r, "%s %s: %s", r.GetKind(), r.GetName(), cmp.Or(joinPairs(r.GetTags()), "no tags"))
		},
	}.build()
	command.Flags().StringArrayVar(&request.Remove, "remove", nil, "remove the tag with this `KEY`; may be repeated")
	return command
}

// tagOrGet only reads if there is nothing to change, which a backend may do too.
func tagOrGet(in invocation, request *berthv1.TagResourceRequest) (*berthv1.Resource, error) {
	if len(request.GetTags())+len(request.GetRemove()) == 0 {
		response, err := in.GetResource(in.ctx, &berthv1.GetResourceRequest{Kind: request.GetKind(), Name: request.GetName()})
		return response.GetResource(), err
	}
	response, err := in.TagResource(in.ctx, request)
	return response.GetResource(), err
}
