package gamelift

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

// A fleet that CreateFleet makes behaves as GameLift's do, where a manifest's defaults differ.
const (
	createdMax        = 100_000
	createdAckTimeout = 300
)

type anywhereConfiguration struct {
	Cost string `need:"" match:"\\d{1,5}(?:\\.\\d{1,5})?"`
}

// fleetSettings leaves as it is what it does not give.
type fleetSettings struct {
	Name                           string `size:"1..1024"`
	Description                    string `size:"1..1024"`
	NewGameSessionProtectionPolicy string `oneof:"NoProtection|FullProtection"`
	AnywhereConfiguration          *anywhereConfiguration
	ResourceCreationLimitPolicy    any `refuse:"limit creators in your backend, or give players tokens and set playerQuota in the Fleet manifest"`
	MetricGroups                   any `refuse:"there is no CloudWatch; DescribeFleetUtilization and berth get usage have the figures"`
}

func (in fleetSettings) applyTo(f *fleet.Fleet) {
	f.Spec.Labels = retitled(f.Spec.Labels, f.Name, in.Name, in.Description)
	if in.NewGameSessionProtectionPolicy != "" {
		f.Expendable = in.NewGameSessionProtectionPolicy == noProtection
	}
	if in.AnywhereConfiguration != nil {
		f.Spec.Cost, _ = strconv.ParseFloat(in.AnywhereConfiguration.Cost, 64) // its pattern has been checked
	}
}

type fleetAttributes struct {
	fleetIDs
	fleetSettings
	buildIDs
	Status, ComputeType, FleetType, InstanceType string
	CreationTime                                 wire.Time
	StoppedActions                               []string
}

func showFleet(s *state.State, f fleet.Fleet) fleetAttributes {
	shown := fleetAttributes{
		fleetIDs: showFleetID(f.ID), Status: "ACTIVE", ComputeType: "EC2", FleetType: "ON_DEMAND", CreationTime: wire.Time(f.CreatedAt),
		fleetSettings: fleetSettings{Name: cmp.Or(f.Spec.Title, f.Name), Description: f.Spec.Description, NewGameSessionProtectionPolicy: protectionPolicy(f.Expendable)},
		buildIDs:      showBuildID(f.Game.Build), InstanceType: f.InstanceType,
		StoppedActions: stoppedActions(f, homeOf(hosting.KnownRegions(s, f))),
	}
	if f.Spec.Anywhere {
		shown.ComputeType, shown.FleetType = "ANYWHERE", ""
		shown.AnywhereConfiguration = &anywhereConfiguration{strconv.FormatFloat(f.Spec.Cost, 'f', -1, 64)}
	}
	return shown
}

// managedOnly holds what describes machines at AWS.
type managedOnly struct {
	ScriptID                        any `json:"ScriptId" refuse:"there are no Realtime servers; run a server of your own from a Game manifest"`
	ServerLaunchPath                any `refuse:"give it in RuntimeConfiguration"`
	ServerLaunchParameters          any `refuse:"give them in RuntimeConfiguration"`
	LogPaths                        any `refuse:"Berth keeps the output of the servers that it starts, and collects no files"`
	PeerVpcAwsAccountID             any `json:"PeerVpcAwsAccountId" refuse:"servers run in your own network"`
	PeerVpcID                       any `json:"PeerVpcId" refuse:"servers run in your own network"`
	InstanceRoleArn                 any `refuse:"there is no IAM; give a server its credentials with secrets in a Game manifest"`
	InstanceRoleCredentialsProvider any `refuse:"there is no IAM; give a server its credentials with secrets in a Game manifest"`
	PlayerGatewayConfiguration      any `refuse:"players connect straight to their server"`
}

type createFleetInput struct {
	fleetSettings
	managedOnly
	managedInput
	tagged
	ComputeType              string        `oneof:"EC2|ANYWHERE"`
	Locations                []locationRef `size:"1..100"`
	RuntimeConfiguration     *runtimeConfiguration
	FleetType                string `oneof:"ON_DEMAND|SPOT"`
	PlayerGatewayMode        string `oneof:"DISABLED|ENABLED|REQUIRED"`
	CertificateConfiguration *struct {
		CertificateType string `need:"" oneof:"DISABLED|GENERATED"`
	}
}

func (in createFleetInput) check() error {
	anywhere := in.ComputeType == "ANYWHERE"
	switch {
	case in.Name == "" || anywhere && len(in.Locations) == 0:
		return fault.Invalid.Errorf("Name is required, and for an Anywhere fleet Locations")
	case in.FleetType == "SPOT":
		return fault.Unsupported.Errorf("FleetType SPOT is not supported: the machines are your own")
	case cmp.Or(in.PlayerGatewayMode, "DISABLED") != "DISABLED":
		return fault.Unsupported.Errorf("PlayerGatewayMode %s is not supported: players connect straight to their server", in.PlayerGatewayMode)
	case !anywhere:
		return nil
	case in.CertificateConfiguration != nil && in.CertificateConfiguration.CertificateType != "DISABLED":
		return fault.Unsupported.Errorf("CertificateType GENERATED is not supported for an Anywhere fleet: give RegisterCompute a CertificatePath")
	}
	return in.checkAnywhere()
}

