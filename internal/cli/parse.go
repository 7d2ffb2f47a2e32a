package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// parseOptions are the flags of "berth logs parse".
type parseOptions struct {
	game, times, date string
	manifests         []string
	leaveOpen, raw    bool
}

func parseCommand() *cobra.Command {
	var options parseOptions
	command := &cobra.Command{
		Use: "parse --game NAME FILE", Short: "List the player sessions that a game's log template finds in a file", Args: takes(1, 1),
		Example: "  berth logs parse --game minetest debug.txt\n  berth logs friends -o json | berth logs parse --game mine -f mine.yaml --leave-open -",
		RunE:    func(command *cobra.Command, args []string) error { return options.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&options.game, "game", "", "use the template of the game `NAME`: one in -f, a preset, or one that was applied")
	flags.StringArrayVarP(&options.manifests, "file", "f", nil, "look for the game in this manifest `FILE`; may be repeated")
	flags.StringVar(&options.times, "times", "", "a `FILE` that says when each line was read, one RFC 3339 time to a line")
	flags.StringVar(&options.date, "date", "", "the log's first day, as `YYYY-MM-DD`, for a game that prints times without a date")
	flags.BoolVar(&options.leaveOpen, "leave-open", false, "the log is still being written, so its end ends no session")
	flags.BoolVar(&options.raw, "raw", false, "every line is the game's own, even if it starts like one that Berth has stamped")
	addOutputFlag(command)
	flags.String("project", "", "look for the game in this `PROJECT` (default: BERTH_PROJECT, or the token's own)")
	return command
}

func (o parseOptions) run(command *cobra.Command, path string) error {
	asJSON, formatErr := wantsJSON(command)
	state, err := o.check(path)
	if err := cmp.Or(formatErr, err); err != nil {
		return err
	}
	template, err := o.template(command)
	if err != nil {
		return err
	}
	if template.Empty() {
		return fmt.Errorf(`game %s has no log template; give it "players" with rules`, words.Quote(o.game))
	}
	parser, err := gamelog.Compile(template)
	if err != nil {
		return err
	}
	found := stayList{index: map[string]int{}}
	lines, err := readLog(path, o.times, o.raw, func(line gamelog.Line) { found.add(parser.Feed(&state, o.game, line)) })
	if err != nil {
		return err
	}
	if !o.leaveOpen {
		found.add(state.CloseAll(state.Latest(), "the log ended, which counts as the server's exit"))
	}
	stays := found.byStart()
	remarkOn(stays, state.Skipped(), lines)
	if asJSON {
		return printStaysAsJSON(stays)
	}
	return printStays(stays)
}

// check finds wrong usage, and returns the state that the log starts from.
func (o parseOptions) check(path string) (gamelog.State, error) {
	inputs := append([]string{path, o.times}, o.manifests...)
	date, err := time.Parse(time.DateOnly, o.date)
	switch {
	case o.game == "":
		err = usagef("--game NAME is required; the presets are %s", strings.Join(words.Keys(manifest.PresetTemplates()), ", "))
	case len(slices.DeleteFunc(inputs, func(input string) bool { return input != "-" })) > 1:
		err = usagef("only one file can be standard input")
	case o.date == "":
		return gamelog.State{}, nil
	case err != nil:
		err = usagef("--date %s must be a day in the form YYYY-MM-DD", words.Quote(o.date))
	}
	return gamelog.StateOn(date), err
}

// template asks the running Berth only if no manifest was given and no preset has the name.
func (o parseOptions) template(command *cobra.Command) (gamelog.Template, error) {
	_, declared, err := readManifests(o.manifests)
	if err != nil {
		return gamelog.Template{}, err
	}
	names := words.Keys(manifest.PresetTemplates())
	for _, game := range declared.Games {
		if game.Name == o.game {
			return game.Spec.Players, nil
		}
		names = append(names, game.Name)
	}
	if template, ok := manifest.PresetTemplates()[strings.ToLower(o.game)]; ok {
		return template, nil
	}
	unknown := fmt.Sprintf("no preset or manifest has the game %s; %s", words.Quote(o.game), words.Hint(o.game, names))
	if len(o.manifests) > 0 {
		return gamelog.Template{}, errors.New(unknown)
	}
	template, err := appliedTemplate(command, o.game)
	if err != nil {
		err = fmt.Errorf("%s\nlooking among the applied games: %s", unknown, explain(err))
	}
	return template, err
}

func appliedTemplate(command *cobra.Command, name string) (gamelog.Template, error) {
	berth, err := connectClient(command)
	if err != nil {
		return gamelog.Template{}, err
	}
	defer berth.Close()
	ctx, cancel := context.WithTimeout(command.Context(), callTimeout)
	defer cancel()
	response, err := berth.GetGame(ctx, &berthv1.GetGameRequest{Name: name})
	if err != nil {
		return gamelog.Template{}, err
	}
	var spec struct{ Players gamelog.Template }
	encoded, err := encodeJSON(response.GetGame().GetSpec())
	if err == nil {
		err = json.Unmarshal(encoded, &spec)
	}
	return spec.Players, err
}
