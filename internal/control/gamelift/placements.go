package gamelift

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

var placementStatuses = map[session.PlacementState]string{
	session.Fulfilled: "FULFILLED", session.Aborted: "CANCELLED", session.TimedOut: "TIMED_OUT", session.Unplaceable: "FAILED",
}

type playerLatency struct {
	PlayerID              string  `json:"PlayerId" need:"" size:"1..1024"`
	RegionIdentifier      string  `need:"" size:"1..1024"`
	LatencyInMilliseconds float64 `size:"0.."`
}

type priorityOverride struct {
	LocationOrder             []string `need:"" size:"1..10" each:"1..64"`
	PlacementFallbackStrategy string   `oneof:"DEFAULT_AFTER_SINGLE_PASS|NONE"`
}

type placementRef struct {
	PlacementID string `json:"PlacementId" need:"" size:"1..48" match:"[a-zA-Z0-9-]+"`
}

// placementWishes is the part of a placement that its reply repeats.
type placementWishes struct {
	placementRef
	GameSessionQueueName          string          `need:"" size:"1..256"`
	MaximumPlayerSessionCount     int             `need:"" size:"1..200"`
	GameSessionName               string          `size:"1..1024"`
	GameSessionData               string          `size:"1..262144"`
	GameProperties                []property      `size:"..16"`
	PlayerLatencies               []playerLatency `size:"..12800"`
	PriorityConfigurationOverride *priorityOverride
}

type placement struct {
	placementWishes
	address
	GameSessionID                             string `json:"GameSessionId"`
	GameSessionArn, GameSessionRegion, Status string
	MatchmakerData                            string
	StartTime, EndTime                        wire.Time
	PlacedPlayerSessions                      []placedPlayer
}

type placementReply struct{ GameSessionPlacement placement }

func (c call) showPlacement(p session.Placement, err error) (placementReply, error) {
	if err != nil {
		return placementReply{}, err
	}
	route, spell := cmp.Or(p.Route, &session.Route{}), c.spelling()
	shown := placement{
		placementWishes: placementWishes{
			placementRef: placementRef{p.KnownAs()}, GameSessionQueueName: route.Queue,
			MaximumPlayerSessionCount: p.Settings.Seats, GameSessionName: p.Settings.Name, GameSessionData: p.Settings.Data,
			GameProperties:  showProperties(p.Settings.Properties, p.Settings.Options),
			PlayerLatencies: each(route.Latencies, func(l session.Latency) playerLatency { return playerLatency{l.Player, spell(l.Region), l.Millis} }),
		},
		Status: cmp.Or(placementStatuses[p.State], "PENDING"), StartTime: wire.Time(p.CreatedAt), EndTime: wire.Time(p.EndedAt),
	}
	if len(route.Preferred) > 0 {
		shown.PriorityConfigurationOverride = &priorityOverride{each(route.Preferred, spell), "DEFAULT_AFTER_SINGLE_PASS"}
		if route.OnlyPreferred {
			shown.PriorityConfigurationOverride.PlacementFallbackStrategy = "NONE"
		}
	}
	if p.State == session.Fulfilled {
		arn := session.FullID(p.FleetID, p.Session)
		shown.address, shown.GameSessionID, shown.GameSessionArn, shown.GameSessionRegion = showAddress(p.Endpoint), arn, arn, spell(p.Endpoint.Region)
		shown.PlacedPlayerSessions = each(p.Party, func(g session.Guest) placedPlayer { return placedPlayer{g.Player, p.Seats[g.Player]} })
	}
	shown.MatchmakerData, err = c.matchmakerData(p.Match)
	return placementReply{shown}, err
}

type startPlacementInput struct {
	placementWishes
	DesiredPlayerSessions []guest `size:"..200"`
}

// startPlacement keeps the work that grows with the request out of the engine's loop.
func (c call) startPlacement(in startPlacementInput) (placementReply, error) {
	slices.SortStableFunc(in.GameProperties, byPropertyKey)
	content := digest(in)
	return c.showPlacement(decide(c, func(tx state.Tx) (session.Placement, error) { return c.place(tx, in, content) }))
}

func (c call) place(tx state.Tx, in startPlacementInput, content string) (p session.Placement, err error) {
	earlier, err := c.within(tx).placementCalled(in.PlacementID)
	if err == nil && earlier.Digest != content {
		err = fault.KeyReused.Errorf("PlacementId %s was used with other parameters", in.PlacementID)
	}
	if !fault.NotFound.Is(err) {
		return earlier, err
	}
	q, err := named(c, tx.QueuesByName, terms.Queue, in.GameSessionQueueName)
	if err != nil {
		return p, err
	}
	request := hosting.Request{
		Queue: q.ID, Name: in.PlacementID, SessionName: in.PlacementID, Party: each(in.DesiredPlayerSessions, guest.read),
		Settings: session.Settings{Name: in.GameSessionName, Seats: in.MaximumPlayerSessionCount, Data: in.GameSessionData},
		Latencies: each(in.PlayerLatencies, func(l playerLatency) session.Latency {
			return session.Latency{Player: l.PlayerID, Region: l.RegionIdentifier, Millis: l.LatencyInMilliseconds}
		}),
	}
	if override := in.PriorityConfigurationOverride; override != nil {
		request.Preferred, request.OnlyPreferred = override.LocationOrder, override.PlacementFallbackStrategy == "NONE"
	}
	if request.Settings.Properties, request.Settings.Options, err = readProperties(in.GameProperties, hosting.Destinations(tx.State, q)...); err != nil {
		return p, err
	}
	return hosting.Place(tx, c.Caller, request, c.ScopedKey(in.PlacementID), content)
}

func (c call) describePlacement(in placementRef) (placementReply, error) {
	return c.showPlacement(c.stored().placement(in.PlacementID))
}

func (c call) stopPlacement(in placementRef) (placementReply, error) {
	return c.showPlacement(decide(c, func(tx state.Tx) (session.Placement, error) {
		p, err := c.within(tx).placement(in.PlacementID)
		if err != nil {
			return p, err
		}
		return hosting.Abort(tx, p)
	}))
}
