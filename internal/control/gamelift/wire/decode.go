package wire

import (
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// maxEntries bounds the entries of all lists and maps of a request together,
	// for one byte on the wire can stand for a large struct in memory.
	maxEntries = 50_000
	// maxSeconds is the end of the year 9999.
	maxSeconds = 253402300799
)

// A reader walks a body that is known to be well formed.
type reader interface {
	// peek tells what comes next: null, boolean, number, text, instant, list, object or other.
	peek() shape
	// Each of these takes a value of the shape that peek gave.
	null()
	boolean() bool
	number() float64
	text() (s []byte, valid bool)
	// seconds takes an instant if one comes next.
	seconds() (float64, bool)
	// open enters a list or an object, and returns its length, or -1 if it has an end mark.
	open() int
	// more reports whether an entry follows the first n, and leaves the list or object if not.
	more(n, length int) bool
}

// A fault is an Error whose path grows as the decoder returns.
type fault struct{ errorType, path, problem string }

func invalid(format string, args ...any) *fault {
	return &fault{errorType: "InvalidRequestException", problem: fmt.Sprintf(format, args...)}
}

func malformed(format string, args ...any) *fault {
	return &fault{errorType: "SerializationException", problem: fmt.Sprintf(format, args...)}
}

func (f *fault) under(step string) *fault {
	f.path = step + f.path
	return f
}

func (f *fault) export() *Error {
	subject := "The request"
	if f.path != "" {
		subject = strings.TrimPrefix(f.path, ".")
	}
	return &Error{Type: f.errorType, Message: subject + " " + f.problem}
}

// Decode fills the zero struct that into points to, and checks its limits.
// An empty body is an empty map, and null is the same as absent. The error is an *Error.
func (c Codec) Decode(body []byte, into any) error {
	r, f := c.read(body)
	if f == nil {
		v := reflect.ValueOf(into).Elem()
		d := decoder{reader: r}
		f = d.value(planOf(v.Type()), &unlimited, v)
	}
	if f != nil {
		return f.export()
	}
	return nil
}

var unlimited = parseLimits("")

func (c Codec) read(body []byte) (reader, *fault) {
	switch {
	case len(body) > MaxBody:
		return nil, invalid("is larger than %d bytes", MaxBody)
	case len(body) == 0:
		return readJSON([]byte("{}"))
	case c == CBOR:
		return readCBOR(body)
	}
	return readJSON(body)
}

type decoder struct {
	reader
	entries int
}

var shapeNames = [...]string{
	boolean: "true or false", integer: "a whole number", number: "a number", text: "a string",
	instant: "a timestamp", list: "a list", object: "a map", table: "a map",
}

func (d *decoder) value(p *plan, l *limits, v reflect.Value) *fault {
	switch next := d.peek(); {
	case p.shape == pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(p.elem, l, v.Elem())
	case p.shape == text && next == text:
		s, f := d.validText()
		if f != nil {
			return f
		}
		v.SetString(string(s))
		return l.checkText(v.String())
	case p.shape == boolean && next == boolean:
		v.SetBool(d.boolean())
		return nil
	case p.shape == number && next == number:
		v.SetFloat(d.number())
		return l.checkNumber(v.Float())
	case p.shape == integer && next == number:
		return d.integer(l, v)
	case p.shape == instant:
		return d.instant(v)
	case p.shape == object && next == object:
		return d.object(p, v)
	case p.shape == list && next == list:
		return d.list(p, l, v)
	case p.shape == table && next == object:
		return d.table(p, l, v)
	case p.shape == dynamic:
		panic("wire: an input of type any needs the refuse tag")
	}
	return malformed("must be %s", shapeNames[p.shape])
}

func (d *decoder) validText() ([]byte, *fault) {
	s, valid := d.text()
	if !valid {
		return nil, malformed("has text that is not UTF-8")
	}
	return s, nil
}

