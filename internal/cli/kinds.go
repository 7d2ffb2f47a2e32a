package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/internal/core/session"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// kinds lists everything that get, describe and delete work on.
var kinds = []kind{
	nodes.kind(), builds.kind(), games.kind(), fleets.kind(), servers.kind(), placements.kind(),
	sessions.kind(), seats.kind(), matchmakers.kind(), tickets.kind(), matches.kind(),
	worlds.kind(), backups.kind(), connections.kind(), playerSessions.kind(), presence.kind(),
	aliases.kind(), queues.kind(), ruleSets.kind(), locations.kind(), computes.kind(),
	projects.kind(), tokens.kind(),
}

var nodes = resource[*berthv1.Node]{
	name: "node", ifNone: `Start one with "berth agent".`,
	header: []string{"NAME", "STATE", "REGION", "ADDRESS", "PORTS", "SERVERS", "WORLDS", "AGE", "REASON"},
	row: func(n *berthv1.Node) []string {
		return []string{
			n.GetName(), n.GetState(), n.GetRegion(), n.GetAddress(), fmt.Sprintf("%d-%d", n.GetFirstPort(), n.GetLastPort()),
			fmt.Sprintf("%d/%d", n.GetServerCount(), n.GetMaxServers()), mark(n.GetWorldCount() > 0, number(n.GetWorldCount())),
			age(n.GetCreateTime()), n.GetReason(),
		}
	},
	list: func(in invocation, _ selection) ([]*berthv1.Node, string, error) {
		response, err := in.ListNodes(in.ctx, &berthv1.ListNodesRequest{})
		return response.GetNodes(), "", err
	},
	get: func(in invocation, name string) (*berthv1.Node, error) {
		response, err := in.GetNode(in.ctx, &berthv1.GetNodeRequest{Name: name})
		return response.GetNode(), err
	},
	remove: func(in invocation, name string, _ removal) (string, error) {
		_, err := in.DeleteNode(in.ctx, &berthv1.DeleteNodeRequest{Name: name})
		return "deleted", err
	},
}

var games = resource[*berthv1.Game]{
	name:   "game",
	header: []string{"NAME", "SOURCE", "PROGRAM", "LOG TEMPLATE", "AGE"},
	row: func(g *berthv1.Game) []string {
		source, program := "manifest", ""
		if g.GetPreset() {
			source = "preset" + mark(g.GetUntried(), ", untried")
		}
		if command := g.GetSpec().GetFields()["command"].GetListValue().GetValues(); len(command) > 0 {
			program = command[0].GetStringValue()
		}
		players := g.GetSpec().GetFields()["players"].GetStructValue().GetFields()
		template := mark(players["rules"] != nil, cmp.Or(mark(players["promoted"].GetBoolValue(), "promoted"), "shadowed"))
		return []string{g.GetName(), source, program, template, age(g.GetCreateTime())}
	},
	list: func(in invocation, _ selection) ([]*berthv1.Game, string, error) {
		response, err := in.ListGames(in.ctx, &berthv1.ListGamesRequest{})
		return response.GetGames(), "", err
	},
	get: func(in invocation, name string) (*berthv1.Game, error) {
		response, err := in.GetGame(in.ctx, &berthv1.GetGameRequest{Name: name})
		return response.GetGame(), err
	},
	remove: func(in invocation, name string, _ removal) (string, error) {
		_, err := in.DeleteGame(in.ctx, &berthv1.DeleteGameRequest{Name: name})
		return "deleted", err
	},
}

var fleets = resource[*berthv1.Fleet]{
	name: "fleet", ifNone: madeByApply,
	header: []string{"NAME", "STATE", "GAME", "WARM", "MAX", "STARTING", "READY", "HOSTING", "WAITING", "AGE", "REASON"},
	row: func(f *berthv1.Fleet) []string {
		count := f.GetServers()
		warm := cmp.Or(mark(f.GetSpec().GetFields()["scaling"] != nil, "scaled"), number(f.GetWarm()))
		return []string{
			f.GetName(), f.GetState(), cmp.Or(f.GetGame(), "(anywhere)"), warm, number(f.GetMax()), number(count["starting"]), number(count["ready"]),
			number(count["hosting"]), number(f.GetWaitingPlacements()), age(f.GetCreateTime()), f.GetReason(),
		}
	},
	list: func(in invocation, _ selection) ([]*berthv1.Fleet, string, error) {
		response, err := in.ListFleets(in.ctx, &berthv1.ListFleetsRequest{})
		return response.GetFleets(), "", err
	},
	get: func(in invocation, name string) (*berthv1.Fleet, error) {
		response, err := in.GetFleet(in.ctx, &berthv1.GetFleetRequest{Name: name})
		return response.GetFleet(), err
	},
	remove: func(in invocation, name string, how removal) (string, error) {
		_, err := in.DeleteFleet(in.ctx, &berthv1.DeleteFleetRequest{Name: name, Force: how.force})
		return "deleted", err
	},
}

