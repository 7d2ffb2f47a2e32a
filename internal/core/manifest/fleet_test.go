package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/fault"
)

const routed = `kind: Fleet
name: duel
game: arena
command: [./other]
tags: {team: core, year: 2026}
cost: 0.5
browser: off
scaling:
  idlePercent: 12.5
  regions:
    EU: {min: 2, max: 9}
    us: {desired: 3, paused: true}
---
kind: Alias
name: live
fleet: duel
---
kind: Queue
name: all
destinations: [live, duel]
timeout: 2m
regions: [EU, us]
priorities: [Cost, region]
regionOrder: [US]
latencyLimits:
  - {max: 50, for: 20s}
  - {max: 120}
notify: {url: "https://example.com/hook"}
`

func TestRoutingAndScalingAreReadAndCompleted(t *testing.T) {
	set, err := parse(routed)
	if err != nil {
		t.Fatal(err)
	}
	f := set.Fleets[0].Spec
	got, _ := json.Marshal([]any{f.Command, f.Tags, f.Cost, f.Browser, f.Scaling, set.Aliases[0].Spec, set.Queues[0].Spec})
	const want = `[["/srv/games/other"],{"team":"core","year":"2026"},0.5,"off",` +
		`{"idlePercent":12.5,"regions":{"eu":{"min":2,"desired":2,"max":9},"us":{"desired":3,"max":3,"paused":true}}},{"fleet":"duel"},` +
		`{"destinations":["live","duel"],"timeout":"2m0s","latencyLimits":[{"max":50,"for":"20s"},{"max":120}],"regions":["eu","us"],` +
		`"priorities":["cost","region"],"regionOrder":["us"],"notify":{"url":"https://example.com/hook"}}]`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnErrorInRoutingOrScalingNamesItsLine(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"0.5", "-1", "m.yaml:6: cost: must not be negative"},
		{"off", "false", `m.yaml:7: browser: "false" is not supported; choose from off, list, join`},
		{"12.5", "12.5%", "m.yaml:9: scaling.idlePercent: must be a number"},
		{"12.5", "101", "m.yaml:9: scaling.idlePercent: must be between 0 and 100"},
		{"min: 2, max: 9", "min: 2", "m.yaml:11: scaling.regions.EU.max: is required"},
		{"min: 2", "min: 10", "m.yaml:11: scaling.regions.eu: needs 0 <= min <= desired <= max"},
		{"  idlePercent: 12.5\n", "", "m.yaml:10: scaling.regions.EU.desired: is required"},
		{"us: {", "eu: {", "m.yaml:12: scaling.regions.eu: is listed twice"},
		{"cost: 0.5", "regions: [eu]", "m.yaml:12: scaling.regions.us: is not among the fleet's regions"},
		{"cost: 0.5", "anywhere: true", "m.yaml:6: anywhere: Berth starts no server"},
		{"fleet: duel", "fleet: duel\nmessage: gone", "m.yaml:16: fleet: an alias has either a fleet, or a message"},
		{"destinations: [live, duel]\n", "", "m.yaml:18: destinations: is required"},
		{"[live, duel]", "[live, live]", "m.yaml:20: destinations[1]: is listed twice"},
		{"2m", "2h", "m.yaml:21: timeout: must be at most 1h"},
		{"[EU, us]", "[EU, eu]", "m.yaml:22: regions[1]: is listed twice"},
		{"Cost", "price", `m.yaml:23: priorities[0]: "price" is not supported`},
		{", for: 20s", "", "m.yaml:26: latencyLimits[0]: lasts to the end"},
		{"max: 50, ", "", "m.yaml:26: latencyLimits[0].max: is required"},
		{"max: 50", "max: 50ms", "m.yaml:26: latencyLimits[0].max: must be a whole number"},
		{"https://", "https://me:secret@", "m.yaml:28: notify.url: "},
	} {
		if _, err := parse(strings.Replace(routed, c.from, c.to, 1)); !fault.InvalidManifest.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %s", c.to, err, c.want)
		}
	}
}
