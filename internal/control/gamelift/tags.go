package gamelift

import (
	"github.com/berth/berth/internal/core/catalog"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	terms "github.com/berth/berth/internal/gamelift"
)

var taggable = map[terms.Resource]record.Kind{
	terms.Alias: record.Alias, terms.Build: record.Build, terms.Configuration: record.Matchmaker, terms.Fleet: record.Fleet,
	terms.Location: record.Location, terms.Queue: record.Queue, terms.RuleSet: record.RuleSet,
}

type tag struct {
	Key   string `need:"" size:"1..128"`
	Value text   `need:"" size:"..256"`
}

type tagged struct {
	Tags []tag `size:"..200"`
}

func (t tagged) labels() (labels record.Labels) {
	for _, tag := range t.Tags {
		if labels.Tags == nil {
			labels.Tags = map[string]string{}
		}
		labels.Tags[tag.Key] = *tag.Value
	}
	return labels
}

type resourceRef struct {
	ResourceARN string `need:"" size:"1..1011"`
}

// resource refuses with fault.Unsupported what is listed with an ARN, but has no record to keep tags in.
func (c call) resource(s *state.State, ref resourceRef) (state.Entry, error) {
	resource, name, _ := terms.ParseARN(ref.ResourceARN)
	kind, ok := taggable[resource]
	if !ok {
		return state.Entry{}, fault.Invalid.Errorf("ResourceARN must be the ARN of a build, fleet, alias, queue, matchmaking configuration, rule set or location")
	}
	entry, err := catalog.Find(s, c.Project, kind, name)
	switch {
	case err == nil:
	case resource == terms.Location && s.NodesByRegion.Count(regionName(name)) > 0:
		err = fault.Unsupported.Errorf("location %s is a region of the nodes; only one that CreateLocation has made has tags", name)
	case resource == terms.RuleSet:
		if r, _, missing := c.ruleSet(s, name); missing == nil {
			err = ofManifest(r)
		}
	}
	return entry, err
}

func (c call) retag(tx state.Tx, ref resourceRef, set map[string]string, keys []string) (nothing, error) {
	entry, err := c.resource(tx.State, ref)
	if err == nil {
		_, err = catalog.Tag(tx, entry, set, keys)
	}
	return nothing{}, err
}

type tagInput struct {
	resourceRef
	Tags []tag `need:"" size:"..200"`
}

func (c call) tagResource(tx state.Tx, in tagInput) (nothing, error) {
	return c.retag(tx, in.resourceRef, tagged{in.Tags}.labels().Tags, nil)
}

type untagInput struct {
	resourceRef
	TagKeys []string `need:"" size:"..200" each:"1..128"`
}

func (c call) untagResource(tx state.Tx, in untagInput) (nothing, error) {
	return c.retag(tx, in.resourceRef, nil, in.TagKeys)
}

func (c call) listTags(s *state.State, in resourceRef) (tagged, error) {
	entry, err := c.resource(s, in)
	if fault.Unsupported.Is(err) {
		err = nil
	}
	tags := entry.Labels.Tags
	return tagged{each(words.Keys(tags), func(key string) tag { return tag{key, new(tags[key])} })}, err
}
