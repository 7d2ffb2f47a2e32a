//go:build !linux

package doctor

// Examine finds only that this is not Linux.
func Examine() []Finding {
	return []Finding{{Name: "worlds", Detail: "worlds need a Linux node", Remedy: "Run the agent on Linux, or in a Linux virtual machine. Fleets work here."}}
}
