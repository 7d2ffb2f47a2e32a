package manifest

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// maxValues bounds one document after its aliases are expanded.
const maxValues = 10_000

// Chooser is a string type with a fixed set of values.
type Chooser interface{ Choices() []string }

// Abbreviated is a struct that may also be written as a single value.
type Abbreviated interface{ SetShorthand(text string) error }

// decoder fills a struct from YAML by its JSON field names. Unlike the library's own
// decoding, it knows the line of every field and suggests the nearest valid word.
type decoder struct {
	source   Source
	problems fault.Problems
	values   int
}

func newDecoder(file string, root *yaml.Node) *decoder {
	return &decoder{source: Source{file: file, lines: map[string]int{"": root.Line}}}
}

// decodeInto overlays node on target: fields that node lacks keep their values, and maps are merged.
func (d *decoder) decodeInto(node *yaml.Node, target any) {
	d.decode(node, reflect.ValueOf(target).Elem(), "")
}

func (d *decoder) withinBudget() bool {
	if d.values++; d.values == maxValues {
		d.problems.Addf("", "the document has more than %d values", maxValues)
	}
	return d.values < maxValues
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, field string) {
	if !d.withinBudget() {
		return
	}
	node = resolveAlias(node)
	if node.Tag == "!!null" {
		d.problems.Addf(field, `has no value; give it one, or remove it (write "" for empty text)`)
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), field)
	case reflect.Struct:
		if short, ok := into.Addr().Interface().(Abbreviated); ok && node.Kind == yaml.ScalarNode {
			d.problems.Check(field, short.SetShorthand(node.Value))
		} else {
			d.decodeStruct(node, into, field)
		}
	case reflect.Map:
		d.decodeMap(node, into, field)
	case reflect.Slice:
		d.decodeList(node, into, field)
	default:
		d.problems.Check(field, decodeScalar(node, into))
	}
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// eachEntry visits the entries of a mapping, those merged in with "<<" first.
func (d *decoder) eachEntry(node *yaml.Node, field string, visit func(key, field string, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		d.problems.Addf(field, "must be a mapping of names to values, not %s", describe(node))
		return
	}
	for i := 0; i < len(node.Content) && d.withinBudget(); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			d.eachEntry(resolveAlias(node.Content[i+1]), field, visit)
		}
	}
	seen := map[string]int{}
	for i := 0; i < len(node.Content) && d.values < maxValues; i += 2 {
		key := node.Content[i]
		if key.Tag == "!!merge" {
			continue
		}
		inner := strings.TrimPrefix(field+"."+key.Value, ".")
		d.source.lines[inner] = key.Line
		if first, ok := seen[key.Value]; ok {
			d.problems.Addf(inner, `is already set on line %d; a new document starts with a line "---"`, first)
			continue
		}
		seen[key.Value] = key.Line
		visit(key.Value, inner, node.Content[i+1])
	}
}

// FieldsOf returns the index of each field of a struct that a manifest may set, by its name there.
func FieldsOf(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Index
		}
	}
	return fields
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, field string) {
	fields := FieldsOf(into.Type())
	if node.Kind != yaml.MappingNode {
		d.problems.Addf(field, "must be a mapping with the fields %s, not %s", strings.Join(words.Keys(fields), ", "), describe(node))
		return
	}
	d.eachEntry(node, field, func(key, inner string, value *yaml.Node) {
		if index, ok := fields[key]; ok {
			d.decode(value, into.FieldByIndex(index), inner)
		} else {
			d.problems.Addf(inner, "unknown field; %s", words.Hint(key, words.Keys(fields)))
		}
	})
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, field string) {
	merged := reflect.MakeMap(into.Type())
	for key, value := range into.Seq2() {
		merged.SetMapIndex(key, value)
	}
	d.eachEntry(node, field, func(key, inner string, value *yaml.Node) {
		entry := reflect.New(into.Type().Elem()).Elem()
		d.decode(value, entry, inner)
		merged.SetMapIndex(reflect.ValueOf(key), entry)
	})
	if merged.Len() > 0 {
		into.Set(merged)
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, field string) {
	if node.Kind != yaml.SequenceNode {
		d.problems.Addf(field, `must be a list such as ["a", "b"], not %s`, describe(node))
		return
	}
	into.SetZero()
	for i, item := range node.Content {
		inner := fmt.Sprintf("%s[%d]", field, i)
		d.source.lines[inner] = item.Line
		entry := reflect.New(into.Type().Elem()).Elem()
		d.decode(item, entry, inner)
		into.Set(reflect.Append(into, entry))
	}
}

func decodeScalar(node *yaml.Node, into reflect.Value) error {
	if node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode {
		return fmt.Errorf(`a placeholder needs quotes in YAML, such as "{{port.game}}"`)
	}
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("must be a single value, not %s", describe(node))
	}
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Value))
	case Chooser:
		choice, err := choose(node.Value, target.Choices())
		into.SetString(choice)
		return err
	case *string:
		*target = node.Value
	case *int:
		number, err := strconv.ParseInt(node.Value, 10, 32)
		if err != nil {
			return fmt.Errorf("must be a whole number, not %s", describe(node))
		}
		*target = int(number)
	case *float64:
		number, err := strconv.ParseFloat(node.Value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("must be a number such as 0.5, not %s", describe(node))
		}
		*target = number
	case *bool:
		choice, err := choose(node.Value, []string{"true", "false"})
		*target = choice == "true"
		return err
	default:
		panic("manifest: no decoding for " + into.Type().String())
	}
	return nil
}

// choose returns the choice that word is, in any letter case.
func choose(word string, choices []string) (string, error) {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
	if i < 0 {
		return "", fmt.Errorf("%s is not supported; %s", words.Quote(word), words.Hint(word, choices))
	}
	return choices[i], nil
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return words.Quote(node.Value)
	}
}
