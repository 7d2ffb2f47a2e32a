//go:build !linux

package cli

import (
	"context"
	"os"
)

// awaitNoReader reports false: here only a write finds that a pipe has lost its reader.
func awaitNoReader(context.Context, *os.File) bool { return false }