func (d *decoder) integer(l *limits, v reflect.Value) *fault {
	n := d.number()
	if n != math.Trunc(n) {
		return malformed("must be %s", shapeNames[integer])
	}
	if f := l.checkNumber(n); f != nil {
		return f
	}
	if fits := (span{math.MinInt32, math.MaxInt32}); !fits.holds(n) {
		return invalid("must be %v", span{max(fits.low, l.size.low), min(fits.high, l.size.high)})
	}
	v.SetInt(int64(n))
	return nil
}

func (d *decoder) instant(v reflect.Value) *fault {
	seconds, ok := d.seconds()
	if !ok {
		return malformed("must be %s", shapeNames[instant])
	}
	if !(span{0, maxSeconds}).holds(seconds) {
		return invalid("must lie in the years 1970 to 9999")
	}
	v.Set(reflect.ValueOf(Time(time.UnixMilli(int64(math.Round(seconds * 1000))).UTC())))
	return nil
}

func (d *decoder) key() ([]byte, *fault) {
	if d.peek() != text {
		return nil, malformed("has a key that is not a string")
	}
	return d.validText()
}

// absent takes the next value if it is null.
func (d *decoder) absent() bool {
	if d.peek() != null {
		return false
	}
	d.null()
	return true
}

func (d *decoder) object(p *plan, v reflect.Value) *fault {
	var seen, present uint64
	for n, length := 0, d.open(); d.more(n, length); n++ {
		name, f := d.key()
		if f != nil {
			return f
		}
		field := p.named[string(name)]
		switch {
		case field == nil && d.absent():
			continue
		case field == nil:
			f = invalid("is not a known field")
		case seen&field.bit != 0:
			f = malformed("is given twice")
		case d.absent():
		case field.plan == nil:
			f = invalid("is not supported: %s", field.refusal)
		default:
			present |= field.bit
			f = d.value(field.plan, &field.limits, v.FieldByIndex(field.index))
		}
		if f != nil {
			return f.under("." + clip(string(name)))
		}
		seen |= field.bit
	}
	if missing := p.needed &^ present; missing != 0 {
		return invalid("is required").under("." + p.fields[bits.TrailingZeros64(missing)].name)
	}
	return nil
}

// admit counts one more entry of a list or map that has some already.
func (d *decoder) admit(l *limits, has int) *fault {
	d.entries++
	switch {
	case float64(has) >= l.size.high:
		return invalid("must have %v entries", l.size)
	case d.entries > maxEntries:
		return invalid("takes the request past %d entries of lists and maps", maxEntries)
	}
	return nil
}

func checkEntries(l *limits, has int) *fault {
	if !l.size.holds(float64(has)) {
		return invalid("must have %v entries", l.size)
	}
	return nil
}

func (d *decoder) list(p *plan, l *limits, v reflect.Value) *fault {
	for n, length := 0, d.open(); d.more(n, length); n++ {
		if d.absent() {
			continue
		}
		has := v.Len()
		if f := d.admit(l, has); f != nil {
			return f
		}
		v.Grow(1)
		v.SetLen(has + 1)
		if f := d.value(p.elem, l.items, v.Index(has)); f != nil {
			return f.under(fmt.Sprintf("[%d]", n))
		}
	}
	if v.IsNil() {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	return checkEntries(l, v.Len())
}

func (d *decoder) table(p *plan, l *limits, v reflect.Value) *fault {
	t := v.Type()
	v.Set(reflect.MakeMap(t))
	key, item := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	for n, length := 0, d.open(); d.more(n, length); n++ {
		name, f := d.key()
		if f != nil {
			return f
		}
		key.SetString(string(name))
		switch {
		case v.MapIndex(key).IsValid():
			return malformed("has the key %q twice", clip(key.String()))
		case d.absent():
			continue
		case !l.keys.holds(float64(utf8.RuneCount(name))):
			return invalid("must have keys of %v characters", l.keys)
		}
		if f := d.admit(l, v.Len()); f != nil {
			return f
		}
		item.SetZero()
		if f := d.value(p.elem, l.items, item); f != nil {
			return f.under(fmt.Sprintf("[%q]", clip(key.String())))
		}
		v.SetMapIndex(key, item)
	}
	return checkEntries(l, v.Len())
}
