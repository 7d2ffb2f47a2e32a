// Package param holds a session's typed parameters, and the filters on them.
package param

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/berth/berth/lan/internal/pack"
)

// The limits. All parameters of a session have to fit into one reply to a search.
const (
	MaxCount = 32
	MaxKey   = 32
	MaxBytes = 800
)

// Set holds values of the types bool, int64, float64 and string.
type Set = map[string]any

const (
	boolType byte = iota + 1
	intType
	floatType
	stringType
)

// Check returns a key's value as one of the four types. Any integer that fits becomes an int64.
func Check(key string, value any) (any, error) {
	if !pack.IsName(key, MaxKey) {
		return nil, fmt.Errorf("the key %.40q must be 1 to %d bytes of text without control characters", key, MaxKey)
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool:
		return v.Bool(), nil
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint()), nil
	case v.CanFloat() && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
		return v.Float(), nil
	case v.Kind() == reflect.String && v.Len() <= MaxBytes:
		return v.String(), nil
	}
	return nil, fmt.Errorf("%q must be a bool, an int64, a finite float64 or a string of at most %d bytes, not this %T", key, MaxBytes, value)
}

// appendPair takes a value that Check has returned.
func appendPair(b []byte, key string, value any) []byte {
	b = pack.AppendText(b, key)
	switch v := value.(type) {
	case bool:
		if v {
			return append(b, boolType, 1)
		}
		return append(b, boolType, 0)
	case int64:
		return binary.BigEndian.AppendUint64(append(b, intType), uint64(v))
	case float64:
		return binary.BigEndian.AppendUint64(append(b, floatType), math.Float64bits(v))
	default:
		return pack.AppendText(append(b, stringType), fmt.Sprint(v))
	}
}

func readPair(r *pack.Reader) (key string, value any) {
	switch key = r.Text(); r.Byte() {
	case boolType:
		value = r.Byte() != 0
	case intType:
		value = int64(r.Number(8))
	case floatType:
		value = math.Float64frombits(r.Number(8))
	case stringType:
		value = r.Text()
	}
	if _, err := Check(key, value); err != nil {
		r.Failed = true
	}
	return key, value
}

// Encode refuses a set outside the limits. Equal sets give equal bytes.
func Encode(set Set) (encoded []byte, err error) {
	if len(set) > MaxCount {
		return nil, fmt.Errorf("there are %d parameters; the limit is %d", len(set), MaxCount)
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		value, err := Check(key, set[key])
		if err != nil {
			return nil, err
		}
		encoded = appendPair(encoded, key, value)
	}
	if len(encoded) > MaxBytes {
		return nil, fmt.Errorf("the parameters take %d bytes together; the limit is %d", len(encoded), MaxBytes)
	}
	return encoded, nil
}

// Decode is the inverse of Encode. The set is never nil.
func Decode(encoded []byte) (set Set, ok bool) {
	set = Set{}
	r := &pack.Reader{Rest: encoded, Failed: len(encoded) > MaxBytes}
	for len(r.Rest) > 0 && !r.Failed {
		key, value := readPair(r)
		set[key] = value
	}
	return set, !r.Failed && len(set) <= MaxCount
}
