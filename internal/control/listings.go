package control

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/state"
)

// Listing is what anybody on the local network may know of a session or a world.
type Listing struct {
	ID, Name string
	// Host is the node's address, and Port the game's main one.
	Host                 string
	Port, Seats, Players int
	// Facts are Berth's own, as strings and bools. Properties are a session's, and must not be changed.
	Facts      map[string]any
	Properties map[string]string
}

// Listings yields the default project's public sessions and worlds, at first and whenever they may have changed, until ctx ends.
// It asks no node, so it wakes nothing.
func (c *Control) Listings(ctx context.Context) iter.Seq[[]Listing] {
	// Not every change is an event, and a busy control has too many to follow each.
	const longestPause, shortestPause = 2 * time.Second, 100 * time.Millisecond
	return func(yield func([]Listing) bool) {
		for ctx.Err() == nil {
			_, changed := c.backend.Engine.LastEvent()
			var listings []Listing
			c.backend.Engine.View(func(s *state.State) { listings = append(worldListings(s), sessionListings(s)...) })
			if !yield(listings) {
				return
			}
			time.Sleep(shortestPause)
			select {
			case <-ctx.Done():
			case <-changed:
			case <-time.After(longestPause):
			}
		}
	}
}

// worldListings leaves out a world that allows only some addresses, since a listing goes to all.
func worldListings(s *state.State) (listings []Listing) {
	for _, w := range s.Worlds.OfProject(access.DefaultProject) {
		node, placed := s.Nodes.Get(w.Node)
		if !placed || w.Ended() || len(w.Spec.Gateway.Allow) > 0 {
			continue
		}
		listings = append(listings, Listing{
			ID: w.ID, Name: w.Name, Host: node.Offer.Address, Port: w.Spec.Ports[game.MainPort(w.Spec.Ports)].Number,
			Seats: w.Spec.Seats, Players: s.PlayerSessionsByHost.Count(w.ID),
			Facts: map[string]any{"kind": "world", "world": w.Name, "game": w.Spec.Game, "state": string(w.Status.State)},
		})
	}
	return listings
}

func sessionListings(s *state.State) (listings []Listing) {
	for _, f := range s.Fleets.OfProject(access.DefaultProject) {
		if f.Spec.Browser == fleet.BrowseOff {
			continue
		}
		for v := range s.ActiveSessions.Scan(f.ID) {
			id, _, _ := strings.Cut(v.ID, "/") // what a requester has added may be too long for a listing
			listings = append(listings, Listing{
				ID: id, Name: cmp.Or(v.Settings.Name, f.Name), Host: v.Endpoint.Host, Port: v.Endpoint.Ports[game.MainPort(v.Endpoint.Ports)],
				Seats: v.Settings.Seats, Players: s.TakenSeats.Count(v.ID), Properties: v.Settings.Properties,
				Facts: map[string]any{"kind": "session", "fleet": f.Name, "game": f.Spec.Game, "state": string(v.State), "closed": v.Closed},
			})
		}
	}
	return listings
}
