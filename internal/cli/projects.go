package cli

import (
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func projectCommand() *cobra.Command {
	create := clientCommand{
		use: "create NAME", short: "Create a project, unless it exists", args: takes(1, 1),
		run: func(in invocation) error {
			response, err := in.CreateProject(in.ctx, &berthv1.CreateProjectRequest{Name: in.args[0]})
			if err != nil {
				return err
			}
			return in.report(response.GetProject(), "project %s is ready; use it with --project %[1]s", in.args[0])
		},
	}.build()
	var addresses string
	update := clientCommand{
		use: "update NAME --addresses suppress|store", short: "Say whether players' addresses are stored", args: takes(1, 1), complete: completeNames(projects.name),
		check: func([]string) error {
			if addresses = strings.ToLower(addresses); addresses != "suppress" && addresses != "store" {
				return usagef("--addresses must be suppress or store")
			}
			return nil
		},
		run: func(in invocation) error {
			response, err := in.UpdateProject(in.ctx, &berthv1.UpdateProjectRequest{Name: in.args[0], SuppressAddresses: new(addresses == "suppress")})
			if err != nil {
				return err
			}
			return in.report(response.GetProject(), "project %s will %s players' addresses", in.args[0], addresses)
		},
	}.build()
	update.Flags().StringVar(&addresses, "addresses", "", "suppress or store")
	return group("project", "Create and change projects", create, update)
}
