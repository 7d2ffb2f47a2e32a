package lan

import (
	"errors"
	"fmt"
)

// The errors that a caller can tell apart with [errors.Is].
var (
	// ErrInvalid is a configuration, a parameter, a filter or a message outside its limits. The error's text names it.
	ErrInvalid = errors.New("lan: invalid")

	// The refusals of a join.
	ErrFull       = errors.New("lan: the session is full")
	ErrPassword   = errors.New("lan: the password is wrong or missing")
	ErrInvitation = errors.New("lan: the invitation is unknown or used")
	ErrBanned     = errors.New("lan: this address is banned from the session")
	ErrVersion    = errors.New("lan: the session has another protocol version")
	// ErrNoAnswer says that no session is at the address, or that it cannot be reached.
	ErrNoAnswer = errors.New("lan: no session answers")

	// ErrNotHost refuses what only the host may do, and a join at another member's address.
	ErrNotHost  = errors.New("lan: this member is not the host")
	ErrNoMember = errors.New("lan: there is no such member")
	// ErrBusy says that nothing was done, and that the same call may work soon: the receivers are behind, or a host is being elected.
	ErrBusy  = errors.New("lan: try again later")
	ErrEnded = errors.New("lan: the session has ended")
)

func invalid(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrInvalid, cause)
}

func invalidf(format string, args ...any) error { return invalid(fmt.Errorf(format, args...)) }
