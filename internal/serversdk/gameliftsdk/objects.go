package gameliftsdk

import (
	"encoding/json"
	"maps"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk"
)

// Object is a message for a game. The SDKs need its keys in their exact letter case, which here is that of SDK 5.
type Object map[string]any

// JSON encodes the message.
func (o Object) JSON() string {
	encoded, err := json.Marshal(o)
	if err != nil {
		panic(err) // a message holds only strings, integers and flags
	}
	return string(encoded)
}

// GameSession holds the fields of a view's session that all versions name alike.
func GameSession(view serversdk.View) Object {
	return Object{
		"GameSessionId":   session.FullID(view.FleetID, view.Session.ID),
		"GameSessionData": view.Session.Settings.Data,
		"MatchmakerData":  gamelift.MatchmakerData(view.Session.Lineup),
		"IpAddress":       view.Endpoint.Host,
		"DnsName":         view.Endpoint.DNSName,
		"Port":            gamelift.Port(view.Endpoint),
	}
}

// Properties includes the session's options, for which the protocols have no place. Those are vetted, and so win.
func Properties(view serversdk.View) map[string]string {
	properties := map[string]string{}
	maps.Copy(properties, view.Session.Settings.Properties)
	maps.Copy(properties, view.Session.Settings.Options)
	return properties
}

func playerSession(seat session.Seat, endpoint session.Endpoint) Object {
	var ended int64
	if seat.Ended() {
		ended = seat.EndedAt.UnixMilli()
	}
	return Object{
		"PlayerSessionId": seat.ID, "PlayerId": seat.Player, "PlayerData": seat.Data, "Status": gamelift.SeatStatuses[seat.State],
		"GameSessionId": session.FullID(seat.FleetID, seat.Session), "FleetId": seat.FleetID,
		"IpAddress": endpoint.Host, "DnsName": endpoint.DNSName, "Port": gamelift.Port(endpoint),
		"CreationTime": seat.CreatedAt.UnixMilli(), "TerminationTime": ended,
	}
}
