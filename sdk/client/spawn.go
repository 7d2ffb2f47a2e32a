package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/dialing"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// patience is how long Spawn and Events keep trying to reach a Berth that has gone away.
const patience = 2 * time.Minute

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
	var latest *berthv1.Placement
	seen := func(p *berthv1.Placement) {
		if !proto.Equal(p, latest) && progress != nil {
			progress(p)
		}
		latest = p
	}
	err := persist(ctx, func(working func()) error {
		if latest == nil {
			response, err := c.CreatePlacement(ctx, request)
			if err != nil {
				return err
			}
			working()
			seen(response.GetPlacement())
		}
		if latest.GetEndTime() != nil {
			return nil
		}
		stream, err := c.WatchPlacement(ctx, &berthv1.WatchPlacementRequest{Id: latest.GetId()})
		if err != nil {
			return err
		}
		defer stream.Close()
		for latest.GetEndTime() == nil {
			if !stream.Receive() {
				return dialing.Broken(stream.Err())
			}
			working()
			seen(stream.Msg().GetPlacement())
		}
		return nil
	})
	if err == nil && latest.GetState() != "fulfilled" {
		err = &PlacementError{Placement: latest}
	}
	return latest, err
}

// persist repeats call through an outage of up to patience. call reports each sign that Berth works.
// It fails at once if the first try never reached Berth, and soon if Berth's store keeps refusing.
func persist(ctx context.Context, call func(working func()) error) error {
	// A write that is reported as failed may have gone through, which control knows two writes later.
	const storeTries = 4
	var final error
	var failingSince time.Time
	first, storeFailures := true, 0
	err := dialing.Retry(ctx, func() error {
		err := call(func() { first, storeFailures, failingSince = false, 0, time.Time{} })
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		if dialing.Reason(err) == string(fault.StoreFailed) {
			storeFailures++
		}
		if first && neverArrived(err) || storeFailures == storeTries || time.Since(failingSince) > patience {
			final, err = err, nil
		}
		first = false
		return err
	})
	return cmp.Or(err, final)
}

func neverArrived(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	// A connection that was reset at once did find something listening.
	return ok && network.Op == "dial" && !errors.Is(err, syscall.ECONNRESET)
}
