package auxproxy

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxFields bounds the fields of one message, repeated ones included, and so what a short message can make of itself in memory.
const maxFields = 1000

// layout says where the fields of a protobuf message go: to a *string, *[]string, *int, *bool or *float64,
// or to a func([]byte) error for each embedded message. Other fields are skipped.
type layout map[protowire.Number]any

func (l layout) decode(message []byte) error {
	for count := 0; len(message) > 0; count++ {
		number, kind, tagSize := protowire.ConsumeTag(message)
		switch {
		case tagSize < 0:
			return errors.New("a field's tag is damaged")
		case count == maxFields:
			return fmt.Errorf("it has more than %d fields", maxFields)
		case kind == protowire.StartGroupType:
			return fmt.Errorf("field %d is a group", number)
		}
		size := protowire.ConsumeFieldValue(number, kind, message[tagSize:])
		if size < 0 {
			return fmt.Errorf("field %d is damaged or cut short", number)
		}
		if target, known := l[number]; known {
			if err := store(target, kind, message[tagSize:][:size]); err != nil {
				return fmt.Errorf("field %d: %w", number, err)
			}
		}
		message = message[tagSize+size:]
	}
	return nil
}

func wireType(target any) protowire.Type {
	switch target.(type) {
	case *int, *bool:
		return protowire.VarintType
	case *float64:
		return protowire.Fixed64Type
	default:
		return protowire.BytesType
	}
}

// store takes a value that is whole.
func store(target any, kind protowire.Type, value []byte) error {
	if kind != wireType(target) {
		return fmt.Errorf("its wire type is %d, not %d", kind, wireType(target))
	}
	switch target := target.(type) {
	case *int:
		number, _ := protowire.ConsumeVarint(value)
		*target = int(int32(number))
	case *bool:
		number, _ := protowire.ConsumeVarint(value)
		*target = number != 0
	case *float64:
		bits, _ := protowire.ConsumeFixed64(value)
		// The link to control is JSON, which has no such numbers.
		if *target = math.Float64frombits(bits); math.IsNaN(*target) || math.IsInf(*target, 0) {
			return errors.New("it is not a finite number")
		}
	case *string:
		if *target, _ = protowire.ConsumeString(value); !utf8.ValidString(*target) {
			return errors.New("it is not UTF-8")
		}
	case *[]string:
		*target = append(*target, "")
		return store(&(*target)[len(*target)-1], kind, value)
	case func([]byte) error:
		embedded, _ := protowire.ConsumeBytes(value)
		return target(embedded)
	}
	return nil
}

// entries is the target for a map field. decoded returns the target for one value.
func entries[V any](into map[string]V, decoded func(*V) any) func([]byte) error {
	return func(entry []byte) error {
		var key string
		var value V
		err := layout{1: &key, 2: decoded(&value)}.decode(entry)
		into[key] = value
		return err
	}
}

func plain[V any](value *V) any { return value }
