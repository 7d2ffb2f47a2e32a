package rpc

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// Time converts t. The zero time becomes an absent one.
func Time(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// Counts converts a map of ports or other small numbers.
func Counts(numbers map[string]int) map[string]int32 {
	converted := make(map[string]int32, len(numbers))
	for name, number := range numbers {
		converted[name] = int32(number)
	}
	return converted
}

// Each converts a list.
func Each[T, M any](items []T, convert func(T) M) []M {
	converted := make([]M, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Seat converts a seat.
func Seat(s session.Seat) *berthv1.Seat {
	return &berthv1.Seat{
		Id: s.ID, State: string(s.State), Reason: s.Reason, Session: session.FullID(s.FleetID, s.Session),
		Player: s.Player, Data: s.Data, Team: s.Team, Ticket: s.Ticket,
		CreateTime: Time(s.CreatedAt), Deadline: Time(s.AcceptBy), EndTime: Time(s.EndedAt),
	}
}

// Termination converts a stop, if there is one.
func Termination(stop *fleet.Stop) *berthv1.Termination {
	if stop == nil {
		return nil
	}
	return &berthv1.Termination{Cause: string(stop.Cause), Message: stop.Message, Time: Time(stop.At)}
}
