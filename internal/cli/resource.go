package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// selection is which records of a kind to list.
type selection struct {
	// by holds the values of the filter flags, by the flags' names.
	by     map[string]string
	filter *berthv1.Filter
	page   *berthv1.Page
}

// resource is how the generic commands reach one kind of record.
type resource[M proto.Message] struct {
	name    string
	filters []string
	// filterFor, if set, names the filter that a NAME argument is a value of. It is empty for a record's own id.
	filterFor func(name string) string
	// hidesEnded is set where ended records pile up without being of daily interest.
	hidesEnded bool
	ifNone     string
	// The first column is the name or id.
	header []string
	row    func(M) []string
	list   func(in invocation, s selection) (page []M, next string, err error)
	get    func(in invocation, id string) (M, error)
	// remove returns the record's state afterwards. It is nil for what is only observed.
	remove func(in invocation, id string, how removal) (string, error)
}

// removal holds the flags of "berth delete".
type removal struct{ force, purge bool }

// kind is a resource with its message type erased.
type kind resource[proto.Message]

func (r resource[M]) kind() kind {
	return kind{
		name: r.name, filters: r.filters, filterFor: r.filterFor, hidesEnded: r.hidesEnded, ifNone: r.ifNone, header: r.header, remove: r.remove,
		row: func(message proto.Message) []string {
			typed, _ := message.(M)
			return r.row(typed)
		},
		list: func(in invocation, s selection) ([]proto.Message, string, error) {
			page, next, err := r.list(in, s)
			return rpc.Each(page, func(message M) proto.Message { return message }), next, err
		},
		get: func(in invocation, id string) (proto.Message, error) { return r.get(in, id) },
	}
}

func (r resource[M]) print(in invocation, messages []M) error {
	if in.json {
		return printJSONArray(messages)
	}
	if len(messages) == 0 {
		progress("No %s. %s", plural(r.name), r.ifNone)
		return nil
	}
	return printTable(r.header, rpc.Each(messages, r.row))
}

func plural(name string) string {
	return name + mark(name == "match" || name == "alias", "e") + mark(name != "presence", "s")
}

func kindNames() []string { return rpc.Each(kinds, func(k kind) string { return plural(k.name) }) }

// findKind takes the singular or the plural.
func findKind(word string) (kind, error) {
	for _, k := range kinds {
		if strings.EqualFold(word, k.name) || strings.EqualFold(word, plural(k.name)) || strings.EqualFold(word, k.name+"s") {
			return k, nil
		}
	}
	return kind{}, usagef("there is no kind %s; %s", words.Quote(word), words.Hint(word, kindNames()))
}

// newest returns the latest limit records, or all if limit is zero, oldest first.
func (k kind) newest(in invocation, s selection, limit int) (messages []proto.Message, more bool, err error) {
	s.page = &berthv1.Page{NewestFirst: true}
	messages, err = readPages(s.page, limit, func() ([]proto.Message, string, error) { return k.list(in, s) })
	// Only the kinds with a history are listed in pages.
	if len(k.filters) > 0 {
		slices.Reverse(messages)
	}
	return messages, s.page.GetToken() != "", err
}

// completeNames completes an argument with the live records of a kind.
func completeNames(kindName string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		k, kindErr := findKind(kindName)
		berth, err := connectClient(command)
		if kindErr != nil || err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer berth.Close()
		ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
		defer cancel()
		messages, _, _ := k.newest(invocation{ctx: ctx, Client: berth}, selection{filter: &berthv1.Filter{LiveOnly: true}}, 200) // a shell has nowhere to show an error
		return rpc.Each(messages, func(message proto.Message) string { return k.row(message)[0] }), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeKindThenNames completes the first argument with choices, and the others with the records of that kind.
func completeKindThenNames(choices []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, partial string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return choices, cobra.ShellCompDirectiveNoFileComp
		}
		return completeNames(args[0])(command, args, partial)
	}
}

// withKind makes c a command whose first argument is a kind.
func withKind(c clientCommand, run func(in invocation, k kind, names []string) error) *cobra.Command {
	var k kind
	c.complete = completeKindThenNames(kindNames())
	c.check = func(args []string) (err error) {
		k, err = findKind(args[0])
		return err
	}
	c.run = func(in invocation) error { return run(in, k, in.args[1:]) }
	command := c.build()
	command.Long = fmt.Sprintf("%s.\n\nKinds: %s.", c.short, strings.Join(kindNames(), ", "))
	return command
}

