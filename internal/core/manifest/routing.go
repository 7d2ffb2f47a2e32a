package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/routing"
)

func (p *parser) parseAlias(d *decoder, node *yaml.Node) {
	var document aliasDocument
	if d.decodeInto(node, &document); len(d.problems) > 0 {
		return
	}
	p.checkHeading(d, "alias", document.heading)
	d.problems = append(d.problems, document.Validate()...)
	p.set.Aliases = append(p.set.Aliases, Document[routing.AliasSpec]{Name: document.Name, Spec: document.AliasSpec, Source: d.source})
}

func (p *parser) parseQueue(d *decoder, node *yaml.Node) {
	var document queueDocument
	if d.decodeInto(node, &document); len(d.problems) > 0 {
		return
	}
	lowerRegions(document.Regions)
	lowerRegions(document.RegionOrder)
	p.checkHeading(d, "queue", document.heading)
	if len(document.Destinations) == 0 {
		d.problems.Addf("destinations", "is required: a list of fleets and aliases")
	}
	for i := range document.LatencyLimits {
		if field := fmt.Sprintf("latencyLimits[%d].max", i); d.source.lines[field] == 0 {
			d.problems.Addf(field, "is required: the most milliseconds that a player may have")
		}
	}
	d.problems = append(d.problems, document.Validate()...)
	p.set.Queues = append(p.set.Queues, Document[routing.QueueSpec]{Name: document.Name, Spec: document.QueueSpec, Source: d.source})
}
