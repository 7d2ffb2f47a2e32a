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

// splitJSON cuts a sequence of JSON values, which is not valid YAML, into its values. Other text stays whole.
func splitJSON(text string) []textPart {
	var parts []textPart
	reader := json.NewDecoder(strings.NewReader(text))
	start, lines := 0, 0
	for reader.More() {
		var value json.RawMessage
		if reader.Decode(&value) != nil {
			return []textPart{{text: text}}
		}
		end := int(reader.InputOffset())
		lines += strings.Count(text[start:end-len(value)], "\n")
		parts = append(parts, textPart{text: string(value), linesBefore: lines})
		start = end - len(value)
	}
	if strings.TrimSpace(text[reader.InputOffset():]) != "" {
		return []textPart{{text: text}}
	}
	return parts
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
		if near && tabIndent.MatchString(text) && strings.Contains(message, "found ") {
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
