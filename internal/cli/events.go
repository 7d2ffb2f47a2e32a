package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/session"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func eventsCommand() *cobra.Command {
	request := &berthv1.WatchEventsRequest{}
	command := clientCommand{
		use: "events", short: "Print changes of state as they happen", args: takes(0, 0), waits: true,
		example: "  berth events --kind session,seat\n  berth events --cursor 0 -o json",
		run: func(in invocation) error {
			for event, err := range in.Events(in.ctx, request) {
				if err == nil {
					err = printEvent(in, event)
				}
				if err != nil {
					return unlessInterrupted(in, err)
				}
			}
			return nil
		},
	}.build()
	command.Flags().StringVar(&request.Cursor, "cursor", "", "resume after this `CURSOR`; 0 is the oldest event kept (default: now)")
	command.Flags().StringSliceVar(&request.Kinds, "kind", nil, "only these `KINDS`, such as session,seat")
	return command
}

func printEvent(in invocation, event *berthv1.Event) error {
	if in.json {
		return printJSONLine(event)
	}
	line := fmt.Sprintf("%s %s %s %s %s", event.GetCursor(), event.GetTime().AsTime().Local().Format(timeLayout),
		event.GetKind(), session.ShortID(event.GetId()), event.GetState())
	if event.GetPlayer() != "" {
		line += fmt.Sprintf(" for %q", event.GetPlayer())
	}
	if event.GetReason() != "" {
		line += ": " + event.GetReason()
	}
	return printLine("%s", line)
}
