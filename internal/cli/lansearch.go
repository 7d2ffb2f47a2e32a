package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/rpc"
	"github.com/berth/berth/lan"
)

// lanResult is a search's result as the CLI prints it. A game's own server has no host, term or topology.
type lanResult struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Slots   int    `json:"slots"`
	Players int    `json:"players"`
	// OpenSlots are free for those without an invitation.
	OpenSlots int         `json:"openSlots"`
	Password  bool        `json:"password"`
	Params    shownParams `json:"params"`
	Host      string      `json:"host,omitempty"`
	Term      int         `json:"term,omitempty"`
	Topology  string      `json:"topology,omitempty"`
}

func lanResultOf(r lan.Result) lanResult {
	shown := lanResult{
		ID: r.ID, Name: r.Title, Address: r.Address.String(), Slots: r.PublicSlots + r.PrivateSlots, Players: r.PublicUsed + r.PrivateUsed,
		OpenSlots: max(r.PublicSlots-r.PublicUsed, 0), Password: r.Password, Params: shownParams(r.Params), Host: r.Host, Term: r.Term,
	}
	if r.Host != "" {
		shown.Topology = topologyNames[r.Topology]
	}
	return shown
}

func (r lanResult) row() []string {
	entry := ""
	switch {
	case r.Players >= r.Slots:
		entry = "full"
	case r.OpenSlots == 0:
		entry = "invitation"
	case r.Password:
		entry = "password"
	}
	return []string{r.Name, r.Address, fmt.Sprintf("%d/%d", r.Players, r.Slots), entry, r.Params.String()}
}

func lanSearchCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "search", Short: `Find lobbies, and the sessions and worlds of "berth up --lan"`, Args: takes(0, 0),
		Example: "  berth lan search --where map=dm1 --where 'rounds>=3'",
	}
	var config lan.SearchConfig
	common, flags := &lanFlags{}, command.Flags()
	flags.IntVar(&config.Port, "port", defaultSearchPort, "the hosts' search `PORT`")
	conditions := flags.StringArray("where", nil, "only those whose parameter meets `KEY=VALUE`, or != < <= > >=; the types have to agree; may be repeated")
	flags.StringVar(&config.Address, "address", "", "ask only the machine with this name or IPv4 `ADDRESS` (default: broadcast on every interface)")
	flags.IntVar(&config.Limit, "limit", lan.MaxLimit, "stop at `N` results")
	durationFlag(flags, &config.Timeout, "timeout", lan.DefaultTimeout, "stop after this long")
	return common.runWith(command, func(ctx context.Context, _ []string) error {
		if config.Limit < 1 || config.Limit > lan.MaxLimit || config.Timeout <= 0 {
			return usagef("--limit must be between 1 and %d, and --timeout above zero", lan.MaxLimit)
		}
		for _, condition := range *conditions {
			filter, err := parseFilter(condition)
			if err != nil {
				return err
			}
			config.Filters = append(config.Filters, filter)
		}
		config.Protocol = common.protocol
		results, err := lan.Search(ctx, config)
		// Ctrl-C only cuts the wait short.
		if err != nil && ctx.Err() == nil {
			return err
		}
		found := append([]lanResult{}, rpc.Each(results, lanResultOf)...)
		slices.SortFunc(found, func(a, b lanResult) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
		switch {
		case common.json:
			return printStrangersJSON(found, "  ")
		case len(found) == 0 && len(config.Filters) > 0:
			progress("Nothing on port %d meets the conditions. Keys must be exact, and types count: 1 is compared only with integers, and 1.0 only with floats.", config.Port)
			return nil
		case len(found) == 0:
			progress("Nothing was found on port %d.", config.Port)
			return nil
		}
		return printTable([]string{"NAME", "ADDRESS", "PLAYERS", "ENTRY", "PARAMETERS"}, rpc.Each(found, lanResult.row))
	})
}
