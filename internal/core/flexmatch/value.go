package flexmatch

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// Type is the type of an attribute.
type Type uint8

// The types. Missing is that of the zero Value.
const (
	Missing Type = iota
	Number
	String
	StringList
	StringNumberMap
)

// String returns the name that rule sets use.
func (t Type) String() string {
	return [...]string{"nothing", "number", "string", "string_list", "string_number_map"}[t]
}

// Value is the value of an attribute. Only the field of its type is set. As JSON it is a plain number, string, array or object.
type Value struct {
	Type   Type
	Number float64
	Text   string
	List   []string
	Map    map[string]float64
}

// ValueOf returns the value that a decoded JSON value stands for.
func ValueOf(plain any) (Value, error) {
	switch plain := plain.(type) {
	case float64:
		return Value{Type: Number, Number: plain}, nil
	case string:
		return Value{Type: String, Text: plain}, nil
	case []any:
		list := make([]string, len(plain))
		for i, item := range plain {
			var ok bool
			if list[i], ok = item.(string); !ok {
				return Value{}, fault.Invalid.Errorf("a list may hold only strings")
			}
		}
		return Value{Type: StringList, List: list}, nil
	case map[string]any:
		numbers := make(map[string]float64, len(plain))
		for key, item := range plain {
			var ok bool
			if numbers[key], ok = item.(float64); !ok {
				return Value{}, fault.Invalid.Errorf("a map may hold only numbers")
			}
		}
		return Value{Type: StringNumberMap, Map: numbers}, nil
	}
	return Value{}, fault.Invalid.Errorf("a value must be a number, a string, a list of strings or a map of numbers")
}

// Plain is the inverse of ValueOf. It returns nil for the zero Value.
func (v Value) Plain() any {
	switch v.Type {
	case Number:
		return v.Number
	case String:
		return v.Text
	case StringList:
		list := make([]any, len(v.List))
		for i, item := range v.List {
			list[i] = item
		}
		return list
	case StringNumberMap:
		numbers := make(map[string]any, len(v.Map))
		for key, number := range v.Map {
			numbers[key] = number
		}
		return numbers
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.Plain()) }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(encoded []byte) (err error) {
	var plain any
	if err = json.Unmarshal(encoded, &plain); err == nil {
		*v, err = ValueOf(plain)
	}
	return err
}

// Equal reports whether two values are the same, item by item.
func (v Value) Equal(other Value) bool {
	return v.Type == other.Type && v.Number == other.Number && v.Text == other.Text && slices.Equal(v.List, other.List) && maps.Equal(v.Map, other.Map)
}

// String returns the value as it may stand in a message.
func (v Value) String() string {
	var items []string
	switch v.Type {
	case Number:
		return strconv.FormatFloat(v.Number, 'g', 10, 64)
	case String:
		return words.Quote(v.Text)
	case StringList:
		for _, item := range v.List {
			items = append(items, words.Quote(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case StringNumberMap:
		for _, key := range words.Keys(v.Map) {
			items = append(items, words.Quote(key)+": "+Value{Type: Number, Number: v.Map[key]}.String())
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return v.Type.String()
}
