package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/lan"
)

func TestValuesAreTyped(t *testing.T) {
	for text, want := range map[string]any{
		"true": true, "True": "True", "-3": int64(-3), "007": "007", "1.10": "1.10", "10": int64(10), "2.0": 2.0, "1e3": 1000.0, ".5": 0.5, "": "", `"`: `"`,
		`"2"`: "2", "'true'": "true", `""a""`: `"a"`, "nan": "nan", "inf": "inf", "0x10": "0x10", "1_000": "1_000", "1.2.3": "1.2.3",
	} {
		if got, err := parseValue(text); got != want || err != nil {
			t.Errorf("%s is %#v (%v), want %#v", text, got, err, want)
		}
	}
}

func TestFiltersAreRead(t *testing.T) {
	for text, want := range map[string]lan.Filter{
		"a=b=c": {Key: "a", Operator: "=", Value: "b=c"}, "a == 1": {Key: "a", Operator: "=", Value: int64(1)},
		"a b<=-1.5": {Key: "a b", Operator: "<=", Value: -1.5}, "a!=": {Key: "a", Operator: "!=", Value: ""},
		"a>0.50": {}, "a=>1": {}, "a<>1": {}, "=1": {}, "a!1": {}, "a>99999999999999999999": {},
	} {
		if got, err := parseFilter(text); (err != nil) != (want == lan.Filter{}) || err == nil && got != want {
			t.Errorf("%s is %#v (%v), want %#v", text, got, err, want)
		}
	}
}

func FuzzShownValuesReadBack(f *testing.F) {
	for _, text := range []string{"2.0", "1e21", "1e-7", "-0.0", `"2"`, `'"a"'`, `"1e999"`, "false", "a b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := parseValue(text); err == nil {
			if again, err := parseValue(formatValue(value)); again != value || err != nil {
				t.Errorf("%#v is shown as %s, which is %#v (%v)", value, formatValue(value), again, err)
			}
		}
	})
}

func TestAsManyPropertiesAreListedAsTheLimitsAllow(t *testing.T) {
	// The package is the judge of its limits.
	check := func(params lan.Params) error {
		session, err := lan.Host(lan.HostConfig{Name: "a", PublicSlots: 1, Listen: "127.0.0.1:0", Params: params})
		if err == nil {
			session.Leave()
		}
		return err
	}
	for size := 40; size <= 96; size += 7 {
		properties := map[string]string{"a\x1b": "x", strings.Repeat("é", 32): "x", "level": "3"}
		for i := range 16 {
			properties[fmt.Sprint("property", 10+i)] = strings.Repeat("x", size)
		}
		params := paramsThatFit(map[string]any{"kind": "session"}, properties)
		if err := check(params); err != nil || params["kind"] != "session" || params["level"] != int64(3) {
			t.Errorf("values of %d bytes give %v: %v", size, params, err)
		}
		if params["property99"] = properties["property10"]; check(params) == nil {
			t.Errorf("another value of %d bytes would have fitted", size)
		}
	}
}
