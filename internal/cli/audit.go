package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func auditCommand() *cobra.Command {
	request := &berthv1.ListAuditEntriesRequest{Page: &berthv1.Page{NewestFirst: true}}
	var limit int
	command := clientCommand{
		use: "audit", short: "List what operators have done", args: takes(0, 0), waits: true,
		example: "  berth audit\n  berth audit --token TOKEN-ID --limit 0 -o json",
		check: func([]string) error {
			if limit < 0 {
				return usagef("--limit must not be negative")
			}
			if before := request.GetPage().GetToken(); before != "" && !strings.HasPrefix(before, "audit-") {
				return usagef("--before takes the id of an entry, not %s", words.Quote(before))
			}
			return nil
		},
		run: func(in invocation) error {
			entries, err := readPages(request.Page, limit, func() ([]*berthv1.AuditEntry, string, error) {
				response, err := in.ListAuditEntries(in.ctx, request)
				return response.GetEntries(), response.GetNextPageToken(), err
			})
			if err != nil {
				return err
			}
			if next := request.GetPage().GetToken(); next != "" {
				defer progress("For older entries, use --before %s.", next)
			}
			slices.Reverse(entries)
			return auditEntries.print(in, entries)
		},
	}.build()
	command.Flags().StringVar(&request.Token, "token", "", "only the calls of the token or access key with this `ID`")
	command.Flags().StringVar(&request.Page.Token, "before", "", "only those before the entry with this `ID`")
	command.Flags().IntVar(&limit, "limit", 100, "only the newest `N`; 0 means all")
	return command
}

var auditEntries = resource[*berthv1.AuditEntry]{
	name:   "recorded call",
	header: []string{"TIME", "TOKEN", "NAME", "API", "CALL", "OUTCOME", "OMITTED", "TARGET"},
	row: func(e *berthv1.AuditEntry) []string {
		return []string{
			e.GetTime().AsTime().Format(time.RFC3339), e.GetToken(), e.GetTokenName(), e.GetApi(), e.GetCall(), e.GetOutcome(),
			mark(e.GetOmitted() > 0, number(e.GetOmitted())), auditTarget(e),
		}
	},
}

// auditTarget shows what the request named, or else what it changed.
func auditTarget(e *berthv1.AuditEntry) string {
	if len(e.GetTarget()) == 0 {
		rest := int(e.GetChangedCount()) - len(e.GetChanged())
		return strings.Join(e.GetChanged(), " ") + mark(rest > 0, fmt.Sprintf(" and %d more", rest))
	}
	return strings.Join(rpc.Each(words.Keys(e.GetTarget()), func(key string) string {
		value := e.GetTarget()[key]
		if strings.ContainsAny(value, " \t\"=") {
			value = strconv.Quote(value) // or it could pose as further fields
		}
		return key + "=" + value
	}), " ")
}
