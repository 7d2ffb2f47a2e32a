package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/control/history"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// census is what a project has in one region, or in all.
type census struct {
	Name, Class                                  string
	Nodes, Players, InUse, Spare, Worlds, Asleep int
	Saved                                        int64
}

// concern is something that an operator should look at.
type concern struct{ Path, What, State, Reason string }

type overview struct {
	Total             census
	Sessions, Tickets int
	// Empty says that the project has nothing to run.
	Empty    bool
	Concerns []concern
	Regions  []*census
	Period   period
	Plots    []plot
	Charts   []chart

	byRegion map[string]*census
}

// count changes a region's census and the total alike.
func (o *overview) count(region string, change func(*census)) {
	if o.byRegion[region] == nil {
		o.byRegion[region] = &census{Name: region}
	}
	change(o.byRegion[region])
	change(&o.Total)
}

// survey goes by indexes, so that its cost does not grow with the servers.
func (o *overview) survey(s *state.State, project string) {
	o.Empty = true
	for _, f := range s.Fleets.OfProject(project) {
		o.Empty, o.Sessions = false, o.Sessions+s.ActiveSessions.Count(f.ID)
		for _, region := range hosting.KnownRegions(s, f) {
			o.count(region, func(c *census) {
				c.InUse, c.Spare = c.InUse+s.Busy(f.ID, region), c.Spare+s.Spares.Count(state.Pair{f.ID, region})
			})
		}
		if meta := f.Meta(); meta.State != "active" {
			o.Concerns = append(o.Concerns, concern{"fleets/" + f.Name, "Fleet " + f.Name, meta.State, meta.Reason})
		}
	}
	for _, w := range s.Worlds.OfProject(project) {
		o.Empty = false
		if w.Status.State == world.Failed || w.Node == "" {
			o.Concerns = append(o.Concerns, concern{"worlds/" + w.Name, "World " + w.Name, string(w.Status.State), w.Explain()})
		}
		node, _ := s.Nodes.Get(w.Node)
		o.count(node.Offer.Region, func(c *census) {
			c.Worlds, c.Saved = c.Worlds+1, c.Saved+savedMemory(w.Status.Frozen, w.Status.MemoryAwake, w.Status.MemoryAsleep)
			if w.Status.State == world.Asleep {
				c.Asleep++
			}
		})
	}
}

func overviewPage(v *visit) (page, error) {
	o := &overview{Period: v.wantedPeriod(v.History.Since), byRegion: map[string]*census{}}
	nodes, nodesErr := v.api.ListNodes(v.ctx, &berthv1.ListNodesRequest{})
	for _, node := range nodes.GetNodes() {
		o.count(node.GetRegion(), func(c *census) { c.Nodes++ })
		if node.GetState() == "unknown" {
			o.Concerns = append(o.Concerns, concern{"nodes", "Node " + node.GetName(), node.GetState(), node.GetReason()})
		}
	}
	v.Engine.View(func(s *state.State) { o.survey(s, v.caller.Project) })
	o.Concerns = firstFew(o.Concerns)
	matchmakers, err := v.api.ListMatchmakers(v.ctx, &berthv1.ListMatchmakersRequest{})
	for _, m := range matchmakers.GetMatchmakers() {
		o.Empty, o.Tickets = false, o.Tickets+int(m.GetWaitingTickets())
	}
	past := v.History.Read(v.caller.Project, o.Period.length)
	for _, region := range past {
		o.count(region.Name, func(c *census) { c.Players += region.Players })
	}
	o.choosePlots(past, v.value("region"))
	known := int(time.Since(v.History.Since) / (o.Period.length / history.Steps))
	o.Charts = []chart{
		playersChart(o.Period, o.Plots, max(history.Steps-2-known, 0)),
		placementsChart(o.Period, o.Plots),
		waitsChart(o.Period, o.Plots, "Queue waits", "ticket", func(step history.Step) history.Waits { return step.Tickets }),
		waitsChart(o.Period, o.Plots, "Wake waits", "connection", func(step history.Step) history.Waits { return step.Wakes }),
	}
	return page{template: "overview", Title: "Overview", Data: o}, cmp.Or(nodesErr, err)
}

// choosePlots lists the regions with their colours, and plots the chosen one or all. More than can be told apart are summed.
func (o *overview) choosePlots(past []history.Region, chosen string) {
	for _, name := range words.Keys(o.byRegion) {
		region := o.byRegion[name]
		if region.Class = "colour-none"; name != "" {
			region.Class = fmt.Sprint("colour-", len(o.Regions)%colourCount)
			o.Regions = append(o.Regions, region)
		}
		if i := slices.IndexFunc(past, func(r history.Region) bool { return r.Name == name }); i >= 0 && (chosen == "" || chosen == name) {
			past[i].Name = cmp.Or(name, "no region")
			o.Plots = append(o.Plots, plot{past[i], region.Class})
		}
	}
	if chosen == "" && len(o.Regions) > colourCount {
		o.Plots = []plot{{history.Region{Name: "all regions", Players: o.Total.Players, Steps: sum(o.Plots)}, "colour-none"}}
	}
}
