package gamelift

import (
	"encoding/json"

	"github.com/berth/berth/internal/core/ticket"
)

type object map[string]any

// MatchmakerData has no null list or map, at which the C# SDK would throw. It is empty for a session that no matchmaker made.
func MatchmakerData(lineup *ticket.Lineup) string {
	if lineup == nil {
		return ""
	}
	teams := []object{}
	for _, name := range lineup.Teams {
		players := []object{}
		for _, p := range lineup.Team(name) {
			attributes := object{}
			for name, value := range p.Attributes {
				attributes[name] = object{"attributeType": AttributeTypes[value.Type], "valueAttribute": value}
			}
			players = append(players, object{"playerId": p.ID, "attributes": attributes})
		}
		teams = append(teams, object{"name": name, "players": players})
	}
	data := object{
		"matchId": lineup.Match, "teams": teams, "autoBackfillMode": "MANUAL", "autoBackfillTicketId": nil,
		"matchmakingConfigurationArn": Configuration.ARN(lineup.Matchmaker),
	}
	if lineup.Refill != nil && lineup.Refill.Open {
		data["autoBackfillMode"], data["autoBackfillTicketId"] = "AUTOMATIC", ticket.AutomaticName(lineup.Match)
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		panic(err) // an admitted player holds only strings and finite numbers
	}
	return string(encoded)
}
