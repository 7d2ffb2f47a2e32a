package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/core/words"
)

// printable writes out whatever could move the cursor or reorder text, so that a player's name or chat stays text.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\ufffd") {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printableJSON is printable for a line of JSON, which keeps its meaning. DEL is the one escape that Go writes in another form.
func printableJSON(line string) string { return printable(strings.ReplaceAll(line, "\x7f", `\u007f`)) }

// progress tells the user what is going on, apart from the results.
func progress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

func printLine(format string, args ...any) error {
	_, err := fmt.Fprintln(os.Stdout, printable(fmt.Sprintf(format, args...)))
	return err
}

func printLines(lines []string) error {
	for _, line := range lines {
		if err := printLine("%s", line); err != nil {
			return err
		}
	}
	return nil
}

// printLabelled prints each value that is not empty behind its label.
func printLabelled(fields [][2]string) error {
	for _, field := range fields {
		if field[1] == "" {
			continue
		}
		if err := printLine("%-10s %s", field[0], field[1]); err != nil {
			return err
		}
	}
	return nil
}

// encodeJSON returns message on one line. Fields that are empty or zero are there too; absent times are not.
func encodeJSON(message proto.Message) (json.RawMessage, error) {
	encoded, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	// protojson varies its white space on purpose.
	var compact bytes.Buffer
	err = json.Compact(&compact, encoded)
	return compact.Bytes(), err
}

func printIndented(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printJSON(message proto.Message) error {
	encoded, err := encodeJSON(message)
	if err != nil {
		return err
	}
	return printIndented(encoded)
}

func printJSONLine(message proto.Message) error {
	encoded, err := encodeJSON(message)
	if err == nil {
		_, err = fmt.Fprintf(os.Stdout, "%s\n", encoded)
	}
	return err
}

func printJSONArray[M proto.Message](messages []M) (err error) {
	array := make([]json.RawMessage, len(messages))
	for i, message := range messages {
		if array[i], err = encodeJSON(message); err != nil {
			return err
		}
	}
	return printIndented(array)
}

// report prints message as JSON if that was asked for, and otherwise a sentence.
func (in invocation) report(message proto.Message, format string, args ...any) error {
	if in.json {
		return printJSON(message)
	}
	return printLine(format, args...)
}

// printFields prints every field of message that is set, as YAML.
func printFields(message proto.Message) error {
	encoded, err := protojson.Marshal(message)
	if err != nil {
		return err
	}
	// JSON allows control characters in strings that YAML does not.
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(printableJSON(string(encoded))), &document); err != nil {
		return err
	}
	plainStyle(&document)
	encoder := yaml.NewEncoder(os.Stdout)
	encoder.SetIndent(2)
	return encoder.Encode(&document)
}

func plainStyle(node *yaml.Node) {
	node.Style = 0
	if withoutBreaks := strings.ReplaceAll(node.Value, "\n", ""); printable(withoutBreaks) != withoutBreaks {
		node.Style = yaml.DoubleQuotedStyle
		node.Value = printable(node.Value)
	}
	for _, child := range node.Content {
		plainStyle(child)
	}
}

// printTable aligns rows under header, and leaves out the columns that are empty throughout.
func printTable(header []string, rows [][]string) error {
	const widestCell = 100
	used := make([]bool, len(header))
	for _, row := range rows {
		for i, cell := range row {
			used[i] = used[i] || cell != ""
		}
	}
	var aligned bytes.Buffer
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		var cells []string
		for i, cell := range row {
			if cell = strings.ReplaceAll(printable(cell), "\t", " "); utf8.RuneCountInString(cell) > widestCell {
				cell = string([]rune(cell)[:widestCell-3]) + "..."
			}
			if cell == "" && i < len(row)-1 {
				cell = "-"
			}
			if used[i] {
				cells = append(cells, cell)
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	err := table.Flush()
	for line := range strings.Lines(aligned.String()) {
		if err == nil {
			_, err = fmt.Fprintln(os.Stdout, strings.TrimRight(line, " \n"))
		}
	}
	return err
}

func addOutputFlag(command *cobra.Command) {
	command.Flags().StringP("output", "o", "text", "output `FORMAT`: text or json")
}

// wantsJSON reads the flag that addOutputFlag has added.
func wantsJSON(command *cobra.Command) (bool, error) {
	format := command.Flag("output").Value.String()
	if !strings.EqualFold(format, "text") && !strings.EqualFold(format, "json") {
		return false, usagef("there is no output format %s; choose from text, json", words.Quote(format))
	}
	return strings.EqualFold(format, "json"), nil
}
