package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/search"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func searchCommand() *cobra.Command {
	request := &berthv1.SearchSessionsRequest{Page: &berthv1.Page{}}
	var conditions []string
	var limit int
	command := clientCommand{
		use: "search FLEET", short: "Find a fleet's active sessions", args: takes(1, 1), complete: completeNames(fleets.name),
		example: `  berth search duel --where "hasAvailablePlayerSessions = true" --sort "playerSessionCount DESC"` + "\n" +
			`  berth search duel --region eu --where "gameSessionProperties.map = 'dm1' AND maximumSessions >= 8"`,
		check: func(args []string) error {
			if limit < 0 {
				return usagef("--limit must not be negative")
			}
			// Each on its own, so that an error's position is in what the user wrote.
			for _, condition := range conditions {
				if strings.TrimSpace(condition) == "" {
					return usagef("--where needs an expression")
				}
				if _, err := search.Compile(condition, ""); err != nil {
					return usageError{err}
				}
			}
			if _, err := search.Compile("", request.GetSort()); err != nil {
				return usageError{err}
			}
			if request.Fleet, request.Filter = args[0], strings.Join(conditions, ") AND ("); len(conditions) > 1 {
				request.Filter = "(" + request.GetFilter() + ")"
			}
			return nil
		},
		run: func(in invocation) error {
			found, err := readPages(request.Page, limit, func() ([]*berthv1.Session, string, error) {
				response, err := in.SearchSessions(in.ctx, request)
				return response.GetSessions(), response.GetNextPageToken(), err
			})
			if err != nil {
				return err
			}
			if request.GetPage().GetToken() != "" {
				defer progress("These are the first %d. Use --limit 0 for all.", limit)
			}
			return printFound(in, found)
		},
	}.build()
	command.Flags().StringArrayVar(&conditions, "where", nil, "only those that match this `EXPRESSION`; may be repeated")
	command.Flags().StringVar(&request.Sort, "sort", "", "an `EXPRESSION`: an operand and ASC or DESC (default: oldest first)")
	command.Flags().StringVar(&request.Region, "region", "", "only this `REGION` (default: all)")
	command.Flags().IntVar(&limit, "limit", 1000, "only the first `N`; 0 means all")
	return command
}

func printFound(in invocation, found []*berthv1.Session) error {
	if in.json {
		return printJSONArray(found)
	}
	if len(found) == 0 {
		progress("No active session matches.")
		return nil
	}
	return printTable([]string{"ID", "NAME", "REGION", "ADDRESS", "SEATS", "AGE", "PROPERTIES"}, rpc.Each(found, func(s *berthv1.Session) []string {
		return []string{
			session.ShortID(s.GetId()), s.GetName(), s.GetRegion(), address(s.GetHost(), s.GetPorts()),
			occupancy(s), age(s.GetCreateTime()), joinPairs(s.GetProperties()),
		}
	}))
}
