package admission

import (
	"bytes"
	"io"
	"net/http/httptest"
	"testing"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/dialing"
)

func call(g *Gate, role access.Role, lasting bool, body []byte) (leave func(), err error) {
	r := httptest.NewRequest("POST", "/", bytes.NewReader(body))
	if leave, err = g.Enter(r, role, lasting); err == nil {
		_, err = io.Copy(io.Discard, r.Body)
	}
	return leave, err
}

func TestEachKindOfCallHasItsOwnLimit(t *testing.T) {
	var g Gate
	var leave func()
	for i := range maxBrief {
		var err error
		if leave, err = call(&g, access.Player, false, nil); err != nil {
			t.Fatalf("call %d: %v", i, err)
		}
	}
	if _, err := call(&g, access.Player, false, nil); !fault.Overloaded.Is(err) {
		t.Fatalf("a call beyond the limit got %v", err)
	}
	if _, err := call(&g, access.Player, true, nil); err != nil {
		t.Errorf("a stream got %v", err)
	}
	if _, err := call(&g, access.Backend, false, nil); err != nil {
		t.Errorf("a backend got %v", err)
	}
	leave()
	if _, err := call(&g, access.Player, false, nil); err != nil {
		t.Errorf("after a call has ended, the next got %v", err)
	}
}

func TestLargeBodiesCrowdOutOnlyEachOther(t *testing.T) {
	var g Gate
	// An upload is longer than its largest message.
	large := make([]byte, 2*largestMessage)
	var leaves []func()
	var err error
	for err == nil {
		var leave func()
		leave, err = call(&g, access.Backend, true, large)
		leaves = append(leaves, leave)
	}
	if want := maxBytes/(largestMessage-freeBytes) + 1; len(leaves) != want || !fault.Overloaded.Is(err) || dialing.Reason(err) != "overloaded" {
		t.Fatalf("call %d got %v; want call %d to be refused", len(leaves), err, want)
	}
	if _, err := call(&g, access.Backend, false, large[:freeBytes]); err != nil {
		t.Errorf("a small call got %v", err)
	}
	for _, leave := range leaves {
		leave()
	}
	if held := g.others.bytes.Load(); held != 0 {
		t.Errorf("%d bytes are still held", held)
	}
}
