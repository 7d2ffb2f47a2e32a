package console

import (
	"cmp"
	"slices"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func (v *visit) fleets() ([]*berthv1.Fleet, error) {
	listed, err := v.api.ListFleets(v.ctx, &berthv1.ListFleetsRequest{})
	return byName(listed.GetFleets()), err
}

func byName[T interface{ GetName() string }](named []T) []T {
	slices.SortFunc(named, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return named
}

func fleetsPage(v *visit) (page, error) {
	fleets, err := v.fleets()
	return page{template: "fleets", Section: "fleets", Title: "Fleets", Data: fleets}, err
}

func rolloutsPage(v *visit) (page, error) {
	fleets, err := v.fleets()
	fleets = slices.DeleteFunc(fleets, func(f *berthv1.Fleet) bool { return f.GetGame() == "" })
	return page{template: "rollouts", Section: "rollouts", Title: "Rollouts", Data: fleets}, err
}

func fleetPage(v *visit) (page, error) {
	name := v.request.PathValue("name")
	found, err := v.api.GetFleet(v.ctx, &berthv1.GetFleetRequest{Name: name})
	if err != nil {
		return page{}, err
	}
	servers, serversErr := v.api.ListServers(v.ctx, &berthv1.ListServersRequest{Fleet: name, Filter: liveOnly(), Page: latest(fewRows)})
	placements, placementsErr := v.api.ListPlacements(v.ctx, &berthv1.ListPlacementsRequest{Fleet: name, Page: latest(fewRows)})
	return page{template: "fleet", Section: "fleets", Title: found.GetFleet().GetName(), Data: struct {
		Fleet      *berthv1.Fleet
		Servers    []*berthv1.Server
		Placements []*berthv1.Placement
	}{found.GetFleet(), servers.GetServers(), placements.GetPlacements()}}, cmp.Or(serversErr, placementsErr)
}

func nodesPage(v *visit) (page, error) {
	listed, err := v.api.ListNodes(v.ctx, &berthv1.ListNodesRequest{})
	return page{template: "nodes", Section: "nodes", Title: "Nodes", Data: listed.GetNodes()}, err
}

// fleetListing is a list that can be narrowed to one of Fleets.
type fleetListing[T any] struct {
	listing[T]
	Fleets []*berthv1.Fleet
}

func serversPage(v *visit) (page, error) {
	fleets, fleetsErr := v.fleets()
	listed, err := v.api.ListServers(v.ctx, &berthv1.ListServersRequest{Fleet: v.value("fleet"), Filter: v.wantedFilter(), Page: v.wantedPage(pageSize, true)})
	data := fleetListing[*berthv1.Server]{listing[*berthv1.Server]{listed.GetServers(), listed.GetNextPageToken()}, fleets}
	return page{template: "servers", Section: "servers", Title: "Servers", Data: data}, cmp.Or(err, fleetsErr)
}

func serverPage(v *visit) (page, error) {
	found, err := v.api.GetServer(v.ctx, &berthv1.GetServerRequest{Id: v.request.PathValue("id")})
	if err != nil {
		return page{}, err
	}
	server := found.GetServer()
	stays, err := v.api.ListPlayerSessions(v.ctx, &berthv1.ListPlayerSessionsRequest{Server: server.GetId(), Page: latest(pageSize)})
	return page{template: "server", Section: "servers", Title: short(server.GetId()), Data: struct {
		Server *berthv1.Server
		Stays  []*berthv1.PlayerSession
	}{server, stays.GetPlayerSessions()}}, err
}

// gameRow is a game with the state of its log template: promoted, shadowed or none.
type gameRow struct {
	*berthv1.Game
	Template string
}

func describeGame(g *berthv1.Game) gameRow {
	switch players := g.GetSpec().GetFields()["players"].GetStructValue().GetFields(); {
	case players["promoted"].GetBoolValue():
		return gameRow{g, "promoted"}
	case players["rules"] != nil:
		return gameRow{g, "shadowed"}
	}
	return gameRow{g, "none"}
}

func gamesPage(v *visit) (page, error) {
	listed, err := v.api.ListGames(v.ctx, &berthv1.ListGamesRequest{})
	var rows []gameRow
	seen := map[string]bool{}
	for _, g := range listed.GetGames() {
		// The project's games come first, and hide the presets of their names.
		if !seen[g.GetName()] {
			rows = append(rows, describeGame(g))
		}
		seen[g.GetName()] = true
	}
	return page{template: "games", Section: "games", Title: "Games", Data: rows}, err
}
