package console

import (
	"cmp"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// worldRow is a world with the memory that it has given back.
type worldRow struct {
	*berthv1.World
	Saved int64
}

func savedMemory(frozen bool, awake, asleep int64) int64 {
	if !frozen {
		return 0
	}
	return max(awake-asleep, 0)
}

func describeWorld(w *berthv1.World) worldRow {
	return worldRow{w, savedMemory(w.GetFrozen(), w.GetMemoryAwake(), w.GetMemoryAsleep())}
}

func worldsPage(v *visit) (page, error) {
	filter := &berthv1.Filter{LiveOnly: true, State: v.value("state")}
	listed, err := v.api.ListWorlds(v.ctx, &berthv1.ListWorldsRequest{Filter: filter, Page: v.wantedPage(pageSize, false)})
	return page{template: "worlds", Section: "worlds", Title: "Worlds", Data: struct {
		listing[worldRow]
		States []string
	}{listing[worldRow]{rpc.Each(listed.GetWorlds(), describeWorld), listed.GetNextPageToken()}, []string{"awake", "asleep", "stopped", "failed"}}}, err
}

func worldPage(v *visit) (page, error) {
	found, err := v.api.GetWorld(v.ctx, &berthv1.GetWorldRequest{Name: v.request.PathValue("name")})
	if err != nil {
		return page{}, err
	}
	w := found.GetWorld()
	now, presenceErr := v.api.GetPresence(v.ctx, &berthv1.GetPresenceRequest{World: w.GetId()})
	stays, staysErr := v.api.ListPlayerSessions(v.ctx, &berthv1.ListPlayerSessionsRequest{World: w.GetId(), Page: latest(timelineRecords)})
	connections, connectionsErr := v.api.ListConnections(v.ctx, &berthv1.ListConnectionsRequest{World: w.GetId(), Page: latest(timelineRecords)})
	spans, _, err := store.Page[presence.Span](v.ctx, v.Store, store.Query{Project: v.caller.Project, Parent: w.GetId(), NewestFirst: true, Limit: timelineRecords})
	shown := v.wantedPeriod(w.GetCreateTime().AsTime())
	return page{template: "world", Section: "worlds", Title: w.GetName(), Data: struct {
		World       worldRow
		Presence    *berthv1.Presence
		Period      period
		Timeline    timeline
		Stays       []*berthv1.PlayerSession
		Connections []*berthv1.Connection
	}{
		describeWorld(w), now.GetPresence(), shown, newTimeline(shown, w, spans, connections.GetConnections(), stays.GetPlayerSessions()),
		firstFew(stays.GetPlayerSessions()), firstFew(connections.GetConnections()),
	}}, cmp.Or(presenceErr, staysErr, connectionsErr, err)
}

func firstFew[T any](rows []T) []T { return rows[:min(len(rows), fewRows)] }
