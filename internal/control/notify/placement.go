package notify

import (
	"strconv"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/gamelift"
)

type placementDetail struct {
	Type      string       `json:"type"`
	ID        string       `json:"placementId"`
	StartTime string       `json:"startTime"`
	EndTime   string       `json:"endTime"`
	Session   string       `json:"gameSessionArn,omitzero"`
	Region    string       `json:"gameSessionRegion,omitzero"`
	Address   string       `json:"ipAddress,omitzero"`
	DNSName   string       `json:"dnsName,omitzero"`
	Port      string       `json:"port,omitzero"`
	Players   []playerInfo `json:"placedPlayerSessions,omitzero"`
	Data      string       `json:"customEventData,omitzero"`
}

var placementTypes = map[session.PlacementState]string{
	session.Fulfilled: "PlacementFulfilled", session.Aborted: "PlacementCancelled",
	session.TimedOut: "PlacementTimedOut", session.Unplaceable: "PlacementFailed",
}

func (h *herald) placementEnded(from source, p session.Placement) {
	detail := placementDetail{Type: placementTypes[p.State], ID: p.KnownAs(), StartTime: stamp(p.CreatedAt), EndTime: stamp(p.EndedAt), Data: from.Data}
	if p.State == session.Fulfilled {
		detail.Session, detail.Region = session.FullID(p.FleetID, p.Session), p.Endpoint.Region
		detail.Address, detail.DNSName, detail.Port = p.Endpoint.Host, p.Endpoint.DNSName, strconv.Itoa(gamelift.Port(p.Endpoint))
		detail.Players = []playerInfo{}
		for _, guest := range p.Party {
			detail.Players = append(detail.Players, playerInfo{ID: guest.Player, Seat: p.Seats[guest.Player]})
		}
		// A match's players get their seats later in the same commit.
		m, _ := h.tx.Matches.Get(p.Match)
		for _, member := range m.Members {
			if member.Seat != "" {
				detail.Players = append(detail.Players, playerInfo{ID: member.ID, Seat: member.Seat})
			}
		}
	}
	h.put(from, "GameLift Queue Placement Event", detail, nil)
}
