package driver

import "time"

// ClusterRuntime is a Runtime whose servers run on other machines than the agent, and outlive a power cut of its own.
type ClusterRuntime interface {
	Runtime
	// Protect says whether a server has to be kept from voluntary eviction. It does not block, and may be repeated.
	Protect(id string, occupied bool)
	// TrustFile is where a server finds its Launch.Trust.
	TrustFile() string
}

// Pod is the part of a Status that only a ClusterRuntime has.
type Pod struct {
	// Host is where players reach the server. It is empty until the pod has a machine.
	Host string
	// Waiting says why the game's program does not run yet.
	Waiting string
	// Removal says why the cluster is taking the pod away, and Grace how long the game has from when that began.
	Removal string
	Grace   time.Duration
}
