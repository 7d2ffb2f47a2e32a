package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/starter"
	"github.com/berth/berth/internal/core/words"
)

// chooseCommand drafts a game that does what command does when it is typed in the working directory.
func (r *initRun) chooseCommand(command []string) error {
	switch {
	case r.SDK != game.NoSDK && !slices.Contains(r.SDK.Choices(), string(r.SDK)):
		return usagef("there is no SDK %s; %s", words.Quote(string(r.SDK)), words.Hint(string(r.SDK), r.SDK.Choices()))
	case strings.Contains(command[0], "=") && !isFile(command[0]):
		return usagef("%s is a variable, not a program; leave it out, and add it under env in the manifest", words.Quote(command[0]))
	case r.SDK != game.NoSDK && r.ReadyLine != "":
		return usagef("set --ready or --sdk, not both")
	case r.SDK != game.NoSDK && r.World:
		return usagef("--sdk does not go with --world: an SDK hosts sessions in a fleet")
	}
	r.Name, r.Port = cmp.Or(r.Name, starter.NameOf(command)), cmp.Or(r.Port, starter.FindPort(command))
	here, err := r.workingDirectory()
	if err != nil {
		return err
	}
	if !r.World {
		r.Directory = starter.Template(here)
	}
	r.Command = starter.Templates(command, r.Port)
	for i, argument := range command {
		if r.isLocalPath(i, argument) {
			r.Command[i] = starter.Template(here + "/" + strings.TrimPrefix(filepath.ToSlash(argument), "./"))
		}
	}
	r.noteDoubts(command)
	return nil
}

// workingDirectory returns it as the manifest has to name it.
func (r *initRun) workingDirectory() (string, error) {
	if filepath.Dir(r.file) == "." {
		return ".", nil
	}
	here, err := os.Getwd()
	return filepath.ToSlash(here), err
}

// isLocalPath reports whether the argument at place has to be found from the working directory. A world runs elsewhere, so its files are among them.
func (r *initRun) isLocalPath(place int, argument string) bool {
	slashed := filepath.ToSlash(argument)
	switch {
	case filepath.IsAbs(argument) || strings.HasPrefix(argument, "{{dir}}"):
		return false
	case strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../") || place == 0 && strings.Contains(slashed, "/"):
		return true
	case place == 0:
		return isFile(argument) && !isProgram(argument)
	default:
		return r.World && isFile(argument)
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isProgram looks where an agent does.
func isProgram(name string) bool {
	return slices.ContainsFunc([]string{"", "/usr/local/games/", "/usr/games/"}, func(dir string) bool {
		_, err := exec.LookPath(dir + name)
		return err == nil
	})
}

func (r *initRun) noteDoubts(command []string) {
	if !isProgram(command[0]) && !isProgram("./"+command[0]) {
		r.note("warning: %s is no program that can be run here; it has to be one on each node.", words.Quote(command[0]))
	}
	switch usesPort := (game.Spec{Command: r.Command}).Uses("port.game"); {
	case !usesPort && r.SDK != game.NoSDK:
	case !usesPort:
		r.note("warning: no port was found in the command, so the server has to read BERTH_PORT_GAME. Otherwise write {{port.game}} where its port goes.")
	case r.Port != 0:
		r.note("Port %d in the command became {{port.game}}, which Berth picks.", r.Port)
	}
	if strings.Contains(strings.Join(r.Command, " "), starter.Template("{{")) {
		r.note("Braces in the command stay text. Edit the manifest if you meant a placeholder.")
	}
	if r.SDK == game.NoSDK && r.ReadyLine == "" {
		r.note("The server counts as ready at its first line of output. Set ready.log to the line that says that it listens.")
	}
	if r.World {
		r.note("The world runs in a directory of its own. \"berth world import\" copies files there.")
	}
}