type createFleetReply struct {
	FleetAttributes fleetAttributes
	LocationStates  []locationState
}

func (c call) createFleet(tx state.Tx, in createFleetInput) (out createFleetReply, err error) {
	if err := in.check(); err != nil {
		return out, err
	}
	f := fleet.Fleet{Header: tx.Header(tx.NewID("fleet"), c.Project), Spec: fleet.DefaultSpec(), Expendable: true}
	f.Name, f.Spec.Labels, f.Spec.Anywhere = c.nativeName(tx.State, in.Name, f.ID), in.labels(), in.ComputeType == "ANYWHERE"
	f.Spec.Max, f.Spec.Seats, f.Spec.AckTimeout = createdMax, session.MaxSeats, seconds(createdAckTimeout)
	f.Spec.JoinTimeout, f.Spec.PlayerQuota = 0, 0
	in.applyTo(&f)
	if f.Spec.Regions, err = c.readLocations(tx.State, in.Locations); err == nil && !f.Spec.Anywhere {
		err = c.manage(tx.State, &f, in)
	}
	if err == nil && in.RuntimeConfiguration != nil {
		err = in.RuntimeConfiguration.applyTo(&f)
	}
	if err != nil {
		return out, err
	}
	sizeNewLocations(&f, f.Spec.Regions)
	return createFleetReply{showFleet(tx.State, f), c.showStates(tx.State, f.Spec.Regions, "ACTIVE")}, hosting.PutFleet(tx, f)
}

// changeFleet lets change write to the fleet's sizes in place.
func (c call) changeFleet(tx state.Tx, ref fleetRef, change func(*fleet.Fleet) error) (fleetIDs, error) {
	f, err := c.fleet(tx.State, ref)
	if err != nil {
		return fleetIDs{}, err
	}
	f.Spec.Scaling.Regions = maps.Clone(f.Spec.Scaling.Regions)
	if err := change(&f); err != nil {
		return fleetIDs{}, err
	}
	if len(f.Spec.Scaling.Regions) == 0 {
		f.Spec.Scaling.Regions = nil // as a manifest has it, so that applying that changes nothing
	}
	return showFleetID(f.ID), hosting.PutFleet(tx, f)
}

type updateFleetInput struct {
	fleetRef
	fleetSettings
}

func (c call) updateFleetAttributes(tx state.Tx, in updateFleetInput) (fleetIDs, error) {
	return c.changeFleet(tx, in.fleetRef, func(f *fleet.Fleet) error { in.applyTo(f); return nil })
}

// deleteFleet ends the fleet's sessions, as AWS does. Their games get their time to stop.
func (c call) deleteFleet(tx state.Tx, in fleetRef) (nothing, error) {
	f, err := c.fleet(tx.State, in)
	if err == nil {
		err = hosting.DeleteFleet(tx, c.Project, f.ID, true)
	}
	return nothing{}, err
}

type listFleetsInput struct {
	paging
	BuildID  string `json:"BuildId" size:"1..512"`
	ScriptID any    `json:"ScriptId" refuse:"no fleet has a script"`
}

type fleetIDList struct {
	FleetIDs  []string `json:"FleetIds"`
	NextToken string
}

func (c call) listFleets(s *state.State, in listFleetsInput) (out fleetIDList, err error) {
	fleets := s.Fleets.OfProject(c.Project)
	if in.BuildID != "" {
		b, err := c.build(s, in.BuildID)
		if err != nil {
			return out, err
		}
		fleets = slices.DeleteFunc(fleets, func(f fleet.Fleet) bool { return f.Game.Build != b.ID })
	}
	out.FleetIDs, out.NextToken, err = pageOf(c, in.paging, fleets, idOf, idOf)
	return out, err
}

type fleetsInput struct {
	paging
	FleetIDs []string `json:"FleetIds" size:"1..1000" each:"1..512"`
}

// pageOfFleets does as AWS does with a list of ids: it gives those that exist, without paging.
func pageOfFleets[Shown any](c call, s *state.State, in fleetsInput, show func(fleet.Fleet) Shown) ([]Shown, string, error) {
	fleets := chosen(c, s.Fleets, s.FleetsByName, terms.Fleet, in.FleetIDs)
	if len(in.FleetIDs) > 0 {
		return each(fleets, show), "", nil
	}
	return pageOf(c, in.paging, fleets, idOf, show)
}

type fleetList struct {
	FleetAttributes []fleetAttributes
	NextToken       string
}

func (c call) describeFleetAttributes(s *state.State, in fleetsInput) (out fleetList, err error) {
	out.FleetAttributes, out.NextToken, err = pageOfFleets(c, s, in, func(f fleet.Fleet) fleetAttributes { return showFleet(s, f) })
	return out, err
}
