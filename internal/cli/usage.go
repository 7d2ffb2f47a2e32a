package cli

import (
	"encoding/csv"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func usageCommand() *cobra.Command {
	request := &berthv1.GetUsageRequest{}
	var from, to string
	command := clientCommand{
		use: "usage", short: "Print awake time, player time and wake waits as CSV, a row for each day and world", args: takes(0, 0), waits: true,
		example: "  berth usage --from 2026-12-01 --to 2026-12-31 > december.csv",
		check: func([]string) (err error) {
			if request.StartTime, err = parseDay("from", from, 0); err == nil {
				request.EndTime, err = parseDay("to", to, 1)
			}
			return err
		},
		run: func(in invocation) error {
			response, err := in.GetUsage(in.ctx, request)
			switch {
			case err != nil:
				return err
			case in.json:
				return printJSONArray(response.GetUsage())
			default:
				return printUsage(response.GetUsage())
			}
		},
	}.build()
	command.Flags().StringVar(&from, "from", "", "the first `DAY`, in UTC (default: the first of this month)")
	command.Flags().StringVar(&to, "to", "", "the last `DAY` (default: today)")
	command.Flags().StringVar(&request.World, "world", "", "only this `WORLD`")
	return command
}

func parseDay(flag, text string, laterBy int) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return nil, usagef("--%s %s must be a day such as 2026-12-01", flag, words.Quote(text))
	}
	return timestamppb.New(day.AddDate(0, 0, laterBy)), nil
}

// printUsage needs no guard against a spreadsheet's formulas: its only text is names, which start with a letter or a digit.
func printUsage(usage []*berthv1.Usage) error {
	seconds := func(d *durationpb.Duration) string {
		return mark(d != nil, strconv.FormatFloat(d.AsDuration().Seconds(), 'f', 3, 64))
	}
	rows := [][]string{{"date", "world", "fleet", "awake_seconds", "wakes", "player_seconds", "joins", "waits", "median_wait_seconds", "longest_wait_seconds"}}
	for _, use := range usage {
		rows = append(rows, []string{
			use.GetDate(), use.GetWorld(), use.GetFleet(), seconds(use.GetAwakeDuration()), number(use.GetWakeCount()),
			seconds(use.GetPlayerDuration()), number(use.GetJoinCount()), number(use.GetWaitCount()), seconds(use.GetMedianWait()), seconds(use.GetLongestWait()),
		})
	}
	return csv.NewWriter(os.Stdout).WriteAll(rows)
}
