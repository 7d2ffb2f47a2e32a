package cli

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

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