func getCommand() *cobra.Command {
	filters := map[string]*string{}
	var all, live bool
	var limit int
	command := withKind(clientCommand{
		use: "get KIND [NAME]", short: "List records, or show one as a row", args: takes(1, 2), waits: true,
		example: "  berth get fleets\n  berth get servers --fleet duel --all\n  berth get seats SESSION -o json\n  berth get presence friends\n  berth get connections friends --live",
	}, func(in invocation, k kind, names []string) error {
		s := selection{by: map[string]string{}}
		for flag, value := range filters {
			if s.by[flag] = *value; *value != "" && !slices.Contains(k.filters, flag) {
				return usagef("%s cannot be filtered by --%s", plural(k.name), flag)
			}
		}
		if limit < 0 {
			return usagef("--limit must not be negative")
		}
		if len(names) == 1 && k.filterFor != nil && k.filterFor(names[0]) != "" {
			s.by[k.filterFor(names[0])] = names[0]
		} else if len(names) == 1 {
			message, err := k.get(in, names[0])
			if err != nil {
				return err
			}
			return resource[proto.Message](k).print(in, []proto.Message{message})
		}
		s.filter = &berthv1.Filter{State: s.by["state"], LiveOnly: live || k.hidesEnded && !all && s.by["state"] == ""}
		messages, more, err := k.newest(in, s, limit)
		if err != nil {
			return err
		}
		if more {
			defer progress("These are the newest %d. Use --limit 0 for all.", limit)
		}
		return resource[proto.Message](k).print(in, messages)
	})
	for _, flag := range []string{"fleet", "queue", "matchmaker", "world", "server", "session", "player", "state"} {
		filters[flag] = command.Flags().String(flag, "", "only those with this "+flag)
	}
	command.Flags().BoolVar(&all, "all", false, "also ended servers, failed backups and expired tokens")
	command.Flags().BoolVar(&live, "live", false, "only those that have not ended")
	command.Flags().IntVar(&limit, "limit", 1000, "only the newest `N`; 0 means all")
	command.MarkFlagsMutuallyExclusive("all", "live")
	return command
}

func describeCommand() *cobra.Command {
	return withKind(clientCommand{
		use: "describe KIND NAME", short: "Show all of one record", args: takes(2, 2),
		example: "  berth describe fleet duel\n  berth describe game openttd",
	}, func(in invocation, k kind, names []string) error {
		message, err := k.get(in, names[0])
		switch {
		case err != nil:
			return err
		case in.json:
			return printJSON(message)
		default:
			return printFields(message)
		}
	})
}

func deleteCommand() *cobra.Command {
	var how removal
	command := withKind(clientCommand{
		use: "delete KIND NAME...", short: "Delete, stop, end, abort, cancel, free or revoke records", args: takes(2, -1), waits: true,
		example: "  berth delete fleet duel --force\n  berth delete seat SEAT",
	}, func(in invocation, k kind, names []string) error { return k.removeAll(in, names, how) })
	command.Flags().BoolVar(&how.force, "force", false, "end a fleet's running sessions; disconnect a world's players; kill a server or a session's server at once")
	command.Flags().BoolVar(&how.purge, "purge", false, "also delete a world's files and backups")
	return command
}

// removeAll stops at the first refusal, and prints what it has done until then.
func (k kind) removeAll(in invocation, names []string, how removal) (err error) {
	if k.remove == nil {
		return usagef("%s cannot be deleted: what has ended goes after control's --retention", plural(k.name))
	}
	if how.purge && k.name != worlds.name {
		return usagef("--purge is only for worlds")
	}
	type removed struct {
		Kind  string `json:"kind"`
		ID    string `json:"id"`
		State string `json:"state"`
	}
	done := []removed{}
	for _, name := range names {
		var state string
		if state, err = k.remove(in, name, how); err != nil {
			break
		}
		if done = append(done, removed{k.name, name, state}); !in.json {
			err = printLine("%s %s: %s", k.name, name, state)
		}
	}
	if in.json && len(done) > 0 {
		return cmp.Or(printIndented(done), err)
	}
	return err
}
