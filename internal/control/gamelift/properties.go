package gamelift

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	terms "github.com/berth/berth/internal/gamelift"
)

type property struct {
	Key   string `need:"" size:"1..32"`
	Value text   `need:"" size:"..96"`
}

// text is a string that a reply has even if it is empty.
type text = *string

// readProperties takes those for options that one of the fleets declares as options, since its games get both in one list.
func readProperties(list []property, fleets ...fleet.Fleet) (properties, options map[string]string, err error) {
	for i, p := range list {
		if slices.ContainsFunc(list[:i], func(other property) bool { return other.Key == p.Key }) {
			return nil, nil, fault.Invalid.Errorf("GameProperties has the key %s twice", words.Quote(p.Key))
		}
		into := &properties
		if slices.ContainsFunc(fleets, func(f fleet.Fleet) bool { _, ok := f.Spec.Options[p.Key]; return ok }) {
			into = &options
		}
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[p.Key] = *p.Value
	}
	return properties, options, nil
}

func showProperties(properties, options map[string]string) []property {
	if len(options) > 0 {
		both := map[string]string{}
		maps.Copy(both, properties)
		maps.Copy(both, options)
		properties = both
	}
	return each(words.Keys(properties), func(key string) property { return property{key, new(properties[key])} })
}

// address is where players reach a session.
type address struct {
	IPAddress string `json:"IpAddress"`
	DNSName   string `json:"DnsName"`
	Port      int    `json:",omitzero"`
}

func showAddress(e session.Endpoint) address { return address{e.Host, e.DNSName, terms.Port(e)} }

type placedPlayer struct {
	PlayerID        string `json:"PlayerId"`
	PlayerSessionID string `json:"PlayerSessionId"`
}
