package wire_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/berth/berth/internal/control/gamelift/wire"
)

const (
	invalid   = "InvalidRequestException"
	malformed = "SerializationException"
)

var codecs = map[string]wire.Codec{"JSON": wire.JSON, "CBOR": wire.CBOR}

type paging struct {
	Limit *int `size:"1..100"`
}

type item struct {
	Key   string `need:"" size:"..8"`
	Value *string
}

// sample has every shape and every tag.
type sample struct {
	paging
	ID     *string `json:"Id" size:"1..4" match:"[a-zë]+"`
	Policy string  `oneof:"ON|OFF"`
	Count  int     `json:",omitzero"`
	Share  float64 `json:",omitzero" size:"0.."`
	Flag   *bool
	At     *wire.Time
	Names  []string           `size:"1..2" each:"..3" match:"[a-z]*"`
	Scores map[string]float64 `size:"..2" keys:"1..3" each:"..10"`
	Items  []item
	Role   any `refuse:"Berth has no roles"`
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

// in translates a JSON text with other libraries than the one under test.
func in(t testing.TB, c wire.Codec, text string) []byte {
	if c == wire.JSON {
		return []byte(text)
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	body, err := cbor.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func encode(c wire.Codec, value any) []byte {
	recorder := httptest.NewRecorder()
	c.Reply(recorder, value)
	return recorder.Body.Bytes()
}

func requireRefusal(t *testing.T, err error, errorType, message string) {
	t.Helper()
	if e, ok := errors.AsType[*wire.Error](err); !ok || e.Type != errorType || !strings.Contains(e.Message, message) || len(e.Message) > 300 {
		t.Errorf("got %.400v, want a short %s with %q", err, errorType, message)
	}
}

func TestBothEncodingsFillTheSameStruct(t *testing.T) {
	for text, want := range map[string]sample{
		`{}`: {},
		`{"Id": null, "Role": null, "Unknown": null, "Names": null}`: {},
		`{"Limit": 100, "Id": "zoë", "Policy": "ON", "Count": -2147483648, "Share": 1e-3, "Flag": false}`: {
			paging: paging{new(100)}, ID: new("zoë"), Policy: "ON", Count: -1 << 31, Share: 0.001, Flag: new(false),
		},
		`{"Names": ["", null, "abc"], "Scores": {"a": 10, "b": null}, "Items": []}`: {
			Names: []string{"", "abc"}, Scores: map[string]float64{"a": 10}, Items: []item{},
		},
		` { "Items" : [ {"Key": ""}, {"K\u0065y": "\\\",:]}", "Value": ""} ] } `: {Items: []item{{}, {`\",:]}`, new("")}}},
	} {
		for name, c := range codecs {
			var got sample
			if err := c.Decode(in(t, c, text), &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s of %s: %+v, %v", name, text, got, err)
			}
		}
	}
}

func TestEveryFormOfAValueIsRead(t *testing.T) {
	at := func(millis int64) sample { return sample{At: new(wire.Time(time.UnixMilli(millis).UTC()))} }
	for name, c := range map[string]struct {
		codec wire.Codec
		body  []byte
		want  sample
	}{
		"no JSON":             {wire.JSON, nil, sample{}},
		"no CBOR":             {wire.CBOR, nil, sample{}},
		"JSON time":           {wire.JSON, []byte(`{"At":1700000000.123}`), at(1700000000123)},
		"whole seconds":       {wire.CBOR, unhex("a1 62 4174 c1 1a 6553f100"), at(1700000000000)},
		"float32 seconds":     {wire.CBOR, unhex("a1 62 4174 c1 fa 4ecaa7e3"), at(1700000128000)},
		"float64 seconds":     {wire.CBOR, unhex("a1 62 4174 c1 fb 41d954fc40200000"), at(1700000000500)},
		"float16":             {wire.CBOR, unhex("a1 65 5368617265 f9 3e00"), sample{Share: 1.5}},
		"float32 as decimal":  {wire.CBOR, unhex("a1 65 5368617265 fa 3dcccccd"), sample{Share: 0.1}},
		"negative":            {wire.CBOR, unhex("a1 65 436f756e74 39 03e7"), sample{Count: -1000}},
		"indefinite, chunked": {wire.CBOR, unhex("bf 65 4e616d6573 9f 7f 61 61 62 6263 ff ff ff"), sample{Names: []string{"abc"}}},
		"undefined":           {wire.CBOR, unhex("a1 62 4964 f7"), sample{}},
	} {
		var got sample
		if err := c.codec.Decode(c.body, &got); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

var refusals = []struct{ text, errorType, message string }{
	{`{"Id": ""}`, invalid, "Id must have 1 to 4 characters, not 0"},
	{`{"Id": "ëëëëë"}`, invalid, "Id must have 1 to 4 characters, not 5"},
	{`{"Id": "a\n"}`, invalid, "Id must match [a-zë]+"},
	{`{"Policy": "on"}`, invalid, `Policy must be one of ON, OFF, not "on"`},
	{`{"Limit": 0}`, invalid, "Limit must be 1 to 100"},
	{`{"Count": 2147483648}`, invalid, "Count must be -2147483648 to 2147483647"},
	{`{"Share": -0.5}`, invalid, "Share must be at least 0"},
	{`{"Names": []}`, invalid, "Names must have 1 to 2 entries"},
	{`{"Names": ["a", "b", "c"]}`, invalid, "Names must have 1 to 2 entries"},
	{`{"Names": ["a", "abcd"]}`, invalid, "Names[1] must have at most 3 characters"},
	{`{"Names": ["A"]}`, invalid, "Names[0] must match"},
	{`{"Scores": {"a": 1, "b": 1, "c": 1}}`, invalid, "Scores must have at most 2 entries"},
	{`{"Scores": {"": 1}}`, invalid, "Scores must have keys of 1 to 3 characters"},
	{`{"Scores": {"a": 11}}`, invalid, `Scores["a"] must be at most 10`},
	{`{"Items": [{"Key": "a"}, {"Key": null}]}`, invalid, "Items[1].Key is required"},
	{`{"Role": {}}`, invalid, "Role is not supported: Berth has no roles"},
	{`{"id": "a"}`, invalid, "id is not a known field"},
	{`{"Id": 5}`, malformed, "Id must be a string"},
	{`{"Count": 1.5}`, malformed, "Count must be a whole number"},
	{`{"Count": "1"}`, malformed, "Count must be a whole number"},
	{`{"Flag": 1}`, malformed, "Flag must be true or false"},
	{`{"At": "2026-01-01T00:00:00Z"}`, malformed, "At must be a timestamp"},
	{`{"Names": {}}`, malformed, "Names must be a list"},
	{`{"Items": [[]]}`, malformed, "Items[0] must be a map"},
	{`[]`, malformed, "The request must be a map"},
	{`7`, malformed, "The request must be a map"},
}

func TestARefusalNamesTheFieldAndItsLimit(t *testing.T) {
	for _, c := range codecs {
		for _, r := range refusals {
			requireRefusal(t, c.Decode(in(t, c, r.text), new(sample)), r.errorType, r.message)
		}
	}
}

func TestBrokenBodiesAreRefusedInLittleMemory(t *testing.T) {
	// Each of these nearly fills a request.
	repeat := func(head, each, tail string) []byte {
		return []byte(head + strings.Repeat(each, (wire.MaxBody-100)/len(each)) + tail)
	}
	const items = "\xa1\x65Items"
	for _, c := range []struct {
		codec              wire.Codec
		body               []byte
		errorType, message string
	}{
		{wire.JSON, []byte(`{"Id": "a"`), malformed, "is not JSON"},
		{wire.JSON, []byte(`{} {}`), malformed, "is not JSON"},
		{wire.JSON, []byte("{\"Id\": \"\xff\"}"), malformed, "Id has text that is not UTF-8"},
		{wire.JSON, []byte(`{"Id": "a", "Id": "b"}`), malformed, "Id is given twice"},
		{wire.JSON, []byte(`{"Scores": {"a": 1, "\u0061": 2}}`), malformed, `has the key "a" twice`},
		{wire.JSON, []byte(`{"Share": 1e999}`), invalid, "Share must be a finite number"},
		{wire.JSON, []byte(`{"At": 1e12}`), invalid, "At must lie in the years 1970 to 9999"},
		{wire.JSON, repeat("", "[", ""), malformed, "is not JSON"},
		{wire.JSON, repeat(`{"Count": `, "9", "}"), invalid, "Count must be a finite number"},
		{wire.JSON, repeat(`{"`, "k", `": 1}`), invalid, "is not a known field"},
		{wire.JSON, repeat(`{"Policy": "`, `\n`, `"}`), invalid, "Policy must be one of"},
		{wire.JSON, repeat(`{"Items": [`, `{"Key":""},`, "{}]}"), invalid, "past 50000 entries"},
		{wire.JSON, bytes.Repeat([]byte(" "), wire.MaxBody+1), invalid, "is larger than 1048576 bytes"},
		{wire.CBOR, []byte(`{"Id": "a"}`), malformed, "is not CBOR"},
		{wire.CBOR, unhex("bf"), malformed, "is not CBOR"},
		{wire.CBOR, unhex("a0 a0"), malformed, "is not CBOR"},
		{wire.CBOR, unhex("bb 7fffffffffffffff"), malformed, "is not CBOR"},
		{wire.CBOR, unhex("a1 62 4964 7a 7fffffff"), malformed, "is not CBOR"},
		{wire.CBOR, unhex("a1 01 01"), malformed, "has a key that is not a string"},
		{wire.CBOR, unhex("a1 62 4964 61 ff"), malformed, "Id has text that is not UTF-8"},
		{wire.CBOR, unhex("a1 62 4964 41 61"), malformed, "Id must be a string"},
		{wire.CBOR, unhex("a2 62 4964 61 61 62 4964 61 61"), malformed, "Id is given twice"},
		{wire.CBOR, unhex("a1 62 4174 1a 6553f100"), malformed, "At must be a timestamp"},
		{wire.CBOR, unhex("a1 62 4174 c1 f9 7e00"), invalid, "At must lie in the years"},
		{wire.CBOR, unhex("a1 65 5368617265 f9 7e00"), invalid, "Share must be a finite number"},
		{wire.CBOR, unhex("a1 65 436f756e74 1b ffffffffffffffff"), invalid, "Count must be"},
		{wire.CBOR, repeat("", "\x81", "\x00"), malformed, "is not CBOR"},
		{wire.CBOR, repeat("", "\xc1", "\x00"), malformed, "is not CBOR"},
		{wire.CBOR, repeat(items+"\x9f", "\xa1\x63Key\x60", "\xff"), invalid, "past 50000 entries"},
		{wire.CBOR, repeat("\xa1\x62Id\x7f", "\x61a", "\xff"), invalid, "Id must have 1 to 4 characters"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := c.codec.Decode(c.body, new(sample))
		runtime.ReadMemStats(&after)
		requireRefusal(t, err, c.errorType, c.message)
		if used := after.TotalAlloc - before.TotalAlloc; used > 16*wire.MaxBody {
			t.Errorf("%.40q took %d bytes", c.body, used)
		}
	}
}

func FuzzJSON(f *testing.F) { fuzzDecode(f, wire.JSON, json.Unmarshal) }
func FuzzCBOR(f *testing.F) { fuzzDecode(f, wire.CBOR, cbor.Unmarshal) }

// fuzzDecode checks that a body is refused in AWS's way, or else holds what another
// decoder finds in it and comes back the same through either encoding.
func fuzzDecode(f *testing.F, c wire.Codec, unmarshal func([]byte, any) error) {
	for _, r := range refusals {
		f.Add(in(f, c, r.text))
	}
	f.Add(encode(c, sample{
		paging: paging{new(7)}, ID: new("ë"), Policy: "ON", Count: -300, Share: 0.25, Flag: new(true), At: new(wire.Time(time.UnixMilli(1700000000123))),
		Names: []string{"a"}, Scores: map[string]float64{"k": 1}, Items: []item{{"k", new("\"\x01")}},
	}))
	f.Fuzz(func(t *testing.T, body []byte) {
		var got sample
		if err := c.Decode(body, &got); err != nil {
			if e, ok := errors.AsType[*wire.Error](err); !ok || e.Type != invalid && e.Type != malformed || len(e.Message) > 1000 {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		var other map[string]any
		if len(body) > 0 {
			if err := unmarshal(body, &other); err != nil {
				t.Fatalf("took what another decoder refuses: %v", err)
			}
		}
		if id, ok := other["Id"].(string); ok && (got.ID == nil || *got.ID != id) {
			t.Fatalf("another decoder finds the id %q in %+v", id, got)
		}
		for i, each := range got.Items {
			// A reply has no empty strings, and the key is required.
			got.Items[i].Key = strings.Repeat("k", max(0, 1-len(each.Key))) + each.Key
		}
		for name, through := range codecs {
			var again sample
			if err := through.Decode(encode(through, got), &again); err != nil || !reflect.DeepEqual(again, got) {
				t.Fatalf("through %s, %+v became %+v: %v", name, got, again, err)
			}
		}
	})
}
