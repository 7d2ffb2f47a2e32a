package wire

import (
	"encoding/binary"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"
)

// The first byte of an item is its major type and five bits of detail (RFC 8949).
const (
	majorUnsigned = 0 << 5
	majorNegative = 1 << 5
	majorText     = 3 << 5
	majorArray    = 4 << 5
	majorMap      = 5 << 5
	majorTag      = 6 << 5
	majorMask     = 7 << 5
	indefinite    = 31

	cborEpoch     = majorTag | 1
	cborFalse     = 0xf4
	cborTrue      = 0xf5
	cborNull      = 0xf6
	cborUndefined = 0xf7
	cborFloat16   = 0xf9
	cborFloat32   = 0xfa
	cborFloat64   = 0xfb
	cborBreak     = 0xff
)

// cborMode leaves lengths to the decoder, whose errors name the field.
var cborMode, _ = cbor.DecOptions{MaxNestedLevels: 2 * maxDepth, MaxArrayElements: MaxBody, MaxMapPairs: MaxBody}.DecMode()

// cborReader holds what is left of a body that the library found well formed,
// so every length in it is true.
type cborReader struct{ rest []byte }

func readCBOR(body []byte) (reader, *fault) {
	if err := cborMode.Wellformed(body); err != nil {
		return nil, malformed("is not CBOR: %v", err)
	}
	return &cborReader{body}, nil
}

func (r *cborReader) take(n int) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// head takes an item's first byte and the number that goes with it.
func (r *cborReader) head() (first byte, argument uint64) {
	first = r.take(1)[0]
	detail := first &^ majorMask
	if detail < 24 || detail == indefinite {
		return first, uint64(detail)
	}
	for _, c := range r.take(1 << (detail - 24)) {
		argument = argument<<8 | uint64(c)
	}
	return first, argument
}

func (r *cborReader) peek() shape {
	switch r.rest[0] {
	case cborNull, cborUndefined:
		return null
	case cborFalse, cborTrue:
		return boolean
	case cborFloat16, cborFloat32, cborFloat64:
		return number
	}
	switch r.rest[0] & majorMask {
	case majorUnsigned, majorNegative:
		return number
	case majorText:
		return text
	case majorArray:
		return list
	case majorMap:
		return object
	}
	return other
}

func (r *cborReader) null()         { r.take(1) }
func (r *cborReader) boolean() bool { return r.take(1)[0] == cborTrue }

func (r *cborReader) number() float64 {
	item := r.rest
	switch first, argument := r.head(); {
	case first == cborFloat64:
		return math.Float64frombits(argument)
	case first == cborFloat32:
		// Through its decimal form, so that 0.1 is the same number as in JSON.
		n, _ := strconv.ParseFloat(strconv.FormatFloat(float64(math.Float32frombits(uint32(argument))), 'g', -1, 32), 64)
		return n
	case first == cborFloat16:
		var n float64
		_, _ = cborMode.UnmarshalFirst(item, &n) // every float16 is a float64
		return n
	case first&majorMask == majorNegative:
		return -1 - float64(argument)
	default:
		return float64(argument)
	}
}

func (r *cborReader) seconds() (float64, bool) {
	if first, tag := r.head(); first&majorMask != majorTag || tag != 1 || r.peek() != number {
		return 0, false
	}
	if r.rest[0] == cborFloat32 { // whole seconds, which the short decimal form would change
		_, argument := r.head()
		return float64(math.Float32frombits(uint32(argument))), true
	}
	return r.number(), true
}

func (r *cborReader) text() ([]byte, bool) {
	first, length := r.head()
	if first != majorText|indefinite {
		s := r.take(int(length))
		return s, utf8.Valid(s)
	}
	var s []byte
	for r.more(0, -1) {
		chunk, valid := r.text()
		if !valid {
			return nil, false
		}
		s = append(s, chunk...)
	}
	return s, true
}

func (r *cborReader) open() int {
	first, length := r.head()
	if first&^majorMask == indefinite {
		return -1
	}
	return int(length)
}

func (r *cborReader) more(n, length int) bool {
	if length >= 0 {
		return n < length
	}
	if r.rest[0] != cborBreak {
		return true
	}
	r.take(1)
	return false
}

type cborWriter struct{}

func appendHead(b []byte, major byte, argument uint64) []byte {
	switch {
	case argument < 24:
		return append(b, major|byte(argument))
	case argument <= math.MaxUint8:
		return append(b, major|24, byte(argument))
	case argument <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, major|25), uint16(argument))
	case argument <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(b, major|26), uint32(argument))
	}
	return binary.BigEndian.AppendUint64(append(b, major|27), argument)
}

func (cborWriter) null(b []byte) []byte               { return append(b, cborNull) }
func (w cborWriter) key(b []byte, name string) []byte { return w.text(b, name) }
func (cborWriter) next(b []byte) []byte               { return b }
func (cborWriter) end(b []byte, _ shape) []byte       { return append(b, cborBreak) }

func (cborWriter) boolean(b []byte, v bool) []byte {
	if v {
		return append(b, cborTrue)
	}
	return append(b, cborFalse)
}

func (cborWriter) integer(b []byte, v int64) []byte {
	if v < 0 {
		return appendHead(b, majorNegative, uint64(-1-v))
	}
	return appendHead(b, majorUnsigned, uint64(v))
}

func (cborWriter) number(b []byte, v float64) []byte {
	return binary.BigEndian.AppendUint64(append(b, cborFloat64), math.Float64bits(v))
}

func (w cborWriter) instant(b []byte, millis int64) []byte {
	return w.number(append(b, cborEpoch), float64(millis)/1000)
}

func (cborWriter) text(b []byte, v string) []byte {
	v = validText(v)
	return append(appendHead(b, majorText, uint64(len(v))), v...)
}

func (cborWriter) open(b []byte, s shape) []byte {
	if s == list {
		return append(b, majorArray|indefinite)
	}
	return append(b, majorMap|indefinite)
}
