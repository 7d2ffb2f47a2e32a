// Package wire speaks the two encodings of the GameLift API, awsJson1_1 and
// rpc-v2-cbor, to and from plain structs.
//
// A field is named by its json tag or else by its Go name, and embedded
// structs are flattened. These tags limit a field that a request has:
//
//	need:""            it must be present, though it may be 0, false or ""
//	size:"1..1024"     a string's characters, a list's or map's entries, a number's value
//	each:"1..100"      the same for a list's items or a map's values
//	keys:"1..100"      the characters of a map's keys
//	match:"[a-z]+"     a pattern for the whole string, or for each item
//	oneof:"A|B"        the choices for the string, or for each item
//	refuse:"why"       it is refused, whatever it holds
//
// A type or a tag that the package cannot serve is a bug, and panics at its first use.
package wire

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// MaxBody is the size of the largest request, in bytes.
const MaxBody = 1 << 20

// Codec is one of the encodings. The zero value is JSON.
type Codec int

// The encodings.
const (
	JSON Codec = iota
	CBOR
)

// Time is an instant, which travels as seconds since 1970, to the millisecond.
type Time time.Time

// IsZero reports whether t is the zero time.
func (t Time) IsZero() bool { return time.Time(t).IsZero() }

// Error is a refusal in the form that AWS clients understand.
type Error struct {
	Type    string // such as "NotFoundException"
	Message string
	Status  int // 0 means 400
}

func (e *Error) Error() string { return e.Type + ": " + e.Message }

// Recognize reports whether r is a call in either encoding, and of which
// operation. For a service other than GameLift that is "Service.Operation".
func Recognize(r *http.Request) (c Codec, operation string, ok bool) {
	if r.Method != http.MethodPost {
		return JSON, "", false
	}
	var service string
	if rest, found := strings.CutPrefix(r.URL.Path, "/service/"); found {
		c = CBOR
		service, operation, ok = strings.Cut(rest, "/operation/")
	} else if target := r.Header.Get("X-Amz-Target"); target != "" {
		service, operation, _ = strings.Cut(target, ".")
		ok = true
	}
	switch {
	case !ok:
		return JSON, "", false
	case service != "GameLift" && service != "com.amazonaws.gamelift.GameLift":
		operation = service + "." + operation
	}
	return c, operation, true
}

// Reply answers with value, a struct or nil. It leaves out empty strings, zero
// times, nil pointers, slices and maps, and any zero that is tagged omitzero.
func (c Codec) Reply(w http.ResponseWriter, value any) {
	c.send(w, http.StatusOK, value)
}

// Refuse answers with an error.
func (c Codec) Refuse(w http.ResponseWriter, e *Error) {
	refusal := struct {
		Type    string `json:"__type"`
		Message string
		// Untyped is where Go's CBOR client looks for the text of an error that is not in its model.
		Untyped string `json:"message"`
	}{Type: e.Type, Message: e.Message}
	if c == CBOR {
		refusal.Untyped = e.Message
	}
	c.send(w, cmp.Or(e.Status, http.StatusBadRequest), refusal)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (c Codec) send(w http.ResponseWriter, status int, value any) {
	buffer := buffers.Get().(*[]byte)
	*buffer = c.encode((*buffer)[:0], value)

	h := w.Header()
	if c == CBOR {
		h.Set("Content-Type", "application/cbor")
		h.Set("Smithy-Protocol", "rpc-v2-cbor")
	} else {
		h.Set("Content-Type", "application/x-amz-json-1.1")
	}
	h.Set("X-Amzn-Requestid", uuid.NewString())
	h.Set("Content-Length", strconv.Itoa(len(*buffer)))
	w.WriteHeader(status)
	_, _ = w.Write(*buffer) // a caller that has left cannot be told

	if cap(*buffer) <= MaxBody {
		buffers.Put(buffer)
	}
}