var servers = resource[*berthv1.Server]{
	name: "server", filters: []string{"fleet", "state"}, hidesEnded: true,
	header: []string{"ID", "STATE", "FLEET", "REGION", "ADDRESS", "PID", "COMPUTE", "AGE", "REASON"},
	row: func(s *berthv1.Server) []string {
		pid := ""
		if s.GetPid() != 0 {
			pid = number(s.GetPid())
		}
		return []string{
			s.GetId(), s.GetState(), s.GetFleet(), s.GetRegion(), address(s.GetHost(), s.GetPorts()), pid, s.GetCompute(),
			age(s.GetCreateTime()), s.GetReason(),
		}
	},
	list: func(in invocation, s selection) ([]*berthv1.Server, string, error) {
		response, err := in.ListServers(in.ctx, &berthv1.ListServersRequest{Fleet: s.by["fleet"], Filter: s.filter, Page: s.page})
		return response.GetServers(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Server, error) {
		response, err := in.GetServer(in.ctx, &berthv1.GetServerRequest{Id: id})
		return response.GetServer(), err
	},
	remove: func(in invocation, id string, how removal) (string, error) {
		response, err := in.StopServer(in.ctx, &berthv1.StopServerRequest{Id: id, Force: how.force})
		return response.GetServer().GetState(), err
	},
}

var placements = resource[*berthv1.Placement]{
	name: "placement", filters: []string{"fleet", "queue", "state"}, ifNone: `Make one with "berth spawn FLEET".`,
	header: []string{"ID", "STATE", "QUEUE", "FLEET", "REGION", "ADDRESS", "AGE", "REASON"},
	row: func(p *berthv1.Placement) []string {
		return []string{p.GetId(), p.GetState(), p.GetQueue(), p.GetFleet(), p.GetRegion(), address(p.GetHost(), p.GetPorts()), age(p.GetCreateTime()), p.GetReason()}
	},
	list: func(in invocation, s selection) ([]*berthv1.Placement, string, error) {
		response, err := in.ListPlacements(in.ctx, &berthv1.ListPlacementsRequest{Fleet: s.by["fleet"], Queue: s.by["queue"], Filter: s.filter, Page: s.page})
		return response.GetPlacements(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Placement, error) {
		response, err := in.GetPlacement(in.ctx, &berthv1.GetPlacementRequest{Id: id})
		return response.GetPlacement(), err
	},
	remove: func(in invocation, id string, _ removal) (string, error) {
		response, err := in.AbortPlacement(in.ctx, &berthv1.AbortPlacementRequest{Id: id})
		return response.GetPlacement().GetState(), err
	},
}

var sessions = resource[*berthv1.Session]{
	name: "session", filters: []string{"fleet", "state"}, ifNone: `Start one with "berth spawn FLEET".`,
	header: []string{"ID", "STATE", "FLEET", "NAME", "REGION", "ADDRESS", "SEATS", "AGE", "REASON"},
	row: func(s *berthv1.Session) []string {
		return []string{
			session.ShortID(s.GetId()), s.GetState(), s.GetFleet(), s.GetName(), s.GetRegion(),
			address(s.GetHost(), s.GetPorts()), occupancy(s), age(s.GetCreateTime()), s.GetReason(),
		}
	},
	list: func(in invocation, s selection) ([]*berthv1.Session, string, error) {
		response, err := in.ListSessions(in.ctx, &berthv1.ListSessionsRequest{Fleet: s.by["fleet"], Filter: s.filter, Page: s.page})
		return response.GetSessions(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Session, error) {
		response, err := in.GetSession(in.ctx, &berthv1.GetSessionRequest{Id: id})
		return response.GetSession(), err
	},
	remove: func(in invocation, id string, how removal) (string, error) {
		response, err := in.EndSession(in.ctx, &berthv1.EndSessionRequest{Id: id, Force: how.force})
		return response.GetSession().GetState(), err
	},
}

func occupancy(s *berthv1.Session) string {
	return fmt.Sprintf("%d/%d%s", s.GetTakenSeats(), s.GetSeats(), mark(s.GetJoinPolicy() == "deny_all", " closed"))
}

func isSessionID(id string) bool { return strings.HasPrefix(session.ShortID(id), session.IDPrefix+"-") }

var seats = resource[*berthv1.Seat]{
	name: "seat", filters: []string{"session", "player", "state"}, ifNone: `Reserve one with "berth reserve SESSION PLAYER".`,
	filterFor: func(name string) string { return mark(isSessionID(name), "session") },
	header:    []string{"ID", "STATE", "PLAYER", "TEAM", "SESSION", "AGE", "REASON"},
	row: func(s *berthv1.Seat) []string {
		return []string{s.GetId(), s.GetState(), s.GetPlayer(), s.GetTeam(), session.ShortID(s.GetSession()), age(s.GetCreateTime()), s.GetReason()}
	},
	list: func(in invocation, s selection) ([]*berthv1.Seat, string, error) {
		response, err := in.ListSeats(in.ctx, &berthv1.ListSeatsRequest{Session: s.by["session"], Player: s.by["player"], Filter: s.filter, Page: s.page})
		return response.GetSeats(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Seat, error) {
		response, err := in.GetSeat(in.ctx, &berthv1.GetSeatRequest{Id: id})
		return response.GetSeat(), err
	},
	remove: func(in invocation, id string, _ removal) (string, error) {
		response, err := in.RemoveSeat(in.ctx, &berthv1.RemoveSeatRequest{Id: id})
		return response.GetSeat().GetState(), err
	},
}

var projects = resource[*berthv1.Project]{
	name:   "project",
	header: []string{"NAME", "AGE"},
	row:    func(p *berthv1.Project) []string { return []string{p.GetName(), age(p.GetCreateTime())} },
	list: func(in invocation, _ selection) ([]*berthv1.Project, string, error) {
		response, err := in.ListProjects(in.ctx, &berthv1.ListProjectsRequest{})
		return response.GetProjects(), "", err
	},
	get: func(in invocation, name string) (*berthv1.Project, error) {
		response, err := in.ListProjects(in.ctx, &berthv1.ListProjectsRequest{})
		for _, project := range response.GetProjects() {
			if project.GetName() == name {
				return project, nil
			}
		}
		return nil, cmp.Or(err, fmt.Errorf("no project is called %q", name))
	},
	remove: func(in invocation, name string, _ removal) (string, error) {
		_, err := in.DeleteProject(in.ctx, &berthv1.DeleteProjectRequest{Name: name})
		return "deleted", err
	},
}

var tokens = resource[*berthv1.Token]{
	name: "token", filters: []string{"player", "state"}, hidesEnded: true,
	header: []string{"ID", "STATE", "ROLE", "NAME", "PLAYER", "ACCESS KEY", "EXPIRES", "AGE"},
	row: func(t *berthv1.Token) []string {
		return []string{t.GetId(), t.GetState(), t.GetRole(), t.GetName(), t.GetPlayer(), t.GetAccessKeyId(), clock(t.GetExpireTime()), age(t.GetCreateTime())}
	},
	list: func(in invocation, s selection) ([]*berthv1.Token, string, error) {
		response, err := in.ListTokens(in.ctx, &berthv1.ListTokensRequest{Player: s.by["player"], Filter: s.filter, Page: s.page})
		return response.GetTokens(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Token, error) {
		response, err := in.GetToken(in.ctx, &berthv1.GetTokenRequest{Id: id})
		return response.GetToken(), err
	},
	remove: func(in invocation, id string, _ removal) (string, error) {
		response, err := in.RevokeToken(in.ctx, &berthv1.RevokeTokenRequest{Id: id})
		return response.GetToken().GetState(), err
	},
}
