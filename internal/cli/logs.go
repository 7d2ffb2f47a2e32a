package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

const timeLayout = "2006-01-02 15:04:05.000"

func logsCommand() *cobra.Command {
	request := &berthv1.ReadLogsRequest{}
	var timestamps, asWorld bool
	command := clientCommand{
		use: "logs SERVER|SESSION|FLEET|WORLD", short: "Print a game's output; for a fleet, that of its newest server", args: takes(1, 1), waits: true,
		example: "  berth logs duel --tail 50 --follow", complete: completeNames(servers.name),
		run: func(in invocation) error {
			if err := chooseLog(in, request, in.args[0], asWorld); err != nil {
				return err
			}
			stream, err := in.ReadLogs(in.ctx, request)
			if err != nil {
				return err
			}
			defer stream.Close()
			for stream.Receive() {
				for _, line := range stream.Msg().GetLines() {
					if err := printLogLine(in, line, timestamps); err != nil {
						return err
					}
				}
			}
			return unlessInterrupted(in, stream.Err())
		},
	}.build()
	command.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the server ends")
	command.Flags().Int32Var(&request.Tail, "tail", 0, "start `N` lines before the end (default: at the oldest line kept)")
	command.Flags().BoolVar(&timestamps, "timestamps", false, "put the time in front of each line")
	command.Flags().BoolVar(&asWorld, "world", false, "take the name for a world's, although a fleet has it too")
	command.AddCommand(parseCommand())
	return command
}

func printLogLine(in invocation, line *berthv1.LogLine, timestamps bool) error {
	switch {
	case in.json:
		return printJSONLine(line)
	case timestamps:
		return printLine("%s %s", line.GetTime().AsTime().Local().Format(timeLayout), line.GetText())
	default:
		return printLine("%s", line.GetText())
	}
}

// unlessInterrupted treats Ctrl-C as the normal end of a stream.
func unlessInterrupted(in invocation, err error) error {
	if in.ctx.Err() != nil {
		return nil
	}
	return err
}

// chooseLog prefers a fleet to a world of the same name.
func chooseLog(in invocation, request *berthv1.ReadLogsRequest, name string, asWorld bool) (err error) {
	if !asWorld {
		if request.Server, err = serverOf(in, name); client.Reason(err) != string(fault.NotFound) || isSessionID(name) {
			return err
		}
	}
	w, worldErr := getWorld(in, name)
	if err != nil && client.Reason(worldErr) == string(fault.NotFound) {
		return fmt.Errorf("no fleet or world is called %s", words.Quote(name))
	}
	request.World = w.GetId()
	return worldErr
}

func serverOf(in invocation, name string) (string, error) {
	if isID(name, "srv") {
		return name, nil
	}
	if isSessionID(name) {
		found, err := sessions.get(in, name)
		return found.GetServer(), err
	}
	found, _, err := servers.list(in, selection{by: map[string]string{"fleet": name}, page: &berthv1.Page{NewestFirst: true, Size: 1}})
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		return "", fmt.Errorf("fleet %s has had no server yet", name)
	}
	progress("Server %s:", found[0].GetId())
	return found[0].GetId(), nil
}
