package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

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
