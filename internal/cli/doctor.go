package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/node/doctor"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can do for sleeping worlds, and how to get the rest",
		Long: "Say what this machine can do for sleeping worlds, and how to get the rest. It changes no setting.\n\n" +
			"Run it as the user, and in the kind of service, that runs the agent: control groups differ between them.",
		Args: takes(0, 0),
	}
	addOutputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		asJSON, err := wantsJSON(command)
		if err != nil {
			return err
		}
		findings := doctor.Examine()
		if asJSON {
			return printIndented(findings)
		}
		for _, finding := range findings {
			verdict := "yes"
			if !finding.OK {
				verdict = "NO "
			}
			if err := printLine("%s  %-11s %s", verdict, finding.Name, finding.Detail); err != nil {
				return err
			}
			for line := range strings.Lines(finding.Remedy) {
				if err := printLine("%17s%s", "", strings.TrimSuffix(line, "\n")); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return command
}
