package hosting

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

const maxSitesNamed = 20

// throughQueue returns a new placement whose fleet its queue chooses.
func throughQueue(tx state.Tx, caller access.Caller, request Request) (p session.Placement, err error) {
	q, err := state.Named(tx.QueuesByName, caller.Project, request.Queue)
	switch {
	case caller.Player != "":
		return p, fault.Forbidden.Errorf("a player token spawns on a fleet, not through a queue")
	case err != nil:
		return p, err
	case request.Fleet != "" || request.MaxLatency != 0:
		return p, fault.Invalid.Errorf("a queue has its own fleets and latency limits; give neither with it")
	case tx.Unserved.Count(state.Routed) >= maxQueue:
		return p, fault.QuotaExceeded.Errorf("%d placements already wait in queues; try again later", maxQueue)
	}
	wishes, err := wishesOf(request)
	if err != nil {
		return p, err
	}
	p = session.Placement{Settings: request.Settings, Regions: request.MatchRegions, Timeout: cmp.Or(request.Timeout, q.Timeout())}
	fleets := Destinations(tx.State, q)
	if p.Settings.Seats == 0 && len(fleets) > 0 {
		p.Settings.Seats = fleets[0].Spec.Seats
	}
	able := slices.DeleteFunc(slices.Clone(fleets), func(f fleet.Fleet) bool { return checkSettings(f, "", p.Settings) != nil })
	if len(able) == 0 && len(fleets) > 0 {
		return p, checkSettings(fleets[0], "", p.Settings)
	}
	q.Spec.Timeout = game.Duration(p.Timeout)
	p.Route = &session.Route{QueueID: q.ID, Queue: q.Name, Choices: q.Rank(Sites(tx.State, able), wishes), Wishes: wishes}
	if request.Strict && len(p.Route.Choices) == 0 {
		return p, noChoice(tx.State, q, able)
	}
	return p, p.Settings.Validate(session.MaxSeats)
}

func noChoice(s *state.State, q routing.Queue, fleets []fleet.Fleet) error {
	var sites []string
	for _, choice := range q.Rank(Sites(s, fleets), session.Wishes{}) {
		f, _ := s.Fleets.Get(choice.FleetID)
		sites = append(sites, f.Name+" in "+cmp.Or(choice.Region, "no region yet"))
	}
	if len(sites) == 0 {
		return fault.UnknownRegion.Errorf("queue %s has no fleet in a region that it uses; check its destinations, its regions and the nodes there", q.Name)
	}
	return fault.UnknownRegion.Errorf("queue %s has no fleet and region for this request's region and latencies; it has %s",
		q.Name, strings.Join(sites[:min(len(sites), maxSitesNamed)], ", "))
}

func wishesOf(request Request) (wishes session.Wishes, err error) {
	wishes = session.Wishes{OnlyPreferred: request.OnlyPreferred}
	if request.Region != "" {
		request.Preferred, wishes.OnlyPreferred = []string{request.Region}, true
	}
	for _, region := range request.Preferred {
		if err := words.CheckName("the region", region); err != nil {
			return wishes, err
		}
		wishes.Preferred = append(wishes.Preferred, fleet.RegionName(region))
	}
	wishes.Latencies, err = checkedLatencies(request)
	return wishes, err
}

// serveRouted finds a placement a server in the first of its choices that has or can start one.
func (r round) serveRouted(placement session.Placement) {
	if own, waits := r.tx.Servers.Get(placement.Server); waits && isHeard(r.tx, own.Node) {
		r.pool(own.FleetID).serve(placement, []string{own.Region})
		return
	}
	open := r.openChoices(placement)
	for _, choice := range open {
		p, regions := r.pool(choice.FleetID), []string{choice.Region}
		if p.blockedBy(placement, regions) == "" && p.serve(placement, regions) {
			return
		}
	}
	why, evicting := "waiting in vain: queue "+placement.Route.Queue+" has no fleet and region that it may use", placement
	switch {
	case placement.State == session.Starting:
		return // a server on a silent node is better than none
	case len(open) > 0:
		best := r.pool(open[0].FleetID)
		why = best.blockedBy(placement, []string{open[0].Region}) + " (fleet " + best.fleet.Name + " is its first choice)"
		for _, choice := range open {
			// Once one server is making room, the later choices stop no other.
			evicting.Evicted = r.pool(choice.FleetID).makeRoom(evicting, []string{choice.Region})
		}
	case slices.ContainsFunc(placement.Route.Choices, func(c session.Choice) bool { return c.After > r.tx.Now.Sub(placement.CreatedAt) }):
		why = "waiting for its queue's latency limit to rise"
	}
	noteBlocked(r.tx, placement, why, evicting.Evicted)
}

// openChoices returns the choices that a placement's age allows, and that its match and their fleets still do.
func (r round) openChoices(placement session.Placement) (open []session.Choice) {
	for _, choice := range placement.Route.Choices {
		f := r.pool(choice.FleetID).fleet
		allowed := len(placement.Regions) == 0 || slices.Contains(placement.Regions, choice.Region)
		if allowed && f.ID != "" && choice.After <= r.tx.Now.Sub(placement.CreatedAt) && checkSettings(f, "", placement.Settings) == nil {
			open = append(open, choice)
		}
	}
	return open
}

// DeleteQueue removes a queue, and aborts the placements that wait in it.
func DeleteQueue(tx state.Tx, q routing.Queue) {
	for p := range tx.Unserved.All(state.Routed) {
		if p.Route.QueueID == q.ID {
			giveUp(tx, p, session.Aborted, "the queue was deleted")
		}
	}
	tx.Queues.Delete(q.ID)
}
