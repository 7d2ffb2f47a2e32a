package docs_test

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/cli" //nolint:depguard // the manual stands above the command
)

// commonFlag matches the rows of the flags that the head of the page explains.
var commonFlag = regexp.MustCompile(`--output FORMAT.*text or json|--project .*BERTH_PROJECT`)

func commandsPage(*testing.T) string {
	page, root := commandList{owners: map[string]string{}}, cli.Tree()
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		// "up" has the flags of both other roles, so it goes first.
		commands := slices.Clone(root.Commands())
		if at := slices.IndexFunc(commands, func(c *cobra.Command) bool { return c.Name() == "up" }); at > 0 {
			commands = slices.Concat(commands[at:at+1], commands[:at], commands[at+1:])
		}
		for _, command := range commands {
			if command.GroupID == group.ID {
				page.add(command)
			}
		}
	}
	return page.String()
}

type commandList struct {
	strings.Builder
	// owners has, for each row of a flag, the command that it was first shown under.
	owners map[string]string
}

func (l *commandList) add(command *cobra.Command) {
	if command.Hidden {
		return
	}
	if !onlyHoldsOthers(command) {
		fmt.Fprintf(l, "\n### %s\n\n", command.CommandPath())
		if usage := strings.TrimSuffix(command.UseLine(), " [flags]"); usage != command.CommandPath() {
			fmt.Fprintf(l, "`%s`: ", usage)
		}
		fmt.Fprintf(l, "%s.\n", cell(command.Short))
		if _, kinds, ok := strings.Cut(command.Long, "Kinds: "); ok && command.Name() == "get" {
			fmt.Fprintln(l, "Kinds:", kinds)
		}
		l.addFlags(command)
	}
	for _, child := range command.Commands() {
		l.add(child)
	}
}

func (l *commandList) addFlags(command *cobra.Command) {
	var rows, earlier []string
	repeated := map[string][]string{}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		row := flagRow(flag)
		if flag.Hidden || commonFlag.MatchString(row) {
			return
		}
		owner, seen := l.owners[row]
		if !seen {
			l.owners[row], rows = command.CommandPath(), append(rows, row)
			return
		}
		if repeated[owner] == nil {
			earlier = append(earlier, owner)
		}
		repeated[owner] = append(repeated[owner], "`--"+flag.Name+"`")
	})
	for _, owner := range earlier {
		fmt.Fprintf(l, "As for [`%s`](#%s): %s.\n", owner, anchorOf(owner), strings.Join(repeated[owner], ", "))
	}
	if len(rows) > 0 {
		fmt.Fprintf(l, "\n| Flag | Meaning |\n|---|---|\n%s", strings.Join(rows, ""))
	}
}

func flagRow(flag *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(flag)
	// Where the usage names no value, pflag gives its type.
	value = cmp.Or(map[string]string{"string": "TEXT", "int": "N", "int32": "N"}[value], strings.ToUpper(value))
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default: " + flag.DefValue + ")"
	}
	return fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(name, "|", `\|`), cell(usage))
}

func onlyHoldsOthers(command *cobra.Command) bool {
	return command.HasSubCommands() && command.Use == command.Name() && !command.HasAvailableLocalFlags()
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	quoted      = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	// berthLine finds berth where a shell would run it, and takes its arguments.
	berthLine = regexp.MustCompile(`(?m)(?:^ *(?:\$ )?|&& |\| |\(|sudo |in_control |go run \./cmd/)(?:bin/)?berth( [^|;&()<>#\n]*)`)
)

// commandLines returns the arguments of each berth command in a piece of shell.
func commandLines(shell string) (lines [][]string) {
	shell = quoted.ReplaceAllString(strings.ReplaceAll(shell, "\\\n", " "), "TEXT")
	for _, match := range berthLine.FindAllStringSubmatch(shell, -1) {
		lines = append(lines, strings.Fields(match[1]))
	}
	return lines
}

// checkCommandLine holds a line against the real commands. One that is whole must also have valid values, and enough arguments.
func checkCommandLine(args []string, whole bool) error {
	root := cli.Tree()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	command, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	// A word in capitals stands for any command.
	if (onlyHoldsOthers(command) || command == root) && len(rest) > 0 && rest[0] != strings.ToUpper(rest[0]) && rest[0][0] != '-' {
		return fmt.Errorf("%s has no command %s", command.CommandPath(), rest[0])
	}
	command.InitDefaultHelpFlag()
	for _, word := range rest {
		name, _, _ := strings.Cut(strings.Trim(word, "[]"), "=")
		if name == "--" {
			break
		}
		long, isLong := strings.CutPrefix(name, "--")
		if isLong && command.Flags().Lookup(long) == nil || !isLong && len(name) == 2 && name[0] == '-' && command.Flags().ShorthandLookup(name[1:]) == nil {
			return fmt.Errorf("%s has no flag %s", command.CommandPath(), name)
		}
	}
	if !whole || slices.Contains(rest, "--help") {
		return nil
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	return errors.Join(command.ValidateArgs(command.Flags().Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
}

func TestEveryCommandLineIsReal(t *testing.T) {
	checked := 0
	for _, page := range pages() {
		check := func(shell string, whole bool) {
			for _, args := range commandLines(shell) {
				checked++
				if err := checkCommandLine(args, whole); err != nil {
					t.Errorf("%s: berth %s: %v", page, strings.Join(args, " "), err)
				}
			}
		}
		for _, block := range fencedBlock.FindAllStringSubmatch(read(t, page), -1) {
			if block[1] == "sh" || block[1] == "console" {
				check(block[2], true)
			}
		}
		for _, span := range matches("`([^`\n]+)`", prose(t, page)) {
			check(span, false)
		}
	}
	if checked < 100 {
		t.Errorf("found only %d command lines", checked)
	}
}

func TestWrongCommandLinesAreFound(t *testing.T) {
	for shell, want := range map[string]string{
		"berth sprawn duel":                            "has no command sprawn",
		"X=$(berth world slep friends)":                "has no command slep",
		"cd x && berth spawn duel \\\n  --regoin eu":   "has no flag --regoin",
		"go run ./cmd/berth up -z":                     "has no flag -z",
		"berth reserve 'a session' | cat":              "usage: berth reserve",
		"sudo berth drain paris --deadline soon # why": `invalid argument "soon"`,
	} {
		if err := checkCommandLine(commandLines(shell)[0], true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", shell, err, want)
		}
	}
}
