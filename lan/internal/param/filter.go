package param

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/lan/internal/pack"
)

var operators = []string{"=", "!=", "<", "<=", ">", ">="}

// Filter compares a session's value, on the left, with Value.
type Filter struct {
	Key, Operator string
	Value         any
}

// EncodeFilters refuses filters outside the limits of a Set.
func EncodeFilters(filters []Filter) (encoded []byte, err error) {
	if len(filters) > MaxCount {
		return nil, fmt.Errorf("there are %d filters; the limit is %d", len(filters), MaxCount)
	}
	for _, f := range filters {
		value, err := Check(f.Key, f.Value)
		operator := slices.Index(operators, f.Operator)
		if _, isBool := value.(bool); err == nil && (operator < 0 || isBool && operator > 1) {
			err = fmt.Errorf("%q cannot be compared by %.8q: a bool takes = and !=, and the other types also <, <=, > and >=", f.Key, f.Operator)
		}
		if err != nil {
			return nil, err
		}
		encoded = append(appendPair(encoded, f.Key, value), byte(operator))
	}
	if len(encoded) > MaxBytes {
		return nil, fmt.Errorf("the filters take %d bytes together; the limit is %d", len(encoded), MaxBytes)
	}
	return encoded, nil
}

// DecodeFilters is the inverse of EncodeFilters.
func DecodeFilters(encoded []byte) (filters []Filter, ok bool) {
	for r := (&pack.Reader{Rest: encoded}); len(r.Rest) > 0; {
		key, value := readPair(r)
		operator := int(r.Byte())
		if r.Failed || operator >= len(operators) || len(filters) == MaxCount {
			return nil, false
		}
		filters = append(filters, Filter{key, operators[operator], value})
	}
	return filters, true
}

// Holds reports whether a decoded set passes a decoded filter. A missing key, or a value of another type, passes none.
func (f Filter) Holds(set Set) bool {
	var order int
	own := set[f.Key]
	if reflect.TypeOf(own) != reflect.TypeOf(f.Value) {
		return false
	}
	switch own := own.(type) {
	case int64:
		order = cmp.Compare(own, f.Value.(int64))
	case float64:
		order = cmp.Compare(own, f.Value.(float64))
	case string:
		order = cmp.Compare(own, f.Value.(string))
	default:
		return own == f.Value && f.Operator == "=" || own != f.Value && f.Operator == "!="
	}
	switch {
	case f.Operator == "!=":
		return order != 0
	case order == 0:
		return strings.HasSuffix(f.Operator, "=")
	}
	return order < 0 && f.Operator[0] == '<' || order > 0 && f.Operator[0] == '>'
}
