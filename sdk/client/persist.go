package client

import (
	"cmp"
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/dialing"
)

// patience is how long Spawn, Queue and Events keep trying to reach a Berth that has gone away.
const patience = 2 * time.Minute

// ending is a record that a stream follows to its end.
type ending interface {
	proto.Message
	GetId() string
	GetEndTime() *timestamppb.Timestamp
}

// await returns the last form of the record that first gives. progress, if not nil, gets each on the way.
func await[R ending, M any](ctx context.Context, progress func(R), first func() (R, error), watch func(id string) (*connect.ServerStreamForClient[M], error), unwrap func(*M) R) (latest R, err error) {
	seen := func(next R) {
		if !proto.Equal(next, latest) && progress != nil {
			progress(next)
		}
		latest = next
	}
	err = persist(ctx, func(working func()) error {
		if latest.GetId() == "" {
			created, err := first()
			if err != nil {
				return err
			}
			working()
			seen(created)
		}
		if latest.GetEndTime() != nil {
			return nil
		}
		stream, err := watch(latest.GetId())
		if err != nil {
			return err
		}
		defer stream.Close()
		for latest.GetEndTime() == nil {
			if !stream.Receive() {
				return dialing.Broken(stream.Err())
			}
			working()
			seen(unwrap(stream.Msg()))
		}
		// The stream's end comes with its last message. Reading it keeps the connection for the next call.
		stream.Receive()
		return nil
	})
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
