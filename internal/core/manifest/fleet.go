package manifest

import (
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/words"
)

func (p *parser) parseFleet(file File, d *decoder, node *yaml.Node) {
	document := blankFleet()
	d.decodeInto(node, &document)
	if document.Warm.applyTo(&document.Spec, &d.problems); len(d.problems) > 0 {
		return
	}
	lowerRegions(document.Regions)
	document.Command = absoluteCommand(file.Dir, document.Command)
	if document.Scaling.Regions = completeSizes(d, document.Scaling); len(d.problems) > 0 {
		return
	}
	p.checkHeading(d, "fleet", document.heading)
	d.problems = append(d.problems, document.Validate()...)
	p.set.Fleets = append(p.set.Fleets, Document[fleet.Spec]{Name: document.Name, Spec: document.Spec, Source: d.source})
}

func lowerRegions(regions []string) {
	for i, region := range regions {
		regions[i] = fleet.RegionName(region)
	}
}

// completeSizes puts each size under its region's name in lower case, and fills in the number that it does not go by.
func completeSizes(d *decoder, scaling fleet.Scaling) map[string]fleet.Size {
	written := scaling.Regions
	if len(written) == 0 {
		return nil
	}
	const prefix = "scaling.regions."
	sizes, lines := map[string]fleet.Size{}, d.source.lines
	for _, name := range words.Keys(written) {
		size, field, region := written[name], prefix+name, fleet.RegionName(name)
		if _, repeated := sizes[region]; repeated {
			d.problems.Addf(field, "is listed twice; letter case does not matter")
			continue
		}
		hasMax, hasDesired := lines[field+".max"] != 0, lines[field+".desired"] != 0
		switch fixed := scaling.IdlePercent == nil || size.Paused; {
		case fixed && !hasDesired:
			d.problems.Addf(field+".desired", "is required: without scaling.idlePercent, or while paused, a region has a fixed size")
		case !fixed && !hasMax:
			d.problems.Addf(field+".max", "is required: the most that scaling.idlePercent may ask for")
		case !hasMax:
			size.Max = size.Desired
		case !hasDesired:
			size.Desired = size.Min
		}
		sizes[region] = size
		if lines[prefix+region] == 0 {
			lines[prefix+region] = lines[field]
		}
	}
	return sizes
}
