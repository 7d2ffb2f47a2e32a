package api

import (
	"context"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type nodeService struct{ Backend }

func nodeMessage(s *state.State, n fleet.Node) *berthv1.Node {
	message := &berthv1.Node{
		Name: n.ID, State: n.Meta().State, Reason: n.Reason, Region: n.Offer.Region, Address: n.Offer.Address, DnsName: n.Offer.DNSName,
		FirstPort: int32(n.Offer.FirstPort), LastPort: int32(n.Offer.LastPort), MaxServers: int32(n.Offer.MaxServers),
		ServerCount: int32(s.ServersByNode.Count(n.ID) + len(s.Links[n.ID].Strays)), CreateTime: rpc.Time(n.CreatedAt), DrainDeadline: rpc.Time(n.DrainBy),
		WorldCount: int32(s.WorldsByNode.Count(n.ID)),
	}
	if strays := words.Keys(s.Links[n.ID].Strays); len(strays) > 0 {
		message.Reason = "still runs servers that were given up: " + strings.Join(strays, ", ")
	}
	if !s.IsHeard(n.ID, time.Now()) {
		message.State, message.Reason = "unknown", "its agent is not connected; its servers may still be running"
	} else if n.Draining && message.GetServerCount() == 0 {
		if message.State = "drained"; message.GetWorldCount() > 0 {
			message.Reason = "it still has worlds, which a drain does not move"
		}
	}
	return message
}

func (n nodeService) node(name string) (message *berthv1.Node, err error) {
	n.Engine.View(func(s *state.State) {
		var node fleet.Node
		node, err = hosting.FindNode(s, name)
		message = nodeMessage(s, node)
	})
	return message, err
}

func (n nodeService) GetNode(_ context.Context, request *berthv1.GetNodeRequest) (*berthv1.GetNodeResponse, error) {
	node, err := n.node(request.GetName())
	return &berthv1.GetNodeResponse{Node: node}, err
}

func (n nodeService) ListNodes(context.Context, *berthv1.ListNodesRequest) (*berthv1.ListNodesResponse, error) {
	response := &berthv1.ListNodesResponse{}
	n.Engine.View(func(s *state.State) {
		for node := range s.Nodes.All() {
			response.Nodes = append(response.Nodes, nodeMessage(s, node))
		}
	})
	return response, nil
}

func (n nodeService) DrainNode(ctx context.Context, request *berthv1.DrainNodeRequest) (*berthv1.DrainNodeResponse, error) {
	if err := n.Engine.Do(ctx, func(tx state.Tx) error {
		return hosting.Drain(tx, request.GetName(), optionalDuration(request.GetDeadline()), request.GetReason())
	}); err != nil {
		return nil, err
	}
	node, err := n.node(request.GetName())
	return &berthv1.DrainNodeResponse{Node: node}, err
}

func (n nodeService) UndrainNode(ctx context.Context, request *berthv1.UndrainNodeRequest) (*berthv1.UndrainNodeResponse, error) {
	if err := n.Engine.Do(ctx, func(tx state.Tx) error { return hosting.Undrain(tx, request.GetName()) }); err != nil {
		return nil, err
	}
	node, err := n.node(request.GetName())
	return &berthv1.UndrainNodeResponse{Node: node}, err
}

func (n nodeService) DeleteNode(ctx context.Context, request *berthv1.DeleteNodeRequest) (*berthv1.DeleteNodeResponse, error) {
	return &berthv1.DeleteNodeResponse{}, n.Engine.Do(ctx, func(tx state.Tx) error { return hosting.DeleteNode(tx, request.GetName()) })
}

func (n nodeService) RestartGateway(ctx context.Context, request *berthv1.RestartGatewayRequest) (*berthv1.RestartGatewayResponse, error) {
	node, err := n.node(request.GetName())
	if err == nil && node.GetWorldCount() == 0 {
		err = fault.NotFound.Errorf("node %s has no world, and so no gateway", node.GetName())
	}
	if err == nil {
		_, err = n.Hub.Order(ctx, node.GetName(), exchange.Order{Verb: exchange.RestartGateway})
	}
	return &berthv1.RestartGatewayResponse{}, err
}
