package gamelift

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/catalog"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

// customPrefix starts the locations that a project declares. Every other one is a region of Berth's nodes.
const customPrefix = "custom-"

const maxLocationLimit = 200

type location struct{ LocationName, LocationArn string }

func showLocation(name string) location { return location{name, terms.Location.ARN(name)} }

type createLocationInput struct {
	LocationName string `need:"" size:"..63" match:"custom-[A-Za-z0-9-]+"`
	tagged
}

func (c call) createLocation(tx state.Tx, in createLocationInput) (struct{ Location location }, error) {
	l, err := catalog.CreateLocation(tx, c.Project, in.LocationName, in.labels())
	return struct{ Location location }{showLocation(l.Name)}, err
}

type deleteLocationInput struct {
	LocationName string `need:"" size:"1..128"`
}

func (c call) deleteLocation(tx state.Tx, in deleteLocationInput) (nothing, error) {
	l, err := state.Named(tx.LocationsByName, c.Project, regionName(in.LocationName))
	return remove(tx, l, err)
}

type listLocationsInput struct {
	paging
	Filters []string `size:"1..2" oneof:"AWS|CUSTOM"`
}

type locationList struct {
	Locations []location
	NextToken string
}

func (c call) listLocations(s *state.State, in listLocationsInput) (out locationList, err error) {
	if err := in.checkLimit(maxLocationLimit); err != nil {
		return out, err
	}
	names := each(s.Locations.OfProject(c.Project), func(l fleet.Location) string { return l.Name })
	names = slices.DeleteFunc(append(names, c.locationNames(s, hosting.KnownRegions(s, fleet.Fleet{}))...), func(name string) bool {
		kind := "AWS"
		if strings.HasPrefix(name, customPrefix) {
			kind = "CUSTOM"
		}
		return in.Filters != nil && !slices.Contains(in.Filters, kind)
	})
	out.Locations, out.NextToken, err = pageOf(c, in.paging, names, fleet.RegionName, showLocation)
	return out, err
}

type locationRef struct {
	Location string `need:"" size:"1..64"`
}

type locationState struct{ Location, Status string }

type locationStates struct {
	fleetIDs
	LocationStates []locationState
}

func (c call) showStates(s *state.State, regions []string, status string) []locationState {
	return each(regions, func(region string) locationState { return locationState{c.locationName(s, region), status} })
}

// readLocations refuses a custom location that the project has not declared.
func (c call) readLocations(s *state.State, locations []locationRef) (regions []string, err error) {
	regions = each(locations, func(l locationRef) string { return regionName(l.Location) })
	for _, region := range regions {
		if !strings.HasPrefix(region, customPrefix) || s.NodesByRegion.Count(region) > 0 {
			continue
		}
		if _, err := state.Named(s.LocationsByName, c.Project, region); err != nil {
			return nil, err
		}
	}
	return regions, nil
}

type addLocationsInput struct {
	fleetRef
	Locations []locationRef `need:"" size:"1..100"`
}

func (c call) createFleetLocations(tx state.Tx, in addLocationsInput) (out locationStates, err error) {
	added, err := c.readLocations(tx.State, in.Locations)
	if err != nil {
		return out, err
	}
	out.LocationStates = c.showStates(tx.State, added, "ACTIVE")
	out.fleetIDs, err = c.changeFleet(tx, in.fleetRef, func(f *fleet.Fleet) error {
		f.Spec.Regions = slices.Clone(hosting.KnownRegions(tx.State, *f))
		for _, region := range added {
			if !slices.Contains(f.Spec.Regions, region) {
				f.Spec.Regions = append(f.Spec.Regions, region)
			}
		}
		sizeNewLocations(f, added)
		return nil
	})
	return out, err
}

type removeLocationsInput struct {
	fleetRef
	Locations []string `need:"" size:"1..100" each:"1..64"`
}

func (c call) deleteFleetLocations(tx state.Tx, in removeLocationsInput) (out locationStates, err error) {
	out.fleetIDs, err = c.changeFleet(tx, in.fleetRef, func(f *fleet.Fleet) error {
		removed, err := regionsOf(tx.State, *f, in.Locations)
		if err != nil {
			return err
		}
		out.LocationStates = c.showStates(tx.State, removed, "DELETING")
		f.Spec.Regions = slices.DeleteFunc(slices.Clone(hosting.KnownRegions(tx.State, *f)), func(region string) bool { return slices.Contains(removed, region) })
		maps.DeleteFunc(f.Spec.Scaling.Regions, func(region string, _ fleet.Size) bool { return slices.Contains(removed, region) })
		if len(f.Spec.Regions) == 0 {
			return fault.Invalid.Errorf("fleet %s would have no location left; delete the fleet instead", f.Name)
		}
		return nil
	})
	return out, err
}

// regionsOf returns the regions of a fleet that locations stand for, and without locations all of them.
func regionsOf(s *state.State, f fleet.Fleet, locations []string) (regions []string, err error) {
	if len(locations) == 0 {
		return hosting.KnownRegions(s, f), nil
	}
	for _, location := range locations {
		region, err := regionOf(s, f, location)
		if err != nil {
			return nil, err
		}
		regions = append(regions, region)
	}
	return regions, nil
}

type describeLocationsInput struct {
	fleetRef
	paging
	Locations []string `size:"1..100" each:"1..64"`
}

type locationAttributes struct {
	LocationState  locationState
	StoppedActions []string
}

type locationAttributesList struct {
	fleetIDs
	LocationAttributes []locationAttributes
	NextToken          string
}

func (c call) describeFleetLocationAttributes(s *state.State, in describeLocationsInput) (out locationAttributesList, err error) {
	f, err := c.fleet(s, in.fleetRef)
	if err != nil {
		return out, err
	}
	regions, err := regionsOf(s, f, in.Locations)
	if err != nil {
		return out, err
	}
	out.fleetIDs = showFleetID(f.ID)
	out.LocationAttributes, out.NextToken, err = pageOf(c, in.paging, regions, fleet.RegionName, func(region string) locationAttributes {
		return locationAttributes{locationState{c.locationName(s, region), "ACTIVE"}, stoppedActions(f, region)}
	})
	return out, err
}
