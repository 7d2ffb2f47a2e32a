package gamelift

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

type aliasRef struct {
	AliasID string `json:"AliasId" need:"" size:"1..512"`
}

func (c call) alias(s *state.State, ref aliasRef) (routing.Alias, error) {
	return identified(c, s.AliasesByName, terms.Alias, ref.AliasID)
}

func (c call) aliasFleet(s *state.State, ref aliasRef) (fleet.Fleet, error) {
	a, err := c.alias(s, ref)
	if err != nil {
		return fleet.Fleet{}, err
	}
	return hosting.ResolveAlias(s, a)
}

type routingStrategy struct {
	Type    string `need:"" oneof:"SIMPLE|TERMINAL"`
	FleetID string `json:"FleetId" size:"1..512"`
	Message string `size:"..1024"`
}

type alias struct {
	aliasRef
	AliasArn, Name, Description   string
	RoutingStrategy               routingStrategy
	CreationTime, LastUpdatedTime wire.Time
}

type aliasReply struct{ Alias alias }

func (c call) showAlias(s *state.State, a routing.Alias) alias {
	strategy := routingStrategy{Type: "TERMINAL", Message: a.Spec.Message}
	if a.Spec.Fleet != "" {
		f, _ := s.FleetsByName.First(state.Pair{c.Project, a.Spec.Fleet})
		strategy = routingStrategy{Type: "SIMPLE", FleetID: cmp.Or(f.ID, a.Spec.Fleet)}
	}
	return alias{
		aliasRef: aliasRef{a.ID}, AliasArn: terms.Alias.ARN(a.ID), Name: cmp.Or(a.Spec.Title, a.Name), Description: a.Spec.Description,
		RoutingStrategy: strategy, CreationTime: wire.Time(a.CreatedAt), LastUpdatedTime: wire.Time(a.UpdatedAt),
	}
}

// aliasSettings leaves as it is what it does not give.
type aliasSettings struct {
	Name            string `size:"1..1024" match:".*\\S.*"`
	Description     string `size:"1..1024"`
	RoutingStrategy *routingStrategy
}

func (c call) putAlias(tx state.Tx, a routing.Alias, in aliasSettings) (aliasReply, error) {
	a.Spec.Labels = retitled(a.Spec.Labels, a.Name, in.Name, in.Description)
	switch strategy := in.RoutingStrategy; {
	case strategy == nil:
	case strategy.Type == "TERMINAL" && strategy.FleetID == "" && strategy.Message != "":
		a.Spec.Fleet, a.Spec.Message = "", strategy.Message
	case strategy.Type == "SIMPLE" && strategy.FleetID != "" && strategy.Message == "":
		a.Spec.Fleet, a.Spec.Message = terms.Fleet.Name(strategy.FleetID), ""
	default:
		return aliasReply{}, fault.Invalid.Errorf("RoutingStrategy must be SIMPLE with a FleetId, or TERMINAL with a Message")
	}
	err := hosting.PutAlias(tx, a).Err()
	a, _ = tx.Aliases.Get(a.ID)
	return aliasReply{c.showAlias(tx.State, a)}, err
}

type createAliasInput struct {
	aliasSettings
	tagged
}

func (c call) createAlias(tx state.Tx, in createAliasInput) (aliasReply, error) {
	if in.Name == "" || in.RoutingStrategy == nil {
		return aliasReply{}, fault.Invalid.Errorf("Name and RoutingStrategy are required")
	}
	a := routing.Alias{Header: tx.Header(tx.NewID("alias"), c.Project), Spec: routing.AliasSpec{Labels: in.labels()}}
	a.Name = c.nativeName(tx.State, in.Name, a.ID)
	return c.putAlias(tx, a, in.aliasSettings)
}

type updateAliasInput struct {
	aliasRef
	aliasSettings
}

func (c call) updateAlias(tx state.Tx, in updateAliasInput) (aliasReply, error) {
	a, err := c.alias(tx.State, in.aliasRef)
	if err != nil {
		return aliasReply{}, err
	}
	return c.putAlias(tx, a, in.aliasSettings)
}

func (c call) describeAlias(s *state.State, in aliasRef) (aliasReply, error) {
	a, err := c.alias(s, in)
	return aliasReply{c.showAlias(s, a)}, err
}

func (c call) resolveAlias(s *state.State, in aliasRef) (fleetIDs, error) {
	f, err := c.aliasFleet(s, in)
	return showFleetID(f.ID), err
}

func (c call) deleteAlias(tx state.Tx, in aliasRef) (nothing, error) {
	a, err := c.alias(tx.State, in)
	return remove(tx, a, err)
}

type listAliasesInput struct {
	paging
	Name                string `size:"1..1024"`
	RoutingStrategyType string `oneof:"SIMPLE|TERMINAL"`
}

type aliasList struct {
	Aliases   []alias
	NextToken string
}

func (c call) listAliases(s *state.State, in listAliasesInput) (out aliasList, err error) {
	all := each(s.Aliases.OfProject(c.Project), func(a routing.Alias) alias { return c.showAlias(s, a) })
	all = slices.DeleteFunc(all, func(a alias) bool {
		return cmp.Or(in.Name, a.Name) != a.Name || cmp.Or(in.RoutingStrategyType, a.RoutingStrategy.Type) != a.RoutingStrategy.Type
	})
	out.Aliases, out.NextToken, err = pageOf(c, in.paging, all, func(a alias) string { return a.AliasID }, func(a alias) alias { return a })
	return out, err
}
