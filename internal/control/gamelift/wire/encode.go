package wire

import (
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A writer appends values in one encoding.
type writer interface {
	null(b []byte) []byte
	boolean(b []byte, v bool) []byte
	integer(b []byte, v int64) []byte
	number(b []byte, v float64) []byte
	text(b []byte, v string) []byte
	instant(b []byte, millis int64) []byte
	key(b []byte, name string) []byte
	// A list or an object is open, its entries with next after each, and end.
	open(b []byte, s shape) []byte
	next(b []byte) []byte
	end(b []byte, s shape) []byte
}

type encoder struct {
	writer
	codec Codec
}

var encoders = [...]encoder{JSON: {jsonWriter{}, JSON}, CBOR: {cborWriter{}, CBOR}}

func (c Codec) encode(b []byte, value any) []byte {
	e := &encoders[c]
	v := reflect.Indirect(reflect.ValueOf(value))
	if !v.IsValid() {
		return e.end(e.open(b, object), object)
	}
	return e.value(b, planOf(v.Type()), v)
}

func (e *encoder) value(b []byte, p *plan, v reflect.Value) []byte {
	switch p.shape {
	case boolean:
		return e.boolean(b, v.Bool())
	case integer:
		return e.integer(b, v.Int())
	case number:
		return e.number(b, v.Float())
	case text:
		return e.text(b, v.String())
	case instant:
		return e.instant(b, timeOf(v).UnixMilli())
	case object:
		return e.object(b, p, v)
	case table:
		return e.table(b, p, v)
	case list:
		b = e.open(b, list)
		for i := range v.Len() {
			b = e.next(e.value(b, p.elem, v.Index(i)))
		}
		return e.end(b, list)
	}
	switch v = v.Elem(); {
	case !v.IsValid():
		return e.null(b)
	case p.shape == dynamic:
		return e.value(b, planOf(v.Type()), v)
	}
	return e.value(b, p.elem, v)
}

func (e *encoder) object(b []byte, p *plan, v reflect.Value) []byte {
	b = e.open(b, object)
	for _, f := range p.fields {
		if value := v.FieldByIndex(f.index); !f.leftOut(value) {
			b = e.next(e.value(append(b, f.labels[e.codec]...), f.plan, value))
		}
	}
	return e.end(b, object)
}

func (f *field) leftOut(v reflect.Value) bool {
	if f.plan == nil {
		return true
	}
	switch f.plan.shape {
	case text:
		return v.Len() == 0
	case instant:
		return timeOf(v).IsZero()
	case pointer, list, table, dynamic:
		return v.IsNil()
	}
	return f.omitZero && v.IsZero()
}

func (e *encoder) table(b []byte, p *plan, v reflect.Value) []byte {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	b = e.open(b, object)
	for _, key := range keys {
		b = e.next(e.value(e.key(b, key.String()), p.elem, v.MapIndex(key)))
	}
	return e.end(b, object)
}

func timeOf(v reflect.Value) time.Time {
	t, _ := reflect.TypeAssert[Time](v)
	return time.Time(t)
}

// validText replaces what is not UTF-8, for which a client would refuse the whole reply.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
