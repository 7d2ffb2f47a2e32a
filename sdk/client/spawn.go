package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// PlacementError says that a placement ended without a session.
type PlacementError struct {
	Placement *berthv1.Placement
}

func (e *PlacementError) Error() string {
	return fmt.Sprintf("placement %s: %s: %s", e.Placement.GetId(), e.Placement.GetState(), e.Placement.GetReason())
}

// Spawn asks for a session and waits until the game has acknowledged it. A placement that ends
// otherwise gives a *PlacementError. progress, if not nil, gets each state on the way.
//
// Spawn gives the request a key if it has none, and repeats it when a reply is lost. Ending ctx does
// not abort the placement. Beside an error, Spawn returns the placement as it was last seen, or nil.
func (c *Client) Spawn(ctx context.Context, request *berthv1.CreatePlacementRequest, progress func(*berthv1.Placement)) (*berthv1.Placement, error) {
	request = proto.CloneOf(request)
	request.Key, request.Wait = cmp.Or(request.GetKey(), rand.Text()), progress == nil
	latest, err := await(ctx, progress, func() (*berthv1.Placement, error) {
		response, err := c.CreatePlacement(ctx, request)
		request.Wait = false // after an outage, only an answer shows that Berth is back
		return response.GetPlacement(), err
	}, func(id string) (*connect.ServerStreamForClient[berthv1.WatchPlacementResponse], error) {
		return c.WatchPlacement(ctx, &berthv1.WatchPlacementRequest{Id: id})
	}, (*berthv1.WatchPlacementResponse).GetPlacement)
	if err == nil && latest.GetState() != "fulfilled" {
		err = &PlacementError{Placement: latest}
	}
	return latest, err
}
