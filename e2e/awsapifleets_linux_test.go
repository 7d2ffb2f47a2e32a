package e2e

import (
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"

	"github.com/berth/berth/internal/envfile"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func awsAnywhereFleets(a awsRig) {
	desk, lab := new("custom-Desk"), new("custom-lab")
	for _, name := range []*string{desk, lab} {
		a.gives(&gamelift.CreateLocationInput{LocationName: name}, `{"Location": {"LocationName": %s, "LocationArn": %s}}`, name, awsARN("location", name))
	}
	awsRefused[*types.ConflictException](a, &gamelift.CreateLocationInput{LocationName: desk})
	a.pages(&gamelift.ListLocationsInput{}, "Locations", 3)
	a.Agent("rack", *lab)
	a.gives(&gamelift.ListLocationsInput{Filters: []types.LocationFilter{types.LocationFilterAws}}, `{"Locations": [{"LocationName": "eu"}]}`)
	a.gives(&gamelift.ListLocationsInput{Filters: []types.LocationFilter{types.LocationFilterCustom}}, `{"Locations": [{"LocationName": %s}, {"LocationName": %s}]}`, desk, lab)

	create := &gamelift.CreateFleetInput{
		Name: new("My fleet"), Description: new("by hand"), ComputeType: types.ComputeTypeAnywhere, AnywhereConfiguration: &types.AnywhereConfiguration{Cost: new("0.25")},
		Locations: []types.LocationConfiguration{{Location: desk}}, RuntimeConfiguration: &types.RuntimeConfiguration{GameSessionActivationTimeoutSeconds: new(int32(45))},
	}
	made := a.do(create).(*gamelift.CreateFleetOutput)
	fleet, arn := made.FleetAttributes.FleetId, made.FleetAttributes.FleetArn
	a.shows(made, `{"FleetAttributes": {"FleetArn": %s, "Name": "My fleet", "Description": "by hand", "Status": "ACTIVE", "ComputeType": "ANYWHERE", "CreationTime": "*",
		"AnywhereConfiguration": {"Cost": "0.25"}, "NewGameSessionProtectionPolicy": "NoProtection"}, "LocationStates": [{"Location": %s, "Status": "ACTIVE"}]}`, awsARN("fleet", fleet), desk)
	a.gives(&gamelift.DescribeFleetAttributesInput{FleetIds: []string{*arn}}, `{"FleetAttributes": [%s]}`, made.FleetAttributes)
	a.gives(&gamelift.DescribeRuntimeConfigurationInput{FleetId: fleet}, `{"RuntimeConfiguration": %s}`, create.RuntimeConfiguration)
	a.gives(&gamelift.UpdateFleetAttributesInput{FleetId: arn, Name: new("Ours"), NewGameSessionProtectionPolicy: types.ProtectionPolicyFullProtection}, `{"FleetId": %s}`, fleet)
	a.gives(&gamelift.DescribeFleetAttributesInput{}, `{"FleetAttributes": [{"Name": "Ours", "Description": "by hand", "NewGameSessionProtectionPolicy": "FullProtection"}]}`)
	a.shows(a.native("fleet", fleet), `{"title": "Ours", "spec": {"anywhere": true, "cost": 0.25}}`)
	create.Locations[0].Location = new("custom-none")
	a.notFound(create)

	twin, third := a.anywhereFleet("twin", *desk), a.anywhereFleet("twin", *desk)
	a.pages(&gamelift.ListFleetsInput{}, "FleetIds", 3)
	a.pages(&gamelift.DescribeFleetAttributesInput{}, "FleetAttributes", 3)
	a.pages(&gamelift.DescribeFleetCapacityInput{}, "FleetCapacity", 3)
	a.pages(&gamelift.DescribeFleetUtilizationInput{}, "FleetUtilization", 3)
	// AWS ignores the page beside a list of ids.
	a.gives(&gamelift.DescribeFleetAttributesInput{FleetIds: []string{*third, "fleet-none", *twin, *third}, Limit: new(int32(1)), NextToken: new("old")},
		`{"FleetAttributes": [{"FleetId": %s, "Name": "twin"}, {"FleetId": %s, "Name": "twin"}], "NextToken": null}`, third, twin)

	a.gives(&gamelift.CreateFleetLocationsInput{FleetId: fleet, Locations: []types.LocationConfiguration{{Location: lab}, {Location: new("eu")}}},
		`{"FleetArn": %s, "LocationStates": [{"Location": %s, "Status": "ACTIVE"}, {"Location": "eu"}]}`, arn, lab)
	a.pages(&gamelift.DescribeFleetLocationAttributesInput{FleetId: fleet}, "LocationAttributes", 3)
	awsComputes(a, fleet, desk, lab)

	a.invalid(&gamelift.DeleteLocationInput{LocationName: lab}, "is used by fleet")
	a.gives(&gamelift.DeleteFleetLocationsInput{FleetId: fleet, Locations: []string{*lab}}, `{"LocationStates": [{"Location": %s, "Status": "DELETING"}]}`, lab)
	a.gives(&gamelift.ListComputeInput{FleetId: fleet}, `{"ComputeList": [{"ComputeName": "spare"}]}`)
	a.do(&gamelift.DeleteLocationInput{LocationName: awsARN("location", lab)})
	a.notFound(&gamelift.DeleteLocationInput{LocationName: lab})
	a.invalid(&gamelift.DeleteFleetLocationsInput{FleetId: twin, Locations: []string{*desk}}, "no location left")
	a.do(&gamelift.DeleteFleetInput{FleetId: arn})
	a.gives(&gamelift.ListFleetsInput{}, `{"FleetIds": [%s, %s]}`, twin, third)
	a.notFound(&gamelift.DeleteFleetInput{FleetId: fleet})
}

// awsComputes leaves a compute called spare at desk, and one at lab.
func awsComputes(a awsRig, fleet, desk, lab *string) {
	register := func(name string, location *string) *gamelift.RegisterComputeInput {
		return &gamelift.RegisterComputeInput{FleetId: fleet, ComputeName: &name, Location: location, IpAddress: new("127.0.0.1"), DnsName: new("localhost")}
	}
	laptop := a.do(register("laptop", desk)).(*gamelift.RegisterComputeOutput).Compute
	a.shows(laptop, `{"FleetId": %s, "ComputeName": "laptop", "ComputeArn": %s, "ComputeStatus": "ACTIVE", "Location": %s, "IpAddress": "127.0.0.1", "DnsName": "localhost"}`,
		fleet, awsARN("compute", new("laptop")), desk)
	a.contains(*laptop.GameLiftServiceSdkEndpoint, strings.Replace(a.Env[envfile.AWSEndpoint], "http", "ws", 1))
	a.gives(register("laptop", desk), `{"Compute": %s}`, laptop)
	awsRefused[*types.ConflictException](a, register("laptop", lab))
	a.do(register("spare", desk))
	a.do(register("bench", lab))
	a.gives(&gamelift.DescribeComputeInput{FleetId: fleet, ComputeName: laptop.ComputeArn}, `{"Compute": %s}`, laptop)
	a.pages(&gamelift.ListComputeInput{FleetId: fleet}, "ComputeList", 3)
	a.gives(&gamelift.ListComputeInput{FleetId: fleet, Location: lab}, `{"ComputeList": [{"ComputeName": "bench"}]}`)
	a.gives(&gamelift.DescribeFleetLocationCapacityInput{FleetId: fleet, Location: desk}, `{"FleetCapacity": {"Location": %s, "InstanceCounts": {"ACTIVE": 2, "IDLE": 2}}}`, desk)
	a.invalid(&gamelift.UpdateFleetCapacityInput{FleetId: fleet, DesiredInstances: new(int32(1))}, "is an Anywhere fleet")
	awsRefused[*types.FleetCapacityExceededException](a, &gamelift.CreateGameSessionInput{FleetId: fleet, Location: desk, MaximumPlayerSessionCount: new(int32(2))})

	getToken := &gamelift.GetComputeAuthTokenInput{FleetId: fleet, ComputeName: laptop.ComputeName}
	token := a.do(getToken).(*gamelift.GetComputeAuthTokenOutput)
	a.shows(token, `{"FleetId": %s, "ComputeArn": %s, "AuthToken": "*"}`, fleet, laptop.ComputeArn)
	a.equal("the token's lifetime", time.Until(*token.ExpirationTimestamp).Round(time.Hour), 3*time.Hour)
	a.do(&gamelift.DeregisterComputeInput{FleetId: fleet, ComputeName: laptop.ComputeName})
	a.notFound(getToken)
}

func awsManagedFleets(a awsRig) {
	fleet := a.managedFleet(arena{fleet: "regions: [us]\nwarm: 1"})
	a.gives(&gamelift.DescribeFleetAttributesInput{}, `{"FleetAttributes": [{"FleetId": %s, "Name": "arena", "Status": "ACTIVE", "ComputeType": "EC2"}]}`, fleet)
	a.gives(&gamelift.ListComputeInput{FleetId: fleet}, `{"ComputeList": []}`)
	a.do(&gamelift.CreateFleetLocationsInput{FleetId: fleet, Locations: []types.LocationConfiguration{{Location: new("eu")}}})
	a.gives(&gamelift.ListComputeInput{FleetId: fleet}, `{"ComputeList": [{"Location": "eu", "ComputeStatus": "ACTIVE"}]}`)
	old := a.runs(1, 0)[0]

	runtime := a.do(&gamelift.DescribeRuntimeConfigurationInput{FleetId: fleet}).(*gamelift.DescribeRuntimeConfigurationOutput).RuntimeConfiguration
	a.shows(runtime, `{"GameSessionActivationTimeoutSeconds": 30, "ServerProcesses": [{"Parameters": "-sdk=gamelift -port={{port.game}} -light", "ConcurrentExecutions": 1}]}`)
	update := &gamelift.UpdateRuntimeConfigurationInput{FleetId: fleet, RuntimeConfiguration: runtime}
	a.gives(update, `{"RuntimeConfiguration": %s}`, runtime)
	a.equal("the server after an update that changes nothing", a.server(old.Id).State, "ready")
	*runtime.ServerProcesses[0].Parameters += ` -map "it's big"`
	a.gives(update, `{"RuntimeConfiguration": %s}`, runtime)
	a.Must("rollout", "status", "arena", "--wait")
	var process struct{ Args []string }
	crashed := a.activeSession(fleet, "new", 2)
	game := a.game(crashed)
	game.do("process", &process)
	a.shows(process.Args[3:], `["-light", "-map", "it's big"]`)

	game.send("exit 3")
	server := awaitState(a.rig, a.server, a.session(*crashed).Server, "failed")
	events := &gamelift.DescribeFleetEventsInput{FleetId: fleet}
	a.gives(events, `{"Events": [{"EventId": %s, "ResourceId": %s, "EventCode": "SERVER_PROCESS_CRASHED"}, {"EventCode": "FLEET_STATE_ACTIVE"}, {"EventCode": "FLEET_CREATED"}]}`, server.Id, fleet)
	a.pages(events, "Events", 3)
	between := new(server.CreateTime.AsTime())
	a.gives(&gamelift.DescribeFleetEventsInput{FleetId: fleet, StartTime: between}, `{"Events": [{"EventCode": "SERVER_PROCESS_CRASHED"}]}`)
	a.gives(&gamelift.DescribeFleetEventsInput{FleetId: fleet, EndTime: between}, `{"Events": [{"EventCode": "FLEET_STATE_ACTIVE"}, {"EventCode": "FLEET_CREATED"}]}`)

	last := a.activeSession(fleet, "last", 2)
	a.runs(1, 1)
	a.do(&gamelift.DeleteFleetLocationsInput{FleetId: fleet, Locations: []string{"eu"}})
	a.runs(0, 1)
	a.do(&gamelift.DeleteFleetInput{FleetId: fleet})
	a.runs(0, 0)
	a.gives(&gamelift.DescribeGameSessionsInput{GameSessionId: last}, `{"GameSessions": [{"Status": "TERMINATED"}]}`)
}

// counts waits for a fleet's instance counts, given as fields of a JSON object.
func (a awsRig) counts(fleet *string, fields string) {
	a.t.Helper()
	a.soonGives(&gamelift.DescribeFleetCapacityInput{FleetIds: []string{*fleet}}, `{"FleetCapacity": [{"Location": "eu", "InstanceCounts": {`+fields+`}}]}`)
}

func awsCapacity(a awsRig) {
	fleet := a.managedFleet(arena{fleet: "max: 2"})
	resize := func(least, desired, most int32) *gamelift.UpdateFleetCapacityInput {
		return &gamelift.UpdateFleetCapacityInput{FleetId: fleet, MinSize: &least, DesiredInstances: &desired, MaxSize: &most}
	}
	a.counts(fleet, `"MINIMUM": 0, "DESIRED": 0, "MAXIMUM": 2, "ACTIVE": 0`)

	// None of these may fix the size of a fleet that starts its servers on demand.
	actions := []types.FleetAction{types.FleetActionAutoScaling}
	start, stop := &gamelift.StartFleetActionsInput{FleetId: fleet, Actions: actions}, &gamelift.StopFleetActionsInput{FleetId: fleet, Actions: actions}
	for _, inputs := range [][]any{{start}, {&gamelift.UpdateFleetCapacityInput{FleetId: fleet}}, {stop, stop, start}} {
		for _, input := range inputs {
			a.do(input)
		}
		a.equal(fmt.Sprintf("the scaling after %T", inputs[0]), must(a.Client.GetFleet(a.ctx, &berthv1.GetFleetRequest{Name: *fleet})).Fleet.Spec.AsMap()["scaling"], nil)
	}

	a.do(stop)
	a.gives(resize(1, 3, 3), `{"FleetId": %s, "Location": "eu"}`, fleet)
	a.do(start)
	a.runs(3, 0)
	a.activeSession(fleet, "busy", 2)
	a.counts(fleet, `"MINIMUM": 1, "DESIRED": 3, "MAXIMUM": 3, "ACTIVE": 3, "IDLE": 2, "PENDING": 0, "TERMINATING": 0`)
	a.invalid(resize(1, 4, 3), "min <= desired <= max")
	a.do(resize(0, 0, 3))
	a.runs(0, 1)

	runtime := a.do(&gamelift.DescribeRuntimeConfigurationInput{FleetId: fleet}).(*gamelift.DescribeRuntimeConfigurationOutput).RuntimeConfiguration
	runtime.ServerProcesses[0].ConcurrentExecutions = new(int32(2))
	a.do(&gamelift.UpdateRuntimeConfigurationInput{FleetId: fleet, RuntimeConfiguration: runtime})
	a.do(&gamelift.UpdateFleetCapacityInput{FleetId: fleet, Location: new("eu"), MinSize: new(int32(2))})
	a.runs(3, 1)
	a.counts(fleet, `"MINIMUM": 2, "DESIRED": 2, "MAXIMUM": 3, "ACTIVE": 2, "IDLE": 1`)
}

func awsScaling(a awsRig) {
	fleet, name, actions := a.managedFleet(arena{}), new("half idle"), []types.FleetAction{types.FleetActionAutoScaling}
	put := &gamelift.PutScalingPolicyInput{
		FleetId: fleet, Name: name, PolicyType: types.PolicyTypeTargetBased, MetricName: types.MetricNamePercentAvailableGameSessions,
		TargetConfiguration: &types.TargetConfiguration{TargetValue: new(50.0)},
	}
	a.do(&gamelift.UpdateFleetCapacityInput{FleetId: fleet, MinSize: new(int32(1)), MaxSize: new(int32(5))})
	a.gives(put, `{"Name": %s}`, name)
	describe := &gamelift.DescribeScalingPoliciesInput{FleetId: fleet}
	a.gives(describe, `{"ScalingPolicies": [{"FleetId": %s, "Name": %s, "Status": "ACTIVE", "Location": "eu", "PolicyType": "TargetBased",
		"MetricName": "PercentAvailableGameSessions", "TargetConfiguration": {"TargetValue": 50}}]}`, fleet, name)
	a.gives(&gamelift.DescribeScalingPoliciesInput{FleetId: fleet, StatusFilter: types.ScalingStatusTypeDeleted}, `{"ScalingPolicies": []}`)
	a.runs(1, 0)
	a.activeSession(fleet, "first", 2)
	a.runs(1, 1)

	a.gives(&gamelift.StopFleetActionsInput{FleetId: fleet, Actions: actions}, `{"FleetId": %s}`, fleet)
	a.gives(&gamelift.DescribeFleetAttributesInput{}, `{"FleetAttributes": [{"StoppedActions": ["AUTO_SCALING"]}]}`)
	a.gives(&gamelift.DescribeFleetLocationAttributesInput{FleetId: fleet, Locations: []string{"eu"}},
		`{"LocationAttributes": [{"LocationState": {"Location": "eu", "Status": "ACTIVE"}, "StoppedActions": ["AUTO_SCALING"]}]}`)
	later := a.activeSession(fleet, "second", 2)
	a.counts(fleet, `"DESIRED": 2, "ACTIVE": 2, "IDLE": 0, "PENDING": 0`)
	a.gives(&gamelift.StartFleetActionsInput{FleetId: fleet, Location: new("eu"), Actions: actions}, `{"FleetId": %s}`, fleet)
	a.runs(2, 2)
	a.game(later).do("end")
	a.runs(1, 1)

	put.Name = new("another")
	a.invalid(put, "has one target-based policy")
	a.notFound(&gamelift.DeleteScalingPolicyInput{FleetId: fleet, Name: put.Name})
	a.do(&gamelift.DeleteScalingPolicyInput{FleetId: fleet, Name: name})
	a.gives(describe, `{"ScalingPolicies": []}`)
	a.activeSession(fleet, "third", 2)
	a.counts(fleet, `"DESIRED": 2, "ACTIVE": 2, "IDLE": 0, "PENDING": 0`)
}
