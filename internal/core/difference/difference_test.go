package difference

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestBetween(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a": 1, "b": {"c": [1]}}`, `{"b": {"c": [1]}, "a": 1}`, ""},
		{`null`, `{"warm": 0, "sleep": {"after": "1m"}}`, "sleep.after <nil> 1m; warm <nil> 0"},
		{`{"regions": ["eu"], "backfill": true}`, `{"regions": ["eu", "us"]}`, "backfill true <nil>; regions [eu] [eu us]"},
		{`{"limits": [{"max": 1}]}`, `{"limits": [{"max": 2}, {"max": 3}]}`, "limits[0].max 1 2; limits[1].max <nil> 3"},
		{`{}`, `{"ready": {"probe": {}}}`, "ready.probe <nil> map[]"},
		{`{"rules": "{\"teams\": [{\"max\": 2}]}"}`, `{"rules": "{\"teams\": [{\"max\": 4},] /* more */}"}`, "rules.teams[0].max 2 4"},
		{`{"rules": "{\"a\":1}"}`, `{"rules": "{\"a\": 1}"}`, `rules {"a":1} {"a": 1}`},

		{`{"env": {"A": "x", "B": "x"}}`, `{"env": {"A": "y", "B": "x", "C\nD": "z"}}`, "env.A (hidden) (hidden) !; env.C\nD <nil> (hidden) !"},
		{`{"files": {"a.cfg": {"text": "x", "merge": true}}}`, `{}`, "files.a.cfg.merge true <nil>; files.a.cfg.text (hidden) <nil> !"},
		{`{}`, `{"data": "x", "notify": {"url": "http://h/x", "data": "x"}}`, "data <nil> (hidden) !; notify.data <nil> (hidden) !; notify.url <nil> (hidden) !"},
		{`{}`, `{"options": {"map": "dm1", "adminPassword": {"default": "x"}}}`, "options.adminPassword.default <nil> (hidden) !; options.map <nil> dm1"},
		{`{}`, `{"secrets": {"RCON": "/etc/rcon"}}`, "secrets.RCON <nil> /etc/rcon"},
		{
			`{"command": ["monkey", "-v"]}`, `{"command": ["g", "+set", "rcon_password", "x", "--token=x", "sv_password x", "db://u:x@h", "-v"]}`,
			"command [monkey -v] [g +set rcon_password (hidden) --token=(hidden) sv_password (hidden) db://(hidden)@h -v] !",
		},
	} {
		var got []string
		for _, change := range Between(json.RawMessage(c.before), json.RawMessage(c.after)) {
			line := fmt.Sprintf("%s %v %v", change.Field, change.Before, change.After)
			if change.Hidden {
				line += " !"
			}
			got = append(got, line)
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("from %s to %s:\n got %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}
