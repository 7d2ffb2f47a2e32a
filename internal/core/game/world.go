package game

import (
	"fmt"
	"io/fs"
	"regexp"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// Dialect is a wire protocol in which the gateway can tell a server browser's query from a player.
type Dialect string

// The dialects.
const (
	NoDialect Dialect = ""
	Minecraft Dialect = "minecraft"
	OpenTTD   Dialect = "openttd"
	Quake3    Dialect = "quake3"
	Source    Dialect = "source"
	Teeworlds Dialect = "teeworlds"
)

// Choices lists the values that a manifest may use.
func (Dialect) Choices() []string {
	return []string{string(Minecraft), string(OpenTTD), string(Quake3), string(Source), string(Teeworlds)}
}

// Save is how a world's game is told to write its state to its files.
type Save struct {
	Console []string `json:"console,omitempty"`
	// Done and Failed match a line of the game's output.
	Done    string   `json:"done,omitempty"`
	Failed  string   `json:"failed,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	Every   Duration `json:"every,omitempty"`
}

// Resume is for a game that loads its last save only when it is told to.
type Resume struct {
	// File is the save, as a path in the world's directory. Arguments are added to the command once it exists.
	File      string   `json:"file,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
}

func (s Spec) validateSaving(problems *fault.Problems) {
	save := s.Save
	switch {
	case len(save.Console) > 0 && save.Done == "":
		problems.Addf("save", "needs done: a regular expression for the line that confirms the save")
	case len(save.Console) == 0 && (save.Done != "" || save.Failed != "" || save.Timeout != 0 || save.Every != 0):
		problems.Addf("save", "needs console: the lines that tell the game to save")
	}
	for i, line := range save.Console {
		problems.Check(fmt.Sprintf("save.console[%d]", i), words.CheckLine("the line", line, MaxConsoleLine))
	}
	if _, err := regexp.Compile(save.Done); err != nil {
		problems.Check("save.done", err)
	}
	if _, err := regexp.Compile(save.Failed); err != nil {
		problems.Check("save.failed", err)
	}
	switch resume := s.Resume; {
	case (resume.File == "") != (len(resume.Arguments) == 0):
		problems.Addf("resume", "needs both file and arguments")
	case resume.File != "" && !fs.ValidPath(resume.File):
		problems.Addf("resume.file", "must be a path inside the world's directory, such as save/world.sav")
	}
}
