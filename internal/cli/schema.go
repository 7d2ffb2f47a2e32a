package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/schema"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of manifests, with which editors complete and check them",
		Example: "  berth schema > " + schema.FileName + "\n\n" +
			"Then start each manifest with the line:\n  " + schema.Modeline,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			encoded, err := schema.JSON()
			if err == nil {
				_, err = os.Stdout.Write(encoded)
			}
			return err
		},
	}
}
