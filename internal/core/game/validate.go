package game

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxArguments = 256
	maxPorts     = 16
	maxEntries   = 128
	maxPath      = 1024
	maxFileBytes = 256 << 10
)

// MaxConsoleLine bounds a line for a game's standard input.
const MaxConsoleLine = 8 << 10

var variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Validate lists everything that would keep a server of this game from running.
func (s Spec) Validate() fault.Problems {
	var problems fault.Problems
	s.validateProcess(&problems)
	s.validateImage(&problems)
	s.validateFiles(&problems)
	s.validateReady(&problems)
	s.validateStop(&problems)
	s.validateSaving(&problems)
	s.validateBounds(&problems)
	s.validateTemplates(&problems)
	return append(problems, s.Players.Validate()...)
}

// Warnings lists what is allowed, but often a mistake.
func (s Spec) Warnings() (warnings []string) {
	for _, name := range words.Keys(s.Ports) {
		if s.Ready.SDK == NoSDK && !s.Uses("port."+name) {
			warnings = append(warnings, fmt.Sprintf("nothing uses {{port.%s}}, so players reach the game only if it reads %s", name, PortVariable(name)))
		}
	}
	return warnings
}

func (s Spec) validateProcess(problems *fault.Problems) {
	if len(s.Command) == 0 && !s.InPod() || len(s.Command) > 0 && s.Command[0] == "" {
		problems.Addf("command", `is required: the program and its arguments, such as ["./server", "--port", "{{port.game}}"]`)
	}
	variables := map[string]string{}
	for _, name := range words.Keys(s.Ports) {
		problems.Check("ports."+name, words.CheckName("the port name", name))
		if other, taken := variables[PortVariable(name)]; taken {
			problems.Addf("ports."+name, "would share the variable %s with port %s", PortVariable(name), other)
		}
		variables[PortVariable(name)] = name
	}
	for _, name := range words.Keys(s.Env) {
		checkVariable("env."+name, name, problems)
	}
	for _, name := range words.Keys(s.Secrets) {
		checkVariable("secrets."+name, name, problems)
		if s.Secrets[name] == "" {
			problems.Addf("secrets."+name, "must be the path of a file on the node")
		}
	}
	for _, name := range words.Keys(s.Defaults) {
		problems.Check("defaults."+name, words.CheckLine("the value", s.Defaults[name], MaxConsoleLine))
	}
}

func checkVariable(field, name string, problems *fault.Problems) {
	switch {
	case !variablePattern.MatchString(name):
		problems.Addf(field, "a variable's name must be letters, digits and underscores")
	case name == "GAMELIFT_COMPUTE_TYPE":
		problems.Addf(field, "must not be set: it can send the GameLift SDK to a cloud metadata address")
	}
}

func (s Spec) validateFiles(problems *fault.Problems) {
	total := 0
	for _, name := range words.Keys(s.Files) {
		if !fs.ValidPath(name) || name == "." || len(name) > maxPath || strings.ContainsAny(name, `\:`) {
			problems.Addf("files."+name, "must be a path inside the server's directory, such as config/server.cfg, of at most %d bytes", maxPath)
		}
		for dir := path.Dir(name); len(name) <= maxPath && dir != "." && dir != "/"; dir = path.Dir(dir) {
			if _, isFile := s.Files[dir]; isFile {
				problems.Addf("files."+name, "lies inside %s, which is itself a file", dir)
			}
		}
		total += len(s.Files[name].Text)
	}
	if total > maxFileBytes {
		problems.Addf("files", "hold %d bytes in all; the limit is %d", total, maxFileBytes)
	}
}

func (s Spec) validateReady(problems *fault.Problems) {
	if countSet(s.Ready.SDK != NoSDK, s.Ready.Log != "", s.Ready.Probe != nil) != 1 {
		problems.Addf("ready", "needs exactly one of sdk, log and probe")
	}
	if _, err := regexp.Compile(s.Ready.Log); err != nil {
		problems.Check("ready.log", err)
	}
	if s.Ready.Probe != nil {
		s.Ready.Probe.validate(s.Ports, problems)
	}
	if s.Ready.Log != "" && s.Health.Timeout != 0 {
		problems.Addf("health.timeout", "needs an SDK or a probe: a log line says nothing about health")
	}
	if s.Ready.SDK == NoSDK && s.JoinsAreReported() {
		problems.Addf("reportsJoins", "needs an SDK: without one the game cannot report who joined")
	}
}

