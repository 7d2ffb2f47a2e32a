// Package fault names the ways in which a request can be refused.
// Each API adapter maps a Kind to its own status, once.
package fault

import (
	"errors"
	"fmt"
)

// Kind is the class of a refusal.
type Kind int

// The kinds of refusal.
const (
	KindInternal Kind = iota
	KindInvalid
	KindNotFound
	KindConflict
	KindWrongState
	KindExhausted
	KindUnauthenticated
	KindForbidden
	KindUnavailable
	KindUnsupported
)

// Code is the exact cause of a refusal. Clients branch on its text, so a released code never changes.
type Code string

// The causes of refusal. docs/reference/api.md explains each.
const (
	Internal           Code = "internal"
	Invalid            Code = "invalid_argument"
	InvalidManifest    Code = "invalid_manifest"
	OptionNotAllowed   Code = "option_not_allowed"
	OptionInvalid      Code = "option_invalid"
	UnknownRegion      Code = "unknown_region"
	NotFound           Code = "not_found"
	KeyReused          Code = "key_reused"
	NameTaken          Code = "name_taken"
	InUse              Code = "in_use"
	AliasTerminal      Code = "alias_terminal"
	PlacementFinal     Code = "placement_final"
	NotFinalized       Code = "not_finalized"
	SessionNotActive   Code = "session_not_active"
	SessionClosed      Code = "session_closed"
	SessionFull        Code = "session_full"
	SeatForeign        Code = "seat_foreign"
	SeatCompleted      Code = "seat_completed"
	SeatExpired        Code = "seat_expired"
	TicketFinal        Code = "ticket_final"
	TicketNotOffered   Code = "ticket_not_offered"
	BackfillNotEnabled Code = "backfill_not_enabled"
	WorldBusy          Code = "world_busy"
	WorldNotReady      Code = "world_not_ready"
	CursorExpired      Code = "cursor_expired"
	QuotaExceeded      Code = "quota_exceeded"
	RateLimited        Code = "rate_limited"
	Unauthenticated    Code = "unauthenticated"
	Forbidden          Code = "forbidden"
	Unavailable        Code = "unavailable"
	Overloaded         Code = "overloaded"
	StoreFailed        Code = "store_failed"
	Unsupported        Code = "unsupported"
)

// Kind returns the class of c. A code from a newer Berth counts as internal.
func (c Code) Kind() Kind {
	switch c {
	case Invalid, InvalidManifest, OptionNotAllowed, OptionInvalid, UnknownRegion:
		return KindInvalid
	case NotFound:
		return KindNotFound
	case KeyReused, NameTaken:
		return KindConflict
	case InUse, AliasTerminal, PlacementFinal, NotFinalized, SessionNotActive, SessionClosed,
		SeatCompleted, SeatExpired, TicketFinal, TicketNotOffered, BackfillNotEnabled, WorldBusy, WorldNotReady, CursorExpired:
		return KindWrongState
	case SessionFull, QuotaExceeded, RateLimited:
		return KindExhausted
	case Unauthenticated:
		return KindUnauthenticated
	case Forbidden, SeatForeign:
		return KindForbidden
	case Unavailable, Overloaded, StoreFailed:
		return KindUnavailable
	case Unsupported:
		return KindUnsupported
	default:
		return KindInternal
	}
}

// Errorf returns a refusal with cause c.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err is a refusal with cause c.
func (c Code) Is(err error) bool {
	return err != nil && From(err).Code == c
}

// IsTransient reports whether the same request may succeed later.
func IsTransient(err error) bool {
	return err != nil && From(err).Code.Kind() == KindUnavailable
}

// Error is a refusal with a message for a person.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// From returns the refusal inside err. Any other error is internal, and nil stays nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{Code: Internal, Message: err.Error()}
}
