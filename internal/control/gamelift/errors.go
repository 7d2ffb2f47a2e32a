package gamelift

import (
	"errors"
	"net/http"
	"slices"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
)

// The exceptions that only some operations declare.
const (
	conflict             = "ConflictException"
	keyMismatch          = "IdempotentParameterMismatchException"
	invalidSessionStatus = "InvalidGameSessionStatusException"
	limitExceeded        = "LimitExceededException"
	sessionFull          = "GameSessionFullException"
	terminalAlias        = "TerminalRoutingStrategyException"
)

var specificExceptions = map[fault.Code]string{
	fault.NameTaken: conflict, fault.KeyReused: keyMismatch, fault.QuotaExceeded: limitExceeded, fault.AliasTerminal: terminalAlias,
	fault.SessionNotActive: invalidSessionStatus, fault.SessionClosed: invalidSessionStatus, fault.SessionFull: sessionFull,
}

// exception words an error for AWS's clients. They have types only for the exceptions that an operation raises.
func exception(err error, raises []string) *wire.Error {
	if worded, ok := errors.AsType[*wire.Error](err); ok {
		return worded
	}
	refusal := fault.From(err)
	e := &wire.Error{Type: "InvalidRequestException", Message: refusal.Message}
	switch kind := refusal.Code.Kind(); {
	case slices.Contains(raises, specificExceptions[refusal.Code]):
		e.Type = specificExceptions[refusal.Code]
	case kind == fault.KindNotFound:
		e.Type = "NotFoundException"
	case kind == fault.KindForbidden:
		e.Type = "UnauthorizedException"
	case kind == fault.KindInternal || kind == fault.KindUnavailable:
		e.Type, e.Status = "InternalServiceException", http.StatusInternalServerError
	}
	return e
}
