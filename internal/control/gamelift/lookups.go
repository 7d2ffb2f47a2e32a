package gamelift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/catalog"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	terms "github.com/berth/berth/internal/gamelift"
)

// named finds a record of the caller by its ARN, its id or its native name.
func named[T record.Record](c call, byName *state.Index[state.Pair, T], resource terms.Resource, name string) (T, error) {
	return state.Named(byName, c.Project, resource.Name(name))
}

// identified is named for the resources that AWS knows by an id, whose form it checks.
func identified[T record.Record](c call, byName *state.Index[state.Pair, T], resource terms.Resource, id string) (T, error) {
	found, err := named(c, byName, resource, id)
	if err != nil && !strings.HasPrefix(resource.Name(id), string(resource)+"-") {
		err = fault.Invalid.Errorf("%s is not the id or ARN of any %s, and %v", words.Quote(id), resource, err)
	}
	return found, err
}

type fleetRef struct {
	FleetID string `json:"FleetId" need:"" size:"1..512"`
}

func (c call) fleet(s *state.State, ref fleetRef) (fleet.Fleet, error) {
	return identified(c, s.FleetsByName, terms.Fleet, ref.FleetID)
}

// fleetIDs is how a reply names a fleet.
type fleetIDs struct {
	FleetID  string `json:"FleetId"`
	FleetArn string
}

func showFleetID(id string) fleetIDs { return fleetIDs{id, terms.Fleet.ARN(id)} }

// target is a fleet or an alias, and perhaps one location of it.
type target struct {
	FleetID  string `json:"FleetId" size:"1..512"`
	AliasID  string `json:"AliasId" size:"1..512"`
	Location string `size:"1..64"`
}

func (c call) resolve(s *state.State, t target) (f fleet.Fleet, region string, err error) {
	switch {
	case (t.FleetID == "") == (t.AliasID == ""):
		err = fault.Invalid.Errorf("give either FleetId or AliasId")
	case t.FleetID != "":
		f, err = c.fleet(s, fleetRef{t.FleetID})
	default:
		f, err = c.aliasFleet(s, aliasRef{t.AliasID})
	}
	if err == nil && t.Location != "" {
		region, err = regionOf(s, f, t.Location)
	}
	return f, region, err
}

// regionOf returns the region of a fleet that a location stands for. Without one it is the fleet's home.
func regionOf(s *state.State, f fleet.Fleet, location string) (string, error) {
	known := hosting.KnownRegions(s, f)
	region := cmp.Or(regionName(location), homeOf(known))
	if !slices.Contains(known, region) {
		return "", fault.UnknownRegion.Errorf("fleet %s has no location %s; %s", f.Name, words.Quote(region), words.Hint(region, known))
	}
	return region, nil
}

func homeOf(regions []string) string {
	if len(regions) == 0 || slices.Contains(regions, session.HomeRegion) {
		return session.HomeRegion
	}
	return regions[0]
}

func regionName(location string) string { return fleet.RegionName(terms.Location.Name(location)) }

// locationName spells a region as the project has declared it.
func (c call) locationName(s *state.State, region string) string {
	declared, _ := s.LocationsByName.First(state.Pair{c.Project, region})
	return cmp.Or(declared.Name, region)
}

// spelling returns locationName for a caller that does not hold the state.
func (c call) spelling() func(region string) string {
	known := map[string]string{}
	return func(region string) string {
		if _, ok := known[region]; !ok && strings.HasPrefix(region, customPrefix) {
			c.Engine.View(func(s *state.State) { known[region] = c.locationName(s, region) })
		}
		return cmp.Or(known[region], region)
	}
}

func (c call) locationNames(s *state.State, regions []string) []string {
	return each(regions, func(region string) string { return c.locationName(s, region) })
}

// digest identifies the content of a request.
func digest(request any) string {
	encoded, err := json.Marshal(request)
	if err != nil {
		panic(err) // a decoded request holds only strings and finite numbers
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

// nativeName returns the name of a new fleet or alias. AWS's names are free text, and need not be unique.
func (c call) nativeName(s *state.State, title, id string) string {
	_, isFleet := s.FleetsByName.First(state.Pair{c.Project, title})
	_, isAlias := s.AliasesByName.First(state.Pair{c.Project, title})
	_, isFleetID := s.Fleets.Get(title)
	_, isAliasID := s.Aliases.Get(title)
	if words.CheckName("", title) == nil && !isFleet && !isAlias && !isFleetID && !isAliasID {
		return title
	}
	stem := strings.Join(nameParts.FindAllString(title, -1), "-")
	return strings.TrimPrefix(stem[:min(len(stem), 50)]+id[strings.LastIndexByte(id, '-'):], "-")
}

var nameParts = regexp.MustCompile(`[a-zA-Z0-9]+`)

// retitled returns labels that show a resource with the given native name under title, unless that is empty.
func retitled(labels record.Labels, name, title, description string) record.Labels {
	if labels.Title = cmp.Or(title, labels.Title); labels.Title == name {
		labels.Title = ""
	}
	labels.Description = cmp.Or(description, labels.Description)
	return labels
}

// remove deletes a record that has been looked up.
func remove[T record.Record](tx state.Tx, r T, lookup error) (nothing, error) {
	if lookup != nil {
		return nothing{}, lookup
	}
	return nothing{}, catalog.Delete(tx, state.EntryOf(r))
}

func seconds(n int) game.Duration { return game.Duration(time.Duration(n) * time.Second) }

// wholeSeconds rounds up, so that a short time does not show as none.
func wholeSeconds[D ~int64](d D) int { return int((time.Duration(d) + time.Second - 1) / time.Second) }

// keyOf inverts a table of names.
func keyOf[K comparable](names map[K]string, name string) (key K, ok bool) {
	for key, other := range names {
		if other == name {
			return key, true
		}
	}
	return key, false
}
