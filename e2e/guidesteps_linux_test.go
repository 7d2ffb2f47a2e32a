package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// guideStep is a block of a guide: a file that the reader saves, or commands. CONTRIBUTING.md explains how they are written.
type guideStep struct {
	line int
	text string
	// file is the name to save the text under. Without one the text is commands.
	file string
	// shown is what the guide says that they print.
	shown string
	// notRun is why no test can run them.
	notRun string

	// machine counts from zero.
	machine, status      int
	typed                string
	keepsRunning, repeat bool
}

var (
	guideBlock = regexp.MustCompile("(?m)^([^\n]*)\n+ *(?:```|~~~)(.*)\n((?s:.*?))^ *(?:```|~~~)$")
	guideFile  = regexp.MustCompile("`([\\w./-]+)`:$")
	guideMark  = regexp.MustCompile(`^<!-- (test|not run): (\S.*) -->$`)
)

// parseGuide fails for a block that would be neither run, saved, compared nor marked.
func parseGuide(markdown string) (steps []guideStep, err error) {
	// The empty line gives a block that follows another something to stand after.
	spaced := strings.ReplaceAll(markdown, "```\n\n```", "```\n \n```")
	for _, at := range guideBlock.FindAllStringSubmatchIndex(spaced, -1) {
		before, language := spaced[at[2]:at[3]], spaced[at[4]:at[5]]
		step := guideStep{line: 1 + strings.Count(spaced[:at[4]], "\n"), text: spaced[at[6]:at[7]]}
		mark, file := guideMark.FindStringSubmatch(before), guideFile.FindStringSubmatch(before)
		switch last := len(steps) - 1; {
		case mark != nil && mark[1] == "not run":
			step.notRun = mark[2]
		case language == "sh" && mark != nil:
			err = step.setOptions(mark[2])
		case strings.HasPrefix(before, "<!--"):
			err = fmt.Errorf("%s is no mark for this block", before)
		case language == "sh":
		case (language == "yaml" || language == "json") && file != nil:
			step.file = file[1]
		case language == "text" && last >= 0 && steps[last].file+steps[last].notRun+steps[last].shown == "":
			steps[last].shown = step.text
			continue
		default:
			err = errors.New("this block is neither run, saved nor compared, and has no mark that says why")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", step.line, err)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (s *guideStep) setOptions(options string) (err error) {
	for option := range strings.SplitSeq(options, "; ") {
		switch name, value, _ := strings.Cut(option, " "); {
		case option == "keeps running":
			s.keepsRunning = true
		case option == "repeat":
			s.repeat = true
		case name == "type":
			s.typed += value + "\n"
		case name == "status":
			s.status, err = strconv.Atoi(value)
		case name == "machine":
			s.machine, err = strconv.Atoi(value)
			s.machine--
		default:
			err = fmt.Errorf("there is no option %q", option)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isShownIn reports whether the output has the lines that the guide shows, in their order. "..." stands for any text.
func (s guideStep) isShownIn(output string) bool {
	var lines []string
	for line := range strings.Lines(s.shown) {
		words := regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))
		lines = append(lines, `^ *`+strings.NewReplacer(`\.\.\.`, ".*", " ", "[ \t]+").Replace(words)+` *$`)
	}
	return regexp.MustCompile("(?m)" + strings.Join(lines, "(?s:.*)")).MatchString(output)
}

func TestAGuideCannotHideABlock(t *testing.T) {
	for _, block := range []string{
		"```bash\nls\n```", "```\nls\n```", "~~~console\n$ ls\n~~~", "1. Then:\n\n   ```shell\n   ls\n   ```", "```yaml\nkind: Fleet\n```", "```text\nof nothing\n```",
		"<!-- not run: -->\n```sh\nls\n```", "<!-- test: repaet -->\n```sh\nls\n```", "<!-- not run: why -->\n```sh\nls\n```\n\n```text\nunchecked\n```",
	} {
		if steps, err := parseGuide("# Guide\n\n" + block + "\n"); err == nil {
			t.Errorf("%q was read as %+v", block, steps)
		}
	}
}

func TestAGuidesOutputHasToAppear(t *testing.T) {
	step := must(parseGuide("# Guide\n\n```sh\nls\n```\n\n```text\nID     STATE\na-...  ready\n```\n"))[0]
	for output, want := range map[string]bool{
		"ID STATE\nb-1 failed\na-1   ready\n": true,
		"ID STATE\na-1 ready soon\n":          false,
		"ID STATE\na-1\nready\n":              false,
		"a-1 ready\nID STATE\n":               false,
		"":                                    false,
	} {
		if step.isShownIn(output) != want {
			t.Errorf("%q: want %v", output, want)
		}
	}
}
