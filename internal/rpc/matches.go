package rpc

import (
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// Attributes converts a player's attributes. None become an absent message.
func Attributes(attributes map[string]flexmatch.Value) *structpb.Struct {
	if len(attributes) == 0 {
		return nil
	}
	plain := make(map[string]any, len(attributes))
	for name, value := range attributes {
		plain[name] = value.Plain()
	}
	converted, err := structpb.NewStruct(plain)
	if err != nil {
		panic(err) // attributes come from JSON or protobuf, and so are UTF-8
	}
	return converted
}

// ReadPlayer converts a player's id and attributes.
func ReadPlayer(id string, attributes *structpb.Struct) (p flexmatch.Player, err error) {
	p.ID = id
	for _, name := range words.Keys(attributes.GetFields()) {
		if p.Attributes == nil {
			p.Attributes = map[string]flexmatch.Value{}
		}
		field := attributes.GetFields()[name]
		plain := field.AsInterface()
		// AsInterface would make a string of a number that is not finite.
		if number, ok := field.GetKind().(*structpb.Value_NumberValue); ok {
			plain = number.NumberValue
		}
		if p.Attributes[name], err = flexmatch.ValueOf(plain); err != nil {
			return p, fault.Invalid.Errorf("player %s has a wrong attribute %s: %v", words.Quote(id), words.Quote(name), err)
		}
	}
	return p, nil
}

// Teams converts the teams of a match.
func Teams(lineup ticket.Lineup, withAttributes bool) []*berthv1.Team {
	return Each(lineup.Teams, func(name string) *berthv1.Team {
		return &berthv1.Team{Name: name, Players: Each(lineup.Team(name), func(p flexmatch.Player) *berthv1.TeamPlayer {
			if !withAttributes {
				p.Attributes = nil
			}
			return TeamPlayer(p)
		})}
	})
}

// TeamPlayer converts a player's id and attributes.
func TeamPlayer(p flexmatch.Player) *berthv1.TeamPlayer {
	return &berthv1.TeamPlayer{Id: p.ID, Attributes: Attributes(p.Attributes)}
}

// BackfillState converts a server's say in automatic backfill, if there is one.
func BackfillState(refill *ticket.Refill) *berthv1.BackfillState {
	if refill == nil {
		return nil
	}
	state := &berthv1.BackfillState{Open: refill.Open}
	if refill.Seats != nil {
		state.Seats = new(int32(*refill.Seats))
	}
	return state
}
