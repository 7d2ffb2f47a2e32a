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

	"github.com/berth/berth/internal/core/fault"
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
