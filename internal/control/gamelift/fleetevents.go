package gamelift

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
)

var failureCodes = map[fleet.StopCause]string{
	fleet.StopUnhealthy: "SERVER_PROCESS_TERMINATED_UNHEALTHY", fleet.StopNotReady: "SERVER_PROCESS_PROCESS_READY_TIMEOUT",
	fleet.StopUnacknowledged: "GAME_SESSION_ACTIVATION_TIMEOUT",
}

type fleetEvent struct {
	EventID            string `json:"EventId"`
	ResourceID         string `json:"ResourceId"`
	EventCode, Message string
	EventTime          wire.Time
}

func showFailure(server fleet.Server) fleetEvent {
	code := "SERVER_PROCESS_CRASHED"
	if server.Stop != nil {
		code = cmp.Or(failureCodes[server.Stop.Cause], code)
	} else if server.PID == 0 && server.Process == nil && (server.Exit == nil || server.Exit.Code < 0) {
		code = "SERVER_PROCESS_INVALID_PATH"
	}
	return fleetEvent{server.ID, server.FleetID, code, fmt.Sprintf("server %s in %s: %s", server.ID, server.Region, server.Reason), wire.Time(server.EndedAt)}
}

type fleetEventsInput struct {
	fleetRef
	paging
	StartTime, EndTime wire.Time
}

func (in fleetEventsInput) covers(t time.Time) bool {
	t = t.Truncate(time.Millisecond)
	return !t.Before(time.Time(in.StartTime)) && (in.EndTime.IsZero() || !t.After(time.Time(in.EndTime)))
}

type fleetEventList struct {
	Events    []fleetEvent
	NextToken string
}

// describeFleetEvents gives the fleet's failed servers, newest first, and then its own beginning. Their ids sort the same way.
func (c call) describeFleetEvents(in fleetEventsInput) (out fleetEventList, err error) {
	var f fleet.Fleet
	c.Engine.View(func(s *state.State) { f, err = c.fleet(s, in.fleetRef) })
	if err != nil {
		return out, err
	}
	query := store.Query{Parent: f.ID, State: string(fleet.Failed), NewestFirst: true}
	failed, next, err := scan(c, in.paging, query, func(server fleet.Server) bool { return in.covers(server.EndedAt) })
	out = fleetEventList{each(failed, showFailure), next}
	if err != nil || next != "" || !in.covers(f.CreatedAt) {
		return out, err
	}
	after, _ := c.after(in.paging) // scan has checked it
	for _, event := range []fleetEvent{
		{f.ID + "-2", f.ID, "FLEET_STATE_ACTIVE", "fleet " + f.Name + " is active", wire.Time(f.CreatedAt)},
		{f.ID + "-1", f.ID, "FLEET_CREATED", "fleet " + f.Name + " was created", wire.Time(f.CreatedAt)},
	} {
		switch {
		case after != "" && event.EventID >= after:
		case len(out.Events) < in.size():
			out.Events = append(out.Events, event)
		default:
			out.NextToken = c.tokenFor(out.Events[len(out.Events)-1].EventID)
		}
	}
	return out, nil
}
