package rpc

import (
	"context"

	"connectrpc.com/connect"
)

// Witness learns how a request goes, whichever service takes it.
type Witness interface {
	// Asked gets the request's message, or each of a stream's.
	Asked(message any)
	// Answered runs before the client is answered. It does not run for a message that cannot be decoded.
	Answered(ctx context.Context, err error)
}

type witnessKey struct{}

// WithWitness returns the context for a request that w follows.
func WithWitness(ctx context.Context, w Witness) context.Context {
	return context.WithValue(ctx, witnessKey{}, w)
}

type nobody struct{}

func (nobody) Asked(any)                       {}
func (nobody) Answered(context.Context, error) {}

func witnessOf(ctx context.Context) Witness {
	if w, ok := ctx.Value(witnessKey{}).(Witness); ok {
		return w
	}
	return nobody{}
}

type witnessedStream struct {
	connect.StreamingHandlerConn
	witness Witness
}

func (s witnessedStream) Receive(message any) error {
	err := s.StreamingHandlerConn.Receive(message)
	if err == nil {
		s.witness.Asked(message)
	}
	return err
}
