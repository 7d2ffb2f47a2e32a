package cli

import "github.com/spf13/cobra"

// Tree returns the commands, for the manual to list them and to be checked against them.
func Tree() *cobra.Command { return newRoot() }
