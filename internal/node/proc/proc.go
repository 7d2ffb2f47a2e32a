// Package proc holds what differs between operating systems in starting, finding and signalling processes.
package proc

import "time"

// Identity names one process for good. A pid alone does not: it is used again.
type Identity struct {
	PID int `json:"pid"`
	// Birth is the process's start time, in a form of the system's own that also differs between boots.
	Birth string `json:"birth"`
}

// Identify returns the identity of the process that has pid now.
func Identify(pid int) (Identity, error) {
	birth, _, err := inspect(pid)
	return Identity{PID: pid, Birth: birth}, err
}

// Alive reports whether the process still runs.
func (id Identity) Alive() bool {
	birth, running, err := inspect(id.PID)
	return err == nil && running && birth == id.Birth
}

func (id Identity) pollUntilExit() {
	for id.Alive() {
		time.Sleep(100 * time.Millisecond)
	}
}

// User is an account to run a process as.
type User struct {
	Name string `json:"name"`
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
}
