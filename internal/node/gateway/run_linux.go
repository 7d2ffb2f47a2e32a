package gateway

import (
	"context"
	"errors"
)

// Run is the gateway's main function.
func Run(context.Context, string) error { return errors.New("the relay is not built yet") }
