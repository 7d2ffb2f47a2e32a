package api

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/search"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// maxUnusedSeats keeps one player from holding a seat in every session that the browser lists.
const maxUnusedSeats = 4

func (s sessionService) SearchSessions(ctx context.Context, request *berthv1.SearchSessionsRequest) (*berthv1.SearchSessionsResponse, error) {
	if request.GetPage().GetNewestFirst() {
		return nil, fault.Invalid.Errorf(`a search has its own order; for the newest first, sort by "creationTimeMillis DESC"`)
	}
	query, err := search.Compile(request.GetFilter(), request.GetSort())
	if err != nil {
		return nil, err
	}
	var response *berthv1.SearchSessionsResponse
	s.Engine.View(func(current *state.State) { response, err = browse(current, auth.Caller(ctx), query, request) })
	return response, err
}

func browse(s *state.State, caller access.Caller, query *search.Query, request *berthv1.SearchSessionsRequest) (*berthv1.SearchSessionsResponse, error) {
	size, err := pageSize(request.GetPage())
	if err != nil {
		return nil, err
	}
	f, err := hosting.Resolve(s, caller.Project, request.GetFleet())
	if err != nil {
		return nil, err
	}
	if caller.Role == access.Player && f.Spec.Browser == fleet.BrowseOff {
		return nil, fault.Forbidden.Errorf("fleet %s does not show its sessions to players", f.Name)
	}
	region := fleet.RegionName(request.GetRegion())
	found, next, err := query.Page(s, f.ID, region, request.GetPage().GetToken(), size)
	// Sessions outlive their region's removal from the fleet, so it is unknown only if it has none.
	if err == nil && len(found) == 0 && region != "" {
		if known := hosting.KnownRegions(s, f); !slices.Contains(known, region) {
			err = fault.UnknownRegion.Errorf("fleet %s has no region %s; %s", f.Name, words.Quote(request.GetRegion()), words.Hint(region, known))
		}
	}
	response, seats := &berthv1.SearchSessionsResponse{NextPageToken: next}, seatsOf(s, caller)
	for _, v := range found {
		if _, seated := seats[v.ID]; !caller.Sees(v.Meta()) && !seated {
			v = listed(v)
		} else if !caller.Sees(v.Meta()) {
			v.Settings.Data = ""
		}
		response.Sessions = append(response.Sessions, sessionMessage(v, s.TakenSeats.Count(v.ID)))
	}
	return response, err
}

// listed is what any player may know of an active session. It has all that a search expression can ask about.
func listed(v session.Session) session.Session {
	shown := session.Session{
		State: v.State, FleetID: v.FleetID, Fleet: v.Fleet, Closed: v.Closed, Endpoint: session.Endpoint{Region: v.Endpoint.Region},
		Settings: session.Settings{Name: v.Settings.Name, Seats: v.Settings.Seats, Properties: v.Settings.Properties},
	}
	shown.ID, shown.CreatedAt = v.ID, v.CreatedAt
	return shown
}

// seatsOf returns the states of the seats that the calling player holds, by session.
func seatsOf(s *state.State, caller access.Caller) map[string]session.SeatState {
	seats := map[string]session.SeatState{}
	for seat := range s.SeatsByPlayer.Scan(state.Pair{caller.Project, caller.Player}) {
		seats[seat.Session] = seat.State
	}
	return seats
}

// reservable finds a session in which the caller may reserve: one that it sees, or one that its fleet's browser lets players join.
func (s sessionService) reservable(ctx context.Context, current *state.State, id string) (session.Session, error) {
	caller := auth.Caller(ctx)
	v, err := engine.Find(ctx, s.Store, current.Sessions, id)
	if f, _ := current.Fleets.Get(v.FleetID); err != nil || caller.Sees(v.Meta()) || f.Project != caller.Project || f.Spec.Browser != fleet.BrowseJoin {
		return visible(ctx, id, v, err)
	}
	// A refusal would repeat the reason, which may name a node's files and programs.
	v.Reason = ""
	seats, unused := seatsOf(current, caller), 0
	for _, at := range seats {
		if at == session.SeatReserved {
			unused++
		}
	}
	switch _, seated := seats[v.ID]; {
	case seated:
	case v.Match != "":
		err = fault.Forbidden.Errorf("a matchmaker made session %s, so its seats go to tickets", v.ID)
	case slices.ContainsFunc(v.Kicks, func(k session.Kick) bool { return k.Player == caller.Player }):
		err = fault.Forbidden.Errorf("the player was kicked from session %s", v.ID)
	case unused >= maxUnusedSeats:
		err = fault.QuotaExceeded.Errorf("the player has %d reserved seats; use one, or wait until one times out", unused)
	}
	return v, err
}
