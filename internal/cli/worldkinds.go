package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var worlds = resource[*berthv1.World]{
	name: "world", filters: []string{"state"}, ifNone: madeByApply,
	header: []string{"NAME", "STATE", "GAME", "NODE", "ADDRESS", "PLAYERS", "CONNECTIONS", "FREED", "SINCE", "REASON"},
	row: func(w *berthv1.World) []string {
		freed, reason := "", w.GetReason()
		if w.GetMemoryAwake() > 0 {
			freed = byteSize(max(0, w.GetMemoryAwake()-w.GetMemoryAsleep()))
		}
		if w.GetNode() != "" && !w.GetNodeConnected() {
			reason = strings.TrimPrefix(reason+"; its node is not connected", "; ")
		}
		return []string{
			w.GetName(), w.GetState(), w.GetGame(), w.GetNode(), address(w.GetHost(), w.GetPorts()),
			number(w.GetPlayerCount()), number(w.GetConnectionCount()), freed, age(w.GetStateTime()), reason,
		}
	},
	list: func(in invocation, s selection) ([]*berthv1.World, string, error) {
		response, err := in.ListWorlds(in.ctx, &berthv1.ListWorldsRequest{Filter: s.filter, Page: s.page})
		return response.GetWorlds(), response.GetNextPageToken(), err
	},
	get: getWorld, remove: deleteWorld,
}

func getWorld(in invocation, name string) (*berthv1.World, error) {
	response, err := in.GetWorld(in.ctx, &berthv1.GetWorldRequest{Name: name})
	return response.GetWorld(), err
}

// worldUnless takes a name for a world's, unless it is the id of one of the listed records.
func worldUnless(prefix string) func(string) string {
	return func(name string) string {
		if isID(name, prefix) {
			return ""
		}
		return "world"
	}
}

// isID tells an id from a name that happens to start like one.
func isID(text, prefix string) bool {
	const shortestID = 20
	return strings.HasPrefix(text, prefix+"-") && len(text) >= len(prefix)+shortestID
}

var backups = resource[*berthv1.Backup]{
	name: "backup", filters: []string{"world", "state"}, filterFor: worldUnless("bak"), hidesEnded: true, ifNone: `Make one with "berth world backup NAME".`,
	header: []string{"ID", "STATE", "WORLD", "ORIGIN", "SIZE", "AGE", "REASON"},
	row: func(b *berthv1.Backup) []string {
		return []string{b.GetId(), b.GetState(), b.GetWorld(), b.GetOrigin(), byteSize(b.GetSize()), age(b.GetCreateTime()), b.GetReason()}
	},
	list: func(in invocation, s selection) ([]*berthv1.Backup, string, error) {
		response, err := in.ListBackups(in.ctx, &berthv1.ListBackupsRequest{World: s.by["world"], Filter: s.filter, Page: s.page})
		return response.GetBackups(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Backup, error) {
		response, err := in.GetBackup(in.ctx, &berthv1.GetBackupRequest{Id: id})
		return response.GetBackup(), err
	},
	remove: func(in invocation, id string, _ removal) (string, error) {
		response, err := in.DeleteBackup(in.ctx, &berthv1.DeleteBackupRequest{Id: id})
		return response.GetBackup().GetState(), err
	},
}

var connections = resource[*berthv1.Connection]{
	name: "connection", filters: []string{"world", "state"}, filterFor: worldUnless("conn"),
	header: []string{"ID", "STATE", "WORLD", "PORT", "CLIENT", "KIND", "WAITED", "AGE", "REASON"},
	row: func(c *berthv1.Connection) []string {
		waited := mark(c.GetServerWasAsleep() && !c.GetQuery(), c.GetWaitDuration().AsDuration().Round(100*time.Microsecond).String())
		return []string{
			c.GetId(), c.GetState(), c.GetWorld(), c.GetPort() + "/" + c.GetProtocol(), c.GetClientAddress(),
			cmp.Or(mark(c.GetQuery(), "query"), "player"), waited, age(c.GetStartTime()), c.GetReason(),
		}
	},
	list: func(in invocation, s selection) ([]*berthv1.Connection, string, error) {
		response, err := in.ListConnections(in.ctx, &berthv1.ListConnectionsRequest{World: s.by["world"], Filter: s.filter, Page: s.page})
		return response.GetConnections(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Connection, error) {
		response, err := in.GetConnection(in.ctx, &berthv1.GetConnectionRequest{Id: id})
		return response.GetConnection(), err
	},
}

var playerSessions = resource[*berthv1.PlayerSession]{
	name: "player-session", filters: []string{"world", "server", "fleet", "player", "state"},
	filterFor: func(name string) string { return cmp.Or(mark(isID(name, "srv"), "server"), worldUnless("play")(name)) },
	header:    []string{"ID", "STATE", "PLAYER", "WORLD", "FLEET", "JOINED", "DURATION", "NOTE", "REASON"},
	row: func(p *berthv1.PlayerSession) []string {
		return []string{
			p.GetId(), p.GetState(), cmp.Or(p.GetPlayer().GetName(), p.GetKey()), p.GetWorld(), p.GetFleet(), clock(p.GetStartTime()),
			p.GetDuration().AsDuration().Round(time.Second).String(), cmp.Or(mark(p.GetProvisional(), "provisional"), mark(p.GetUnconfirmed(), "unconfirmed")), p.GetReason(),
		}
	},
	list: func(in invocation, s selection) ([]*berthv1.PlayerSession, string, error) {
		response, err := in.ListPlayerSessions(in.ctx, &berthv1.ListPlayerSessionsRequest{
			World: s.by["world"], Server: s.by["server"], Fleet: s.by["fleet"], Key: s.by["player"], Filter: s.filter, Page: s.page,
		})
		return response.GetPlayerSessions(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.PlayerSession, error) {
		response, err := in.GetPlayerSession(in.ctx, &berthv1.GetPlayerSessionRequest{Id: id})
		return response.GetPlayerSession(), err
	},
}

var presence = resource[*berthv1.Presence]{
	name: "presence", filters: []string{"fleet"}, ifNone: "Only worlds, and servers whose game has a log template, have one.",
	header: []string{"NAME", "FLEET", "PLAYERS", "CONNECTIONS", "WAITING", "LAST ACTIVITY", "NOTE", "WHO"},
	row: func(p *berthv1.Presence) []string {
		names := rpc.Each(p.GetPlayers(), func(player *berthv1.LoggedPlayer) string { return cmp.Or(player.GetName(), player.GetId()) })
		return []string{
			cmp.Or(p.GetWorld(), p.GetServer()), p.GetFleet(), number(p.GetPlayerCount()), number(p.GetConnectionCount()), number(p.GetWaitingCount()),
			age(p.GetLastActivityTime()) + " ago", mark(p.GetProvisional(), "provisional"), strings.Join(names, ", "),
		}
	},
	list: func(in invocation, s selection) ([]*berthv1.Presence, string, error) {
		response, err := in.ListPresence(in.ctx, &berthv1.ListPresenceRequest{Fleet: s.by["fleet"], Page: s.page})
		return response.GetPresence(), response.GetNextPageToken(), err
	},
	get: func(in invocation, name string) (*berthv1.Presence, error) {
		request := &berthv1.GetPresenceRequest{World: name}
		if isID(name, "srv") {
			request = &berthv1.GetPresenceRequest{Server: name}
		}
		response, err := in.GetPresence(in.ctx, request)
		return response.GetPresence(), err
	},
}
