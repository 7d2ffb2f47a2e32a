package wire

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"
)

// jsonReader holds what is left of a body that encoding/json found valid.
// That package cannot fill the structs itself: it ignores letter case and
// repeated keys, and builds a list of any length before a limit is seen.
type jsonReader struct{ rest []byte }

func readJSON(body []byte) (reader, *fault) {
	if !json.Valid(body) {
		return nil, malformed("is not JSON: %v", json.Unmarshal(body, new(json.RawMessage)))
	}
	return &jsonReader{body}, nil
}

// first passes over space and punctuation, and returns the byte that follows.
func (r *jsonReader) first() byte {
	for {
		switch c := r.rest[0]; c {
		case ' ', '\t', '\r', '\n', ',', ':':
			r.rest = r.rest[1:]
		default:
			return c
		}
	}
}

func (r *jsonReader) take(n int) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *jsonReader) peek() shape {
	switch r.first() {
	case 'n':
		return null
	case 't', 'f':
		return boolean
	case '"':
		return text
	case '[':
		return list
	case '{':
		return object
	}
	return number
}

func (r *jsonReader) null() { r.take(len("null")) }

func (r *jsonReader) boolean() bool {
	v := r.rest[0] == 't'
	r.take(len(strconv.FormatBool(v)))
	return v
}

// number relies on being inside an object, so that something follows.
func (r *jsonReader) number() float64 {
	n, _ := strconv.ParseFloat(string(r.take(bytes.IndexAny(r.rest, ",]} \t\r\n"))), 64) // too large is infinite
	return n
}

func (r *jsonReader) seconds() (float64, bool) {
	if r.peek() != number {
		return 0, false
	}
	return r.number(), true
}

func (r *jsonReader) text() ([]byte, bool) {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.take(end + 1)
	if !utf8.Valid(quoted) {
		return nil, false
	}
	if !escaped {
		return quoted[1:end], true
	}
	var s string
	err := json.Unmarshal(quoted, &s)
	return []byte(s), err == nil
}

func (r *jsonReader) open() int {
	r.take(1)
	return -1
}

func (r *jsonReader) more(_, _ int) bool {
	if c := r.first(); c != ']' && c != '}' {
		return true
	}
	r.take(1)
	return false
}

type jsonWriter struct{}

func (jsonWriter) null(b []byte) []byte               { return append(b, "null"...) }
func (jsonWriter) boolean(b []byte, v bool) []byte    { return strconv.AppendBool(b, v) }
func (jsonWriter) integer(b []byte, v int64) []byte   { return strconv.AppendInt(b, v, 10) }
func (w jsonWriter) key(b []byte, name string) []byte { return append(w.text(b, name), ':') }
func (jsonWriter) next(b []byte) []byte               { return append(b, ',') }

func (jsonWriter) number(b []byte, v float64) []byte {
	switch {
	case math.IsNaN(v):
		return append(b, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(b, `"-Infinity"`...)
	}
	return strconv.AppendFloat(b, v, 'g', -1, 64)
}

func (jsonWriter) instant(b []byte, millis int64) []byte {
	return strconv.AppendFloat(b, float64(millis)/1000, 'f', -1, 64)
}

func (jsonWriter) text(b []byte, v string) []byte {
	const digits = "0123456789abcdef"
	v = validText(v)
	b = append(b, '"')
	done := 0
	for i := range len(v) {
		switch c := v[i]; {
		case c == '"' || c == '\\':
			b, done = append(append(b, v[done:i]...), '\\', c), i+1
		case c < ' ':
			b, done = append(append(b, v[done:i]...), '\\', 'u', '0', '0', digits[c>>4], digits[c&15]), i+1
		}
	}
	return append(append(b, v[done:]...), '"')
}

func (jsonWriter) open(b []byte, s shape) []byte {
	if s == list {
		return append(b, '[')
	}
	return append(b, '{')
}

func (jsonWriter) end(b []byte, s shape) []byte {
	if last := len(b) - 1; b[last] == ',' {
		b = b[:last]
	}
	if s == list {
		return append(b, ']')
	}
	return append(b, '}')
}
