package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fault"
)

var (
	yamlErrorPattern = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	separator        = regexp.MustCompile(`(?m)^--- *$`)
	jsonString       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// splitDocuments returns the documents of a file: YAML documents, JSON values one after another, or the items of a list.
func splitDocuments(name, text string) ([]*yaml.Node, Errors) {
	var documents []*yaml.Node
	for _, part := range splitJSON(text) {
		reader := yaml.NewDecoder(strings.NewReader(part.text))
		for {
			var root yaml.Node
			err := reader.Decode(&root)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return nil, Errors{syntaxError(name, part, err)}
			}
			body := root.Content[0]
			shiftLines(body, part.linesBefore)
			if body.Kind == yaml.SequenceNode {
				documents = append(documents, body.Content...)
			} else if body.Tag != "!!null" {
				documents = append(documents, body)
			}
		}
	}
	return documents, nil
}

type textPart struct {
	text        string
	linesBefore int
}

// splitJSON cuts a file that holds only JSON values into those, each in a form that the YAML library reads. Other text stays whole.
func splitJSON(text string) []textPart {
	var parts []textPart
	bare := separator.ReplaceAllString(text, "")
	reader := json.NewDecoder(strings.NewReader(bare))
	start, lines := 0, 0
	for reader.More() {
		var value json.RawMessage
		if reader.Decode(&value) != nil {
			return []textPart{{text: text}}
		}
		next := int(reader.InputOffset()) - len(value)
		lines, start = lines+strings.Count(bare[start:next], "\n"), next
		parts = append(parts, textPart{text: jsonString.ReplaceAllStringFunc(string(value), requote), linesBefore: lines})
	}
	if strings.TrimSpace(bare[reader.InputOffset():]) != "" {
		return []textPart{{text: text}}
	}
	return parts
}

// requote gets rid of the escapes that only JSON has: "\/" and surrogate pairs.
func requote(literal string) string {
	var text string
	_ = json.Unmarshal([]byte(literal), &text) // it comes from a valid value
	return strconv.Quote(text)
}

func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

// slips are mistakes that people often make, and that the library's messages do not name.
var slips = []struct {
	line *regexp.Regexp
	// said must be in the library's message.
	said, cause string
}{
	{regexp.MustCompile(`^\s*(//|/\*)`), "", `a comment starts with "#", not with a slash`},
	{regexp.MustCompile("^```"), "", "the line is a Markdown code fence; remove it"},
	{regexp.MustCompile(`^ *\t`), "character", "the line is indented with a tab; YAML needs spaces"},
	{regexp.MustCompile(`^[^"'#]*\x{a0}`), "", "the line holds a no-break space; YAML needs plain spaces"},
}

// syntaxError prefers a slip near the line that the library names to its own message.
func syntaxError(name string, part textPart, err error) Error {
	line, message := 1, err.Error()
	if parts := yamlErrorPattern.FindStringSubmatch(message); parts != nil {
		message = parts[2]
		if number, err := strconv.Atoi(parts[1]); err == nil {
			line = number
		}
	}
	at := func(line int, cause string) Error {
		return Error{File: name, Line: line + part.linesBefore, Problem: fault.Problem{Message: "not valid YAML or JSON: " + cause}}
	}
	const reach = 2
	lines := strings.Split(part.text, "\n")
	for number := 1; number <= min(len(lines), line+reach); number++ {
		for _, slip := range slips {
			// A slip in the first line can make the library stumble much later.
			if (number == 1 || number >= line-reach) && slip.line.MatchString(lines[number-1]) && strings.Contains(message, slip.said) {
				return at(number, slip.cause)
			}
		}
	}
	return at(line, message)
}
