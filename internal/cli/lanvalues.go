package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/lan"
)

var (
	decimalPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	// Such a text is more likely a code or a version, whose zeros a number would lose.
	paddedPattern  = regexp.MustCompile(`^(0\d+|\d+\.\d+0)$`)
	severalPattern = regexp.MustCompile(`^[^"']*\s\w+=`)
	filterPattern  = regexp.MustCompile(`(?s)^([^=!<>]+)(!=|<=|>=|==|=|<|>)(.*)$`)
)

// parseValue reads a bool, an integer or a float, and takes anything else, or what stands in quotes, for a string.
func parseValue(text string) (value any, err error) {
	switch last := len(text) - 1; {
	case last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\''):
		return text[1:last], nil
	case text == "true" || text == "false":
		return text == "true", nil
	case !decimalPattern.MatchString(text) || paddedPattern.MatchString(text):
		return text, nil
	case strings.ContainsAny(text, ".eE"):
		value, err = strconv.ParseFloat(text, 64)
	default:
		value, err = strconv.ParseInt(text, 10, 64)
	}
	if err != nil {
		return nil, usagef("the number %s is too large; put it in quotes to make it a string", words.Quote(text))
	}
	return value, nil
}

// formatValue is the inverse of parseValue.
func formatValue(value any) string {
	text := fmt.Sprint(value)
	if same, _ := parseValue(text); same == value {
		return text
	}
	if _, isFloat := value.(float64); isFloat {
		return text + ".0"
	}
	return `"` + text + `"`
}

// parseParams is parsePairs with typed values. Spaces around a key or a value do not count.
func parseParams(what string, pairs []string) (lan.Params, error) {
	trimmed := make([]string, len(pairs))
	for i, pair := range pairs {
		if key, value, ok := strings.Cut(pair, "="); ok {
			pair = strings.TrimSpace(key) + "=" + strings.TrimSpace(value)
		}
		trimmed[i] = pair
	}
	texts, err := parsePairs(what, trimmed)
	params := lan.Params{}
	for key, text := range texts {
		if params[key], err = parseValue(text); err != nil {
			break
		}
	}
	return params, err
}

func parseFilter(text string) (lan.Filter, error) {
	parts := filterPattern.FindStringSubmatch(text)
	// "=>" and "<>" are slips for an operator, and would otherwise find nothing without a word.
	if parts == nil || strings.IndexAny(parts[3], "=<>") == 0 {
		return lan.Filter{}, usagef("--where %s must be a key, one of = != < <= > >=, and a value", words.Quote(text))
	}
	compared := strings.TrimSpace(parts[3])
	if strings.ContainsAny(parts[2], "<>") && paddedPattern.MatchString(compared) {
		return lan.Filter{}, usagef("--where %s: write the number without its extra zeros, or put it in quotes to compare it as a string", words.Quote(text))
	}
	value, err := parseValue(compared)
	return lan.Filter{Key: strings.TrimSpace(parts[1]), Operator: strings.Replace(parts[2], "==", "=", 1), Value: value}, err
}

// shownParams are parameters as the CLI prints them.
type shownParams lan.Params

func (p shownParams) String() string {
	texts := map[string]string{}
	for key, value := range p {
		texts[key] = formatValue(value)
	}
	return joinPairs(texts)
}

// MarshalJSON keeps the float 2.0 apart from the integer 2, as a filter does.
func (p shownParams) MarshalJSON() ([]byte, error) {
	values := map[string]any{}
	for key, value := range p {
		if _, isFloat := value.(float64); isFloat {
			value = json.Number(formatValue(value))
		}
		values[key] = value
	}
	return json.Marshal(values)
}

// printStrangersJSON prints value in one write, and also escapes what JSON allows but a terminal would obey. An empty indent gives one line.
func printStrangersJSON(value any, indent string) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for line := range strings.Lines(encoded.String()) {
		safe.WriteString(printableJSON(strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := fmt.Print(safe.String())
	return err
}