func (s Spec) validateStop(problems *fault.Problems) {
	if len(s.Stop.Console) > 0 && s.Stop.Signal != "" {
		problems.Addf("stop", "set console or signal, not both")
	}
	for i, line := range s.Stop.Console {
		problems.Check(fmt.Sprintf("stop.console[%d]", i), words.CheckLine("the line", line, MaxConsoleLine))
	}
	problems.Check("stop.notice", words.CheckLine("the line", s.Stop.Notice, MaxConsoleLine))
	known := []string{VarStopReason, VarStopSeconds}
	for _, name := range Placeholders(s.Stop.Notice) {
		if !slices.Contains(known, name) {
			problems.Addf("stop.notice", "unknown placeholder %s; %s", words.Quote(name), words.Hint(name, known))
		}
	}
}

func (s Spec) validateBounds(problems *fault.Problems) {
	problems.CheckCount("command", len(s.Command), maxArguments)
	problems.CheckCount("ports", len(s.Ports), maxPorts)
	problems.CheckCount("env", len(s.Env), maxEntries)
	problems.CheckCount("secrets", len(s.Secrets), maxEntries)
	problems.CheckCount("files", len(s.Files), maxEntries)
	problems.CheckCount("defaults", len(s.Defaults), maxEntries)
	problems.CheckCount("stop.console", len(s.Stop.Console), maxEntries)
	problems.CheckCount("save.console", len(s.Save.Console), maxEntries)
	problems.CheckCount("resume.arguments", len(s.Resume.Arguments), maxArguments)
	if s.Limits.Memory != 0 && s.Limits.Memory < 4<<20 {
		problems.Addf("limits.memory", "must be at least 4MiB; a number without a unit counts bytes")
	}
	if s.Limits.CPU != 0 && (s.Limits.CPU < 0.01 || s.Limits.CPU > 1024) {
		problems.Addf("limits.cpu", "must be between 0.01 and 1024 cores")
	}
	if s.Logs.Size != 0 && s.Logs.Size < 64<<10 {
		problems.Addf("logs.size", "must be at least 64KiB")
	}
	if s.Logs.Files != 0 && (s.Logs.Files < 2 || s.Logs.Files > 1000) {
		problems.Addf("logs.files", "must be between 2 and 1000")
	}
}

func (s Spec) validateTemplates(problems *fault.Problems) {
	known := []string{VarBind, VarBuild, VarDir, VarFleet, VarHost, VarRegion, VarSeats, VarServer, VarCertFile, VarKeyFile}
	for _, name := range words.Keys(s.Ports) {
		known = append(known, "port."+name)
	}
	for _, name := range words.Keys(s.Secrets) {
		known = append(known, "secret."+name)
	}
	for _, t := range s.templates() {
		if strings.Contains(t.text, "\x00") {
			problems.Addf(t.field, "holds a NUL character")
		}
		if strings.Contains(placeholderPattern.ReplaceAllString(t.text, ""), "{{") {
			problems.Addf(t.field, `has "{{" without a matching "}}"; write {{"{{"}} for two literal braces`)
		}
		for _, name := range Placeholders(t.text) {
			switch {
			case strings.HasPrefix(name, "option."):
				// The fleet decides which options exist.
			case name == VarBuild && s.Build == "":
				problems.Addf(t.field, "uses %s, but the game names no build", InBuild)
			case name == VarBuild && strings.HasPrefix(t.text, InBuild+"/") && !strings.HasPrefix(path.Clean(t.text)+"/", InBuild+"/"):
				problems.Addf(t.field, "leads out of the build")
			case name == "port":
				problems.Addf(t.field, "a port needs its name, such as {{port.%s}}", MainPort(s.Ports))
			case !slices.Contains(known, name):
				problems.Addf(t.field, "unknown placeholder %s; %s", words.Quote(name), words.Hint(name, append(known, "option.NAME")))
			case strings.HasPrefix(name, "secret.") && !t.private:
				problems.Addf(t.field, "a secret may stand only in env and files, because every user of the machine can read arguments")
			}
		}
	}
}

func countSet(flags ...bool) int {
	count := 0
	for _, set := range flags {
		if set {
			count++
		}
	}
	return count
}
