package gameliftsdk

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk"
)

// Player is a seated player of StartMatchBackfill.
type Player struct {
	PlayerID         string `json:"PlayerId"`
	Team             string
	LatencyInMs      map[string]float64
	PlayerAttributes map[string]Attribute
}

// Attribute goes by AttrType, because the Go SDK leaves out empty values and others send all four.
type Attribute struct {
	AttrType string
	S        string
	N        float64
	SL       []string
	SDM      map[string]float64
}

func (a Attribute) value() (flexmatch.Value, bool) {
	switch a.AttrType {
	case gamelift.AttributeTypes[flexmatch.Number]:
		return flexmatch.Value{Type: flexmatch.Number, Number: a.N}, true
	case gamelift.AttributeTypes[flexmatch.String]:
		return flexmatch.Value{Type: flexmatch.String, Text: a.S}, true
	case gamelift.AttributeTypes[flexmatch.StringList]:
		return flexmatch.Value{Type: flexmatch.StringList, List: a.SL}, true
	case gamelift.AttributeTypes[flexmatch.StringNumberMap]:
		return flexmatch.Value{Type: flexmatch.StringNumberMap, Map: a.SDM}, true
	}
	return flexmatch.Value{}, false
}

func (r Request) backfillCall(action exchange.Action) exchange.Call {
	matchmaker := r.MatchmakingConfigurationArn[strings.LastIndexByte(r.MatchmakingConfigurationArn, '/')+1:]
	return exchange.Call{Action: action, Session: session.ShortID(r.GameSessionArn), Room: &exchange.Room{Ticket: r.TicketID, Matchmaker: matchmaker}}
}

// StartBackfill performs StartMatchBackfill.
func (r Request) StartBackfill(ctx context.Context, server serversdk.Server) (ticketID string, err error) {
	call := r.backfillCall(exchange.StartBackfill)
	for _, p := range r.Players {
		seated := flexmatch.Player{ID: p.PlayerID, Team: p.Team, Latencies: p.LatencyInMs, Attributes: map[string]flexmatch.Value{}}
		for _, name := range words.Keys(p.PlayerAttributes) {
			var known bool
			if seated.Attributes[name], known = p.PlayerAttributes[name].value(); !known {
				return "", fault.Invalid.Errorf("attribute %s of player %s has the unknown AttrType %s", words.Quote(name), words.Quote(p.PlayerID), words.Quote(p.PlayerAttributes[name].AttrType))
			}
		}
		call.Room.Players = append(call.Room.Players, seated)
	}
	result, err := server.Call(ctx, call)
	return result.Answer.Ticket, err
}

// StopBackfill performs StopMatchBackfill.
func (r Request) StopBackfill(ctx context.Context, server serversdk.Server) error {
	_, err := server.Call(ctx, r.backfillCall(exchange.StopBackfill))
	return err
}
