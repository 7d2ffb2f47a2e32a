package gamelift

import (
	"slices"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// unsupported holds the rest of GameLift's operations, under what a user of Berth does instead.
var unsupported = map[string][]string{
	"players connect straight to the address and port of their player session": {"GetPlayerConnectionDetails"},
	"an agent gives each server its ports from its --ports range, which you open in your own firewall": {
		"DescribeFleetPortSettings", "UpdateFleetPortSettings",
	},
	"upload the directory with berth push, which prints the build's id": {"CreateBuild", "RequestUploadCredentials"},
	"there are no Realtime servers; run a server of your own from a Game manifest": {
		"CreateScript", "DescribeScript", "ListScripts", "UpdateScript", "DeleteScript",
	},
	"the machines are your own; ListCompute and berth get nodes list them, and berth logs reads a server's output": {
		"DescribeInstances", "DescribeEC2InstanceLimits", "GetInstanceAccess", "GetComputeAccess",
	},
	"run the server from a Game manifest, or start its containers yourself in an Anywhere fleet": {
		"CreateContainerFleet", "DescribeContainerFleet", "ListContainerFleets", "UpdateContainerFleet", "DeleteContainerFleet",
		"CreateContainerGroupDefinition", "DescribeContainerGroupDefinition", "ListContainerGroupDefinitions",
		"ListContainerGroupDefinitionVersions", "UpdateContainerGroupDefinition", "DeleteContainerGroupDefinition",
		"DescribeContainerGroupPortMappings", "DescribeFleetDeployment", "ListFleetDeployments",
	},
	"there is no FleetIQ; let the servers register in an Anywhere fleet, and claim one with CreateGameSession": {
		"CreateGameServerGroup", "DescribeGameServerGroup", "ListGameServerGroups", "UpdateGameServerGroup", "DeleteGameServerGroup",
		"SuspendGameServerGroup", "ResumeGameServerGroup", "RegisterGameServer", "DeregisterGameServer", "ClaimGameServer",
		"DescribeGameServer", "ListGameServers", "UpdateGameServer", "DescribeGameServerInstances",
	},
	"servers run in your own network, so there is nothing to peer with": {
		"CreateVpcPeeringAuthorization", "DescribeVpcPeeringAuthorizations", "DeleteVpcPeeringAuthorization",
		"CreateVpcPeeringConnection", "DescribeVpcPeeringConnections", "DeleteVpcPeeringConnection",
	},
}

func refuseOperation(name string) error {
	for way, names := range unsupported {
		if slices.Contains(names, name) {
			return fault.Unsupported.Errorf("Berth does not support %s: %s", name, way)
		}
	}
	return &wire.Error{Type: "UnknownOperationException", Message: "Berth serves the GameLift API, and knows no operation " + words.Quote(name)}
}
