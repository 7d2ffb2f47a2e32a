package cli

// keepRunningInBackground has nothing to do without job control.
func keepRunningInBackground() {}
