package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/simulation"
	"github.com/berth/berth/internal/core/words"
)

// simulateOptions are the flags of "berth rules simulate". A zero leaves the choice to the rule set.
type simulateOptions struct {
	tickets, timeout    string
	attributes, regions []string
	players             int
	rate, parties       float64
	seed                uint64
}

func rulesSimulateCommand() *cobra.Command {
	var options simulateOptions
	command := &cobra.Command{
		Use: "simulate FILE", Short: "Run the matcher on virtual time, and report waits, balance and blocking rules", Args: takes(1, 1),
		Example: "  berth rules simulate duel.json --tickets monday.jsonl -o json\n" +
			"  berth rules simulate duel.json --players 5000 --rate 2 --attribute 'skill=normal(1500,300)'",
		RunE: func(command *cobra.Command, args []string) error { return options.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&options.tickets, "tickets", "", "read tickets from `FILE`: on each line StartMatchmaking's input, and At, its arrival in seconds")
	flags.IntVar(&options.players, "players", 0, "make up `N` players (default: enough for 20 matches, and at least 1000)")
	flags.Float64Var(&options.rate, "rate", 0, "`N` players arrive in a second (default: half a match, and at least 5)")
	flags.Uint64Var(&options.seed, "seed", 1, "another `NUMBER` gives other players")
	flags.Float64Var(&options.parties, "parties", 0, "the `SHARE` of tickets, 0 to 1, that are parties of 2 to 4")
	flags.StringArrayVar(&options.attributes, "attribute", nil, "draw an attribute as `NAME=HOW`: normal(1500,300), uniform(1,10), choice(tank:1,dps:3) or some(dust:0.8,ice:0.3); may be repeated")
	flags.StringSliceVar(&options.regions, "regions", nil, "the `REGIONS` that can host a match, with commas between (default: any)")
	flags.StringVar(&options.timeout, "timeout", "", "a ticket gives up after this `DURATION` (default: none with --tickets, else long enough for every expansion)")
	addOutputFlag(command)
	return command
}

func (o simulateOptions) run(command *cobra.Command, path string) error {
	asJSON, err := wantsJSON(command)
	if err != nil {
		return err
	}
	settings, err := o.settings()
	if err = errors.Join(err, o.check(command.Flags().Changed, path)); err != nil {
		return err
	}
	rules, _ := readRuleSet(path)
	if rules == nil {
		return fmt.Errorf("%s is not a valid rule set", inputName(path))
	}
	var tickets []simulation.Ticket
	if o.tickets != "" {
		tickets, err = readTickets(o.tickets)
	} else {
		tickets, err = o.makeUpTickets(rules, &settings)
	}
	if err != nil {
		return err
	}
	report := newSimulationReport(rules, tickets, simulation.Run(rules, tickets, settings))
	report.showRefusals()
	if asJSON {
		return printIndented(report)
	}
	return report.print()
}

// check finds wrong usage.
func (o simulateOptions) check(given func(flag string) bool, path string) error {
	for _, flag := range []string{"players", "rate", "seed", "parties", "attribute"} {
		if given("tickets") && given(flag) {
			return usagef("--%s describes made-up players, so it cannot go with --tickets", flag)
		}
	}
	switch {
	case given("tickets") && o.tickets == "":
		return usagef("--tickets needs the name of a file")
	case path == "-" && o.tickets == "-":
		return usagef("only one file can be standard input")
	case given("players") && (o.players < 1 || o.players > simulation.MaxTickets):
		return usagef("--players must be 1 to %d", simulation.MaxTickets)
	case given("rate") && !(o.rate >= 0.001 && o.rate <= 1e9):
		return usagef("--rate must be 0.001 to 1000000000 players a second")
	case !(o.parties >= 0 && o.parties <= 1):
		return usagef("--parties must be a share from 0 to 1, such as 0.2")
	}
	return nil
}

func (o simulateOptions) settings() (settings simulation.Options, err error) {
	const mostRegions, longestTimeout = 64, 365 * 24 * time.Hour
	for _, region := range o.regions {
		region = strings.ToLower(strings.TrimSpace(region))
		if err := words.CheckName("the region", region); err != nil {
			return settings, usageError{err}
		}
		if !slices.Contains(settings.Regions, region) {
			settings.Regions = append(settings.Regions, region)
		}
	}
	if len(settings.Regions) > mostRegions {
		return settings, usagef("--regions may name %d regions", mostRegions)
	}
	if o.timeout == "" {
		return settings, nil
	}
	written := o.timeout
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		written += "s"
	}
	if settings.Timeout, err = time.ParseDuration(written); err != nil || settings.Timeout <= 0 || settings.Timeout > longestTimeout {
		return settings, usagef("--timeout %s must be a time such as 90s or 5m, above zero and at most a year", words.Quote(o.timeout))
	}
	return settings, nil
}

func readTickets(path string) ([]simulation.Ticket, error) {
	content, err := readUpTo(path, simulation.MaxFileBytes+1)
	if err != nil {
		return nil, err
	}
	tickets, findings := simulation.ReadTickets(inputName(path), content)
	showFindings(findings.Warnings())
	if len(tickets)+len(findings) == 0 {
		progress("warning: %s has no tickets", inputName(path))
	}
	return tickets, findings.Err()
}

// makeUpTickets also gives the run its default timeout, and shows what it assumed in the form of flags.
func (o simulateOptions) makeUpTickets(rules *flexmatch.RuleSet, settings *simulation.Options) ([]simulation.Ticket, error) {
	population := simulation.DefaultPopulation(rules)
	population.Seed, population.Parties = o.seed, o.parties
	if o.players > 0 {
		population.Players = o.players
	}
	if o.rate > 0 {
		population.Rate = o.rate
	}
	if settings.Regions != nil {
		population.Regions = settings.Regions
	}
	if settings.Timeout == 0 {
		settings.Timeout = simulation.DefaultTimeout(rules)
	}
	for _, flag := range o.attributes {
		if err := population.Draw(rules, flag); err != nil {
			return nil, usagef("--attribute %v", err)
		}
	}
	regions := ""
	if population.Regions != nil {
		regions = " --regions " + strings.Join(population.Regions, ",")
	}
	progress("Made-up players: --players %d --rate %v --parties %v --seed %d --timeout %v%s",
		population.Players, population.Rate, population.Parties, population.Seed, settings.Timeout, regions)
	for _, attribute := range rules.Attributes {
		progress("  --attribute '%s=%s'", attribute.Name, population.Attributes[attribute.Name])
	}
	return population.Tickets(rules), nil
}
