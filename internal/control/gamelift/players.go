package gamelift

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

type attribute struct {
	S   *string `size:"1..100"`
	N   *float64
	SL  []string           `each:"1..100"`
	SDM map[string]float64 `keys:"1..100"`
}

// read lets an empty list or map stand beside a value, as some SDKs send them.
func (a attribute) read() (flexmatch.Value, bool) {
	var given []flexmatch.Value
	if a.S != nil {
		given = append(given, flexmatch.Value{Type: flexmatch.String, Text: *a.S})
	}
	if a.N != nil {
		given = append(given, flexmatch.Value{Type: flexmatch.Number, Number: *a.N})
	}
	if len(a.SL) > 0 || a.SL != nil && len(given)+len(a.SDM) == 0 {
		given = append(given, flexmatch.Value{Type: flexmatch.StringList, List: a.SL})
	}
	if len(a.SDM) > 0 || a.SDM != nil && len(given) == 0 {
		given = append(given, flexmatch.Value{Type: flexmatch.StringNumberMap, Map: a.SDM})
	}
	if len(given) != 1 {
		return flexmatch.Value{}, false
	}
	return given[0], true
}

func showAttribute(v flexmatch.Value) attribute {
	switch v.Type {
	case flexmatch.String:
		return attribute{S: &v.Text}
	case flexmatch.Number:
		return attribute{N: &v.Number}
	case flexmatch.StringList:
		return attribute{SL: append([]string{}, v.List...)}
	}
	if v.Map == nil {
		v.Map = map[string]float64{}
	}
	return attribute{SDM: v.Map}
}

type player struct {
	PlayerID         string               `json:"PlayerId" need:"" size:"1..1024"`
	Team             string               `size:"1..1024"`
	PlayerAttributes map[string]attribute `size:"..10" keys:"1..1024"`
	LatencyInMs      map[string]int       `keys:"1..1024" each:"1..2147483647"`
}

func readPlayers(list []player) ([]flexmatch.Player, error) {
	players := make([]flexmatch.Player, len(list))
	for i, given := range list {
		p := flexmatch.Player{ID: given.PlayerID, Team: given.Team, Attributes: map[string]flexmatch.Value{}, Latencies: map[string]float64{}}
		for name, a := range given.PlayerAttributes {
			var ok bool
			if p.Attributes[name], ok = a.read(); !ok {
				return nil, fault.Invalid.Errorf("attribute %s of player %s must have exactly one of S, N, SL and SDM", words.Quote(name), words.Quote(p.ID))
			}
		}
		for location, millis := range given.LatencyInMs {
			p.Latencies[location] = float64(millis)
		}
		players[i] = p
	}
	return players, nil
}

// showPlayer leaves out the attributes that the rule set has filled in.
func showPlayer(p flexmatch.Player, spell func(region string) string) player {
	shown := player{PlayerID: p.ID, Team: p.Team, PlayerAttributes: map[string]attribute{}, LatencyInMs: map[string]int{}}
	for name, value := range p.Attributes {
		if !slices.Contains(p.Defaulted, name) {
			shown.PlayerAttributes[name] = showAttribute(value)
		}
	}
	for region, millis := range p.Latencies {
		shown.LatencyInMs[spell(region)] = int(min(math.Round(millis), math.MaxInt32))
	}
	return shown
}
