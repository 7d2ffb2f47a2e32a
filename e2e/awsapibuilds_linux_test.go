package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"
)

// managedFleetInput is CreateFleet as a script for AWS has it.
const managedFleetInput = `{"Name": "arena", "BuildId": %q, "EC2InstanceType": "c5.large", "FleetType": "ON_DEMAND",
	"EC2InboundPermissions": [{"FromPort": 7777, "ToPort": 7778, "IpRange": "0.0.0.0/0", "Protocol": "TCP"}],
	"RuntimeConfiguration": {"ServerProcesses": [
		{"LaunchPath": "/local/game/bin/server", "Parameters": "-sdk=gamelift -light -port 7777", "ConcurrentExecutions": 1},
		{"LaunchPath": "/local/game/bin/server", "Parameters": "-sdk=gamelift -light -port 7778", "ConcurrentExecutions": 1}]}}`

func awsBuilds(a awsRig) {
	id, unused := new(a.push("one")), new(a.push("two", "--version", "beta"))
	a.gives(&gamelift.DescribeBuildInput{BuildId: awsARN("build", id)}, `{"Build": {"BuildId": %s, "BuildArn": %s, "Name": "arena", "Version": "1", "Status": "READY", "SizeOnDisk": "*"}}`, id, awsARN("build", id))
	a.gives(&gamelift.UpdateBuildInput{BuildId: id, Name: new("My game"), Version: new("1.0")}, `{"Build": {"Name": "My game", "Version": "1.0"}}`)
	a.gives(&gamelift.ListBuildsInput{}, `{"Builds": [{"Version": "1.0"}, {"Version": "beta"}]}`)
	a.gives(&gamelift.ListBuildsInput{Status: types.BuildStatusFailed}, `{"Builds": []}`)
	a.do(&gamelift.TagResourceInput{ResourceARN: awsARN("build", id), Tags: []types.Tag{{Key: new("stage"), Value: new("live")}}})
	a.equal("the tags", a.native("build", new("arena:1.0")).Tags, map[string]string{"stage": "live"})

	create := &gamelift.CreateFleetInput{}
	must(0, json.Unmarshal(fmt.Appendf(nil, managedFleetInput, *id), create))
	made := a.do(create).(*gamelift.CreateFleetOutput).FleetAttributes
	a.shows(made, `{"BuildId": %s, "ComputeType": "EC2", "InstanceType": "c5.large"}`, id)
	a.runs(2, 0)
	a.equal("the edition", a.game(a.activeSession(made.FleetId, "one", 2)).edition(), "one")
	a.gives(&gamelift.ListFleetsInput{BuildId: id}, `{"FleetIds": [%s]}`, made.FleetId)
	a.gives(&gamelift.ListFleetsInput{BuildId: unused}, `{"FleetIds": []}`)
	runtime := a.do(&gamelift.DescribeRuntimeConfigurationInput{FleetId: made.FleetId}).(*gamelift.DescribeRuntimeConfigurationOutput).RuntimeConfiguration
	a.shows(runtime, `{"ServerProcesses": [{"LaunchPath": "/local/game/bin/server", "Parameters": "-sdk=gamelift -light -port {{port.game}}", "ConcurrentExecutions": 2}]}`)
	runtime.ServerProcesses[0].ConcurrentExecutions = new(int32(3))
	a.do(&gamelift.UpdateRuntimeConfigurationInput{FleetId: made.FleetId, RuntimeConfiguration: runtime})
	a.runs(2, 1)

	a.invalid(&gamelift.DeleteBuildInput{BuildId: id}, "is used by fleet arena")
	a.do(&gamelift.DeleteBuildInput{BuildId: unused})
	a.notFound(&gamelift.DescribeBuildInput{BuildId: unused})
	create.EC2InboundPermissions[0].IpRange = new("192.0.2.0/24")
	a.invalid(create, "your own firewall")
	create.EC2InboundPermissions, create.RuntimeConfiguration.ServerProcesses[0].LaunchPath = nil, new("/local/game/../server")
	create.RuntimeConfiguration.ServerProcesses = create.RuntimeConfiguration.ServerProcesses[:1]
	a.invalid(create, "leads out of the build")
}

func TestTheAWSCLIScalesAFleetOfAPushedBuild(t *testing.T) {
	a := awsUp(t, "json")
	cli := storyCLIClient(a.rig)
	var made struct{ FleetAttributes struct{ FleetID string } }
	must(0, json.Unmarshal(must(cli("CreateFleet", fmt.Sprintf(managedFleetInput, a.push("one")))), &made))
	fleet := made.FleetAttributes.FleetID
	a.runs(2, 0)
	must(cli("UpdateFleetCapacity", fmt.Sprintf(`{"FleetId": %q, "DesiredInstances": 3, "MinSize": 1, "MaxSize": 3}`, fleet)))
	a.runs(6, 0)
	must(cli("PutScalingPolicy", fmt.Sprintf(`{"FleetId": %q, "Name": "half", "PolicyType": "TargetBased",
		"MetricName": "PercentAvailableGameSessions", "TargetConfiguration": {"TargetValue": 50}}`, fleet)))
	a.runs(2, 0)
	a.activeSession(&fleet, "one", 2)
	a.activeSession(&fleet, "two", 2)
	a.runs(2, 2)
}
