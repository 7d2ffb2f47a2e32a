// Package rpc holds what control's API and the agent's server SDK share: Connect errors and common messages.
package rpc

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/dialing"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var codes = map[fault.Kind]connect.Code{
	fault.KindInternal:        connect.CodeInternal,
	fault.KindInvalid:         connect.CodeInvalidArgument,
	fault.KindNotFound:        connect.CodeNotFound,
	fault.KindConflict:        connect.CodeAlreadyExists,
	fault.KindWrongState:      connect.CodeFailedPrecondition,
	fault.KindExhausted:       connect.CodeResourceExhausted,
	fault.KindUnauthenticated: connect.CodeUnauthenticated,
	fault.KindForbidden:       connect.CodePermissionDenied,
	fault.KindUnavailable:     connect.CodeUnavailable,
	fault.KindUnsupported:     connect.CodeUnimplemented,
}

// Error turns any error into the one that a client gets.
func Error(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*connect.Error](err); ok || err == nil {
		return err
	}
	if ctx.Err() != nil {
		// The cause says whether the token was revoked, the process is stopping, or the client went away.
		if err = context.Cause(ctx); errors.Is(err, ctx.Err()) {
			return err
		}
	}
	refusal := fault.From(err)
	if refusal.Code == fault.Internal {
		slog.ErrorContext(ctx, "a call failed", "error", err)
	}
	converted := connect.NewError(codes[refusal.Code.Kind()], errors.New(strings.ToValidUTF8(refusal.Message, "\ufffd")))
	converted.Meta().Set(dialing.ReasonHeader, string(refusal.Code))
	if refusal.Code == fault.RateLimited || refusal.Code == fault.QuotaExceeded || fault.IsTransient(refusal) {
		converted.Meta().Set("Retry-After", "1")
	}
	if detail, err := connect.NewErrorDetail(&berthv1.ErrorInfo{Reason: string(refusal.Code)}); err == nil {
		converted.AddDetail(detail)
	}
	return converted
}

var errorWriter = connect.NewErrorWriter()

// Refuse answers a request with err in the protocol that it used, without reading its body.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	witnessOf(r.Context()).Answered(r.Context(), err)
	// net/http drains an unread body, and a stranger must not be able to make that last for ever.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(5 * time.Second))
	_ = errorWriter.Write(w, r, Error(r.Context(), err)) // the client has gone
}

// Options returns the options of every handler: errors go through Error, and a message may have maxBytes.
func Options(maxBytes int) connect.HandlerOption {
	return connect.WithHandlerOptions(
		connect.WithInterceptors(errorMapper{}),
		connect.WithCodec(strictJSON{"json"}),
		connect.WithCodec(strictJSON{"json; charset=utf-8"}),
		connect.WithReadMaxBytes(maxBytes),
		connect.WithCompressMinBytes(16<<10),
	)
}

type errorMapper struct{}

func (errorMapper) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		witness := witnessOf(ctx)
		witness.Asked(request.Any())
		response, err := next(ctx, request)
		witness.Answered(ctx, err)
		return response, Error(ctx, err)
	}
}

func (errorMapper) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		witness := witnessOf(ctx)
		err := next(ctx, witnessedStream{conn, witness})
		witness.Answered(ctx, err)
		return Error(ctx, err)
	}
}

func (errorMapper) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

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
