package wire_test

import (
	"bytes"
	"math"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/berth/berth/internal/control/gamelift/wire"
)

func TestCallsAreToldFromOtherRequests(t *testing.T) {
	for _, c := range []struct {
		method, path, target string
		codec                wire.Codec
		operation            string
	}{
		{"POST", "/", "GameLift.ListFleets", wire.JSON, "ListFleets"},
		{"POST", "/service/GameLift/operation/ListFleets", "", wire.CBOR, "ListFleets"},
		{"POST", "/service/com.amazonaws.gamelift.GameLift/operation/ListFleets", "", wire.CBOR, "ListFleets"},
		{"POST", "/", "Kinesis.ListStreams", wire.JSON, "Kinesis.ListStreams"},
		{"GET", "/", "GameLift.ListFleets", wire.JSON, ""},
		{"POST", "/service/GameLift", "", wire.JSON, ""},
		{"POST", "/berth.v1.FleetService/ListFleets", "", wire.JSON, ""},
	} {
		r := httptest.NewRequest(c.method, c.path, nil)
		r.Header.Set("X-Amz-Target", c.target)
		if codec, operation, ok := wire.Recognize(r); codec != c.codec || operation != c.operation || ok != (c.operation != "") {
			t.Errorf("%+v: %v, %q, %v", c, codec, operation, ok)
		}
	}
}

func TestRepliesInJSON(t *testing.T) {
	type reply struct {
		Text   string
		Number int
		At     wire.Time
		Any    any
		List   []*item
	}
	for want, value := range map[string]any{
		`{}`:                               nil,
		`{"Flag":false,"Names":[]}`:        &sample{Flag: new(false), Names: []string{}, Role: "refused"},
		`{"Scores":{"a":"NaN","b":0.1}}`:   sample{Scores: map[string]float64{"b": 0.1, "a": math.NaN()}},
		`{"Number":0,"At":1700000000.123}`: reply{At: wire.Time(time.Unix(1700000000, 123456789))},
		`{"Text":"\"\\\u000a<ë�","Number":-1,"Any":{"Key":"k"},"List":[null,{"Value":""}]}`: reply{
			Text: "\"\\\n<ë\xff", Number: -1, Any: item{Key: "k"}, List: []*item{nil, {Value: new("")}},
		},
	} {
		if got := encode(wire.JSON, value); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestARefusalHasTheTypeAndTheHeadersThatClientsRead(t *testing.T) {
	for _, c := range []struct {
		codec                 wire.Codec
		status, wantStatus    int
		contentType, protocol string
		body                  []byte
	}{
		{wire.JSON, 0, 400, "application/x-amz-json-1.1", "", []byte(`{"__type":"T","Message":"m"}`)},
		{wire.CBOR, 500, 500, "application/cbor", "rpc-v2-cbor", []byte("\xbf\x66__type\x61T\x67Message\x61m\x67message\x61m\xff")},
	} {
		w := httptest.NewRecorder()
		c.codec.Refuse(w, &wire.Error{Type: "T", Message: "m", Status: c.status})
		h := w.Header()
		if w.Code != c.wantStatus || !bytes.Equal(w.Body.Bytes(), c.body) ||
			h.Get("Content-Type") != c.contentType || h.Get("Smithy-Protocol") != c.protocol || h.Get("x-amzn-RequestId") == "" {
			t.Errorf("got %d, %v, %q", w.Code, h, w.Body)
		}
	}
}

func TestFieldsAreListedByTheirNamesOnTheWire(t *testing.T) {
	fields := wire.Fields(reflect.TypeFor[*sample]())
	if len(fields) != 11 || fields["Limit"] != reflect.TypeFor[*int]() || fields["Id"] == nil || fields["Role"] == nil {
		t.Errorf("got %v", fields)
	}
}

func TestATypeThatCannotBeServedPanicsAtItsFirstUse(t *testing.T) {
	type loop struct{ Next *loop }
	for name, value := range map[string]any{
		"recursion":  loop{},
		"plain time": struct{ At time.Time }{},
		"bytes":      struct{ Data []byte }{},
		"bad range": struct {
			Name string `size:"5"`
		}{},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was served")
				}
			}()
			encode(wire.JSON, value)
		})
	}
}
