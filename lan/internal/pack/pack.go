// Package pack reads and writes the fields of a datagram, and says which texts are safe as names.
package pack

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendText appends a text of at most 65,535 bytes, behind its length.
func AppendText(b []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint16(b, uint16(len(text))), text...)
}

// Reader takes fields off the front of a datagram. Past its end it gives zeros, and Failed says so.
type Reader struct {
	Rest   []byte
	Failed bool
}

func (r *Reader) take(n int) []byte {
	if n > len(r.Rest) {
		r.Rest, r.Failed = nil, true
		return nil
	}
	taken := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Number reads an unsigned number of size bytes, the highest first.
func (r *Reader) Number(size int) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// Byte reads a number of one byte.
func (r *Reader) Byte() byte { return byte(r.Number(1)) }

// Text reads what AppendText has written.
func (r *Reader) Text() string { return string(r.take(int(r.Number(2)))) }

// IsName reports whether text is 1 to limit bytes of UTF-8 that is safe to show: it has no control character, and does not change the direction of writing.
func IsName(text string, limit int) bool {
	return text != "" && len(text) <= limit && utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	})
}
