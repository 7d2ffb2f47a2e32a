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
	slashComment     = regexp.MustCompile(`^\s*(//|/\*)`)
	separator        = regexp.MustCompile(`(?m)^--- *$`)
	jsonString       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	tabIndent        = regexp.MustCompile(`^ *\t`)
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

// syntaxError adds the likely cause to the library's message, for the slips that people often make.
func syntaxError(name string, part textPart, err error) Error {
	line, message := 1, err.Error()
	if parts := yamlErrorPattern.FindStringSubmatch(message); parts != nil {
		message = parts[2]
		if number, err := strconv.Atoi(parts[1]); err == nil {
			line = number
		}
	}
	lines := strings.Split(part.text, "\n")
	for i, text := range lines {
		near := i+1 >= line && i+1 <= line+2
		if slashComment.MatchString(text) {
			line, message = i+1, `a comment starts with "#", not with a slash`
			break
		}
		if near && tabIndent.MatchString(text) && (strings.Contains(message, "found character") || strings.Contains(message, "tab character")) {
			line, message = i+1, "the line is indented with a tab; YAML needs spaces"
			break
		}
		if near && strings.Contains(text, "\u00a0") {
			line, message = i+1, "the line holds a no-break space; YAML needs plain spaces"
			break
		}
	}
	return Error{File: name, Line: line + part.linesBefore, Problem: fault.Problem{Message: "not valid YAML or JSON: " + message}}
}
