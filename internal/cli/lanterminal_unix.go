//go:build unix

package cli

import (
	"os/signal"
	"syscall"
)

// keepRunningInBackground makes a background job's read of its terminal fail. It would otherwise stop the process, whose session would time out.
func keepRunningInBackground() { signal.Ignore(syscall.SIGTTIN) }
