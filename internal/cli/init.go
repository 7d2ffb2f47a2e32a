package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/schema"
	"github.com/berth/berth/internal/core/starter"
	"github.com/berth/berth/internal/core/words"
)

// initRun is one run of "berth init".
type initRun struct {
	starter.Draft
	file string
	// notes are what its user should know of the manifest.
	notes []string
}

func initCommand() *cobra.Command {
	var run initRun
	command := &cobra.Command{
		Use:   "init [flags] (PRESET | -- COMMAND...)",
		Short: "Write a first manifest for a preset or for your own server",
		Example: `  berth init teeworlds
  berth init openttd --world
  berth init -- ./my-server --port 7777
  berth init --sdk berth -f - -- node server.js`,
		ValidArgs: words.Keys(manifest.Presets()), Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("port") && (run.Port < 1 || run.Port > 65535) {
				return usagef("--port must be between 1 and 65535")
			}
			if err := run.choose(args, command.ArgsLenAtDash()); err != nil {
				return err
			}
			return run.write()
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf(`%w; your server's own flags go after "--"`, err)
	})
	flags := command.Flags()
	flags.StringVarP(&run.file, "file", "f", "berth.yaml", "the `FILE` to create, or - for standard output")
	flags.BoolVar(&run.World, "world", false, "a world, which keeps its files and sleeps, instead of a fleet")
	flags.StringVar(&run.Name, "name", "", "the fleet's or world's `NAME` (default: the preset's or the program's)")
	flags.IntVar(&run.Port, "port", 0, "a world's public port, and the `NUMBER` in COMMAND that is the server's port (default: the usual one, or what follows --port)")
	flags.StringVar(&run.ReadyLine, "ready", "", "a `REGEXP` for the line with which COMMAND says that it is ready (default: its first)")
	flags.StringVar((*string)(&run.SDK), "sdk", "", "instead, the `SDK` that COMMAND uses: "+strings.Join(run.SDK.Choices(), ", "))
	return command
}

// choose fills in the draft. dash counts the arguments before "--", and is negative without one.
func (r *initRun) choose(args []string, dash int) error {
	if !utf8.ValidString(strings.Join(args, " ") + " " + r.ReadyLine) {
		return usagef("an argument is not UTF-8 text")
	}
	if r.file == "" || strings.EqualFold(filepath.Ext(r.file), ".json") {
		return usagef("-f must name a YAML file, such as berth.yaml, or be -")
	}
	if err := words.CheckName("the name", cmp.Or(r.Name, "unset")); err != nil {
		return usageError{err}
	}
	switch {
	case len(args) == 0:
		return usagef("name a preset, or a command after \"--\"\n%s", presetList())
	case dash == 0:
		return r.chooseCommand(args)
	case len(args) > 1:
		return usagef(`name either one preset, or a command after "--", as in: berth init -- ./my-server --port 7777`)
	default:
		return r.choosePreset(args[0])
	}
}

func (r *initRun) choosePreset(name string) error {
	r.Preset = strings.ToLower(name)
	guide, known := starter.Guides[r.Preset]
	if !known {
		hint := words.Hint(name, words.Keys(starter.Guides))
		if !strings.HasSuffix(hint, "?") {
			hint = `a command goes after "--"`
		}
		return usagef("there is no preset %s; %s\n%s", words.Quote(name), hint, presetList())
	}
	r.Name, r.World = cmp.Or(r.Name, r.Preset), r.World || guide.Imported
	switch {
	case r.SDK != "" || r.ReadyLine != "":
		return usagef("--ready and --sdk are for a command; a preset knows when its game is ready")
	case r.Port != 0 && !r.World:
		return usagef("--port needs --world here: each server of a fleet gets a free port")
	}
	r.note("%s needs %s.", r.Preset, guide.Needs)
	if !manifest.Presets()[r.Preset].Players.Promoted {
		r.note("This preset is untried: it was written without running the game.")
	}
	return nil
}

func presetList() string {
	lines := []string{"The presets, and what each needs:"}
	for _, name := range words.Keys(starter.Guides) {
		lines = append(lines, fmt.Sprintf("  %-13s %s", name, starter.Guides[name].Needs))
	}
	return strings.Join(lines, "\n")
}

func (r *initRun) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *initRun) write() error {
	text, err := r.Text()
	if err != nil {
		return err
	}
	if _, err := manifest.Parse(manifest.File{Name: "the new manifest", Dir: "/", Content: []byte(text)}); err != nil {
		return usageError{err}
	}
	if r.file == "-" {
		_, err = os.Stdout.WriteString(text)
		r.note("For your editor, run beside the manifest: berth schema > %s", schema.FileName)
	} else {
		err = r.createFiles(text)
	}
	if err != nil {
		return err
	}
	for _, note := range r.notes {
		progress("%s", note)
	}
	r.sayWhatIsNext()
	return nil
}

func (r *initRun) createFiles(text string) error {
	if err := createNew(r.file, []byte(text)); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and stays as it is; name another file with -f, or print the manifest with -f -", r.file)
	} else if err != nil {
		return err
	}
	progress("Wrote %s.", r.file)
	encoded, err := schema.JSON()
	if err != nil {
		return err
	}
	beside := filepath.Join(filepath.Dir(r.file), schema.FileName)
	if err := createNew(beside, encoded); err == nil {
		progress("Wrote %s, with which editors complete and check it.", beside)
	} else if !errors.Is(err, fs.ErrExist) {
		progress("warning: editors will find no schema: %v", err)
	}
	return nil
}

// createNew writes a file that does not exist yet, whole or not at all.
func createNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

var plainPath = regexp.MustCompile(`^[\w./:+-]+$`)

func (r *initRun) sayWhatIsNext() {
	file := r.file
	if file == "-" {
		file = "FILE"
	} else if !plainPath.MatchString(file) {
		file = "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	}
	progress("")
	progress("Start Berth with it, or use \"berth apply -f\" if Berth runs already:")
	progress("  berth up -f %s", file)
	progress("Then, in another terminal:")
	if starter.Guides[r.Preset].Imported {
		progress("  berth world import %s DIRECTORY", r.Name)
	}
	if r.World {
		progress("  berth get worlds    # players connect to port %d", r.PublicPort())
	} else {
		progress("  berth spawn %s", r.Name)
	}
}
