package match

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// lineUp puts a proposal in the trial lineup.
func (m *model) lineUp(anchor *ticket, found *proposal) {
	m.trial.reset(found.stage.teams, nil)
	if b := anchor.backfill; b != nil {
		m.trial.regions = b.regions
		for i := range b.seated {
			m.trial.add(&b.seated[i], b.seated[i].team)
		}
	}
	for _, c := range found.members {
		m.trial.add(&c.party, c.team)
	}
}

// regionsOf returns where a match may be hosted, by rising mean latency.
func (m *model) regionsOf(anchor *ticket, found *proposal) []string {
	var reporting []*flexmatch.Player
	note := func(t *ticket) {
		for i := range t.players {
			if len(t.players[i].Latencies) > 0 {
				reporting = append(reporting, &t.players[i])
			}
		}
	}
	if anchor.backfill != nil {
		note(anchor)
	}
	for _, c := range found.members {
		note(c.ticket)
	}
	if slices.ContainsFunc(found.stage.binding, func(r *rule) bool { return r.regional }) {
		return m.byMeanLatency(m.allowedRegions(anchor, found), reporting)
	}
	return m.byMeanLatency(m.commonRegions(anchor, reporting), reporting)
}

// allowedRegions returns those in which the rules hold, or none if they hold anywhere.
func (m *model) allowedRegions(anchor *ticket, found *proposal) (allowed []string) {
	m.lineUp(anchor, found)
	defer m.trial.reset(nil, nil)
	m.look(m.trial, finished)
	regions := m.trial.regions
	if len(regions) == 0 {
		regions = m.possibleRegions()
	}
	for _, region := range regions {
		if region != nil && m.violationIn(region, found.stage.binding) == 0 {
			allowed = appendNew(allowed, region.text)
		}
	}
	if found.region != nil {
		allowed = appendNew(allowed, found.region.text)
	}
	return allowed
}

func (m *model) commonRegions(anchor *ticket, reporting []*flexmatch.Player) (common []string) {
	if len(reporting) == 0 {
		return nil
	}
	hosts := m.hosts
	if b := anchor.backfill; b != nil && len(b.regions) > 0 {
		hosts = b.regions
	}
	m.work += costCall * len(reporting) * len(reporting[0].Latencies)
	for region := range reporting[0].Latencies {
		hosted := len(hosts) == 0 || slices.ContainsFunc(hosts, func(host *symbol) bool { return host.text == region })
		if hosted && !slices.ContainsFunc(reporting, func(p *flexmatch.Player) bool { _, ok := p.Latencies[region]; return !ok }) {
			common = append(common, region)
		}
	}
	return common
}

// byMeanLatency sorts regions by the mean of those who measured them, then by name.
func (m *model) byMeanLatency(regions []string, reporting []*flexmatch.Player) []string {
	if len(regions) < 2 {
		return regions
	}
	m.work += costCall * len(reporting) * len(regions)
	means := make(map[string]float64, len(regions))
	for _, region := range regions {
		sum, players := 0.0, 0.0
		for _, p := range reporting {
			if millis, ok := p.Latencies[region]; ok {
				sum, players = sum+millis, players+1
			}
		}
		if means[region] = everywhere.high; players > 0 {
			means[region] = sum / players
		}
	}
	slices.SortFunc(regions, func(a, b string) int { return cmp.Or(cmp.Compare(means[a], means[b]), cmp.Compare(a, b)) })
	return regions
}
