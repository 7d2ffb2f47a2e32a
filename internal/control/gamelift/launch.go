package gamelift

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
)

const (
	// gameDir is where GameLift installs a build on Linux.
	gameDir  = "/local/game"
	mainPort = "game"
)

var (
	inGameDir     = regexp.MustCompile(`(^|[=:,])` + gameDir + `(/|$)`)
	windowsDir    = regexp.MustCompile(`(?i)^C:\\game\\`)
	digitsOrOther = regexp.MustCompile(`\d+|\D+`)
	// portFlag matches the text before a port's number.
	portFlag = regexp.MustCompile(`(?i)(^| )[-+/]{0,2}port[ =:]$`)
)

var errDifferentProcesses = fault.Unsupported.Errorf("ServerProcesses may differ only in port numbers: make a fleet for each program, or put {{port.NAME}} in the Parameters of one entry")

// commandOf returns the one command that stands for all of a managed fleet's processes, with placeholders for ports and the build.
func commandOf(processes []serverProcess) ([]string, error) {
	commands := make([][]string, len(processes))
	for i, process := range processes {
		arguments, err := splitParameters(process.Parameters)
		if err != nil {
			return nil, err
		}
		program := process.LaunchPath
		if windowsDir.MatchString(program) {
			program = strings.ReplaceAll(windowsDir.ReplaceAllString(program, gameDir+"/"), `\`, "/")
		}
		if !strings.HasPrefix(program, gameDir+"/") {
			return nil, fault.Invalid.Errorf(`LaunchPath must start with %s/ or C:\game\, which stand for the build's directory`, gameDir)
		}
		if commands[i] = append([]string{program}, arguments...); len(commands[i]) != len(commands[0]) || program != commands[0][0] {
			return nil, errDifferentProcesses
		}
	}
	command, err := withPortNames(commands)
	return each(command, inBuild), err
}

// withPortNames takes for a port each number in which commands differ, and the one after a flag called port.
func withPortNames(commands [][]string) (merged []string, err error) {
	// Until it has its name, a port stands among the pieces as NUL and its entry of ports.
	// ports has each port's numbers in all commands. main is the one of them that players connect to.
	var ports []string
	var main string
	pieces := make([][]string, len(commands[0]))
	for at := range pieces {
		split := each(commands, func(command []string) []string { return digitsOrOther.FindAllString(command[at], -1) })
		if slices.ContainsFunc(split, func(other []string) bool { return len(other) != len(split[0]) }) {
			return nil, errDifferentProcesses
		}
		for i := range split[0] {
			values := each(split, func(other []string) string { return other[i] })
			piece, differ := strings.Join(values, " "), len(slices.Compact(slices.Clone(values))) > 1
			flagged := at > 0 && portFlag.MatchString(commands[0][at-1]+" "+strings.Join(split[0][:i], ""))
			switch isPort := !slices.ContainsFunc(values, isNoPort); {
			case differ && !isPort:
				return nil, errDifferentProcesses
			case isPort && (differ || flagged):
				if ports = append(ports, piece); flagged {
					main = cmp.Or(main, piece)
				}
				pieces[at] = append(pieces[at], "\x00"+piece)
			default:
				pieces[at] = append(pieces[at], values[0])
			}
		}
	}
	names := map[string]string{}
	for _, port := range slices.Concat([]string{main}, ports) {
		if port != "" && names["\x00"+port] == "" {
			names["\x00"+port] = "{{port." + strings.TrimSuffix(fmt.Sprint(mainPort, "-", len(names)+1), "-1") + "}}"
		}
	}
	return each(pieces, func(argument []string) string {
		return strings.Join(each(argument, func(piece string) string { return cmp.Or(names[piece], piece) }), "")
	}), nil
}

func isNoPort(text string) bool {
	number, err := strconv.Atoi(text)
	return err != nil || number < 1024 || number > fleet.HighestPort
}

func inBuild(argument string) string {
	return inGameDir.ReplaceAllString(argument, "${1}"+game.InBuild+"${2}")
}
