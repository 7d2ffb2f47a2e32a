package rehearsal_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/rehearsal"
	"github.com/berth/berth/internal/core/state"
)

const (
	game       = "{kind: Game, name: g, command: [g, '{{port.game}}'], ports: {game: udp}, ready: {sdk: berth}}"
	matchmaker = `{kind: Matchmaker, name: m, fleet: f, rules: '{"ruleLanguageVersion": "1.0", "teams": [{"name": "all", "minPlayers": 2, "maxPlayers": 2}]}', title: M}`
	installed  = "[" + game + "," + matchmaker + `,
{kind: Fleet, name: f, game: g, warm: 2},
{kind: Fleet, name: tagged, game: teeworlds, tags: {team: ops}, scaling: {policy: half, idlePercent: 50}},
{kind: Fleet, name: desk, anywhere: true, regions: [desk]},
{kind: Alias, name: live, fleet: f, tags: {a: b}},
{kind: Queue, name: q, destinations: [f], tags: {a: b}},
{kind: World, name: w, game: openttd, ports: {game: 4000}}]`
	drops = "applying drops what the manifest does not set, even if the GameLift API or a command set it: "
)

func parse(t *testing.T, text string) manifest.Set {
	set, err := manifest.Parse(manifest.File{Name: "test", Content: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// install returns a control with two idle servers, one session and one compute.
func install(t *testing.T) *coretest.Control {
	c := coretest.New(t)
	c.AddNode("n", "eu", 100)
	c.Must(func(tx state.Tx) error { _, err := matchmaking.Apply(tx, "default", parse(t, installed)); return err })
	c.Must(func(tx state.Tx) error {
		desk, _ := hosting.FindFleet(tx.State, "default", "desk")
		_, err := hosting.RegisterCompute(tx, desk, fleet.Compute{Name: "laptop", Address: "192.0.2.7"})
		return err
	})
	c.Must(func(tx state.Tx) error {
		_, err := hosting.Place(tx, access.Caller{Role: access.Backend, Project: "default"}, hosting.Request{Fleet: "f"}, "", "")
		return err
	})
	c.Pass(3*time.Second, coretest.Behave)
	return c
}

func describe(plan rehearsal.Plan) string {
	var parts []string
	for _, r := range plan.Results {
		parts = append(parts, fmt.Sprintf("%s %s %s", r.Kind, r.Name, r.Outcome))
		for _, change := range r.Changes {
			parts = append(parts, fmt.Sprintf("%s %v %v", change.Field, change.Before, change.After))
		}
		parts = slices.Concat(parts, r.Effects, r.Warnings)
	}
	return strings.Join(parts, "; ")
}

func TestARehearsalSaysWhatApplyDoesAndLeavesNoTrace(t *testing.T) {
	for text, want := range map[string]string{
		game: "game g unchanged",
		strings.Replace(game, "[g,", "[h,", 1): "game g updated; command [g {{port.game}}] [h {{port.game}}]; " +
			"fleet f affected; would begin a rollout, which replaces 2 idle servers and lets 1 session finish; would start 2 servers",
		"{kind: Fleet, name: f, game: g, warm: 1}":                  "fleet f updated; warm 2 1; would stop 1 idle server",
		"{kind: Fleet, name: f, game: g, warm: 5}":                  "fleet f updated; warm 2 5; would start 3 servers",
		"{kind: Fleet, name: desk, anywhere: true, regions: [lab]}": "fleet desk updated; regions [desk] [lab]; would deregister 1 compute",
		"{kind: Fleet, name: tagged, game: teeworlds}": "fleet tagged updated; scaling.idlePercent 50 <nil>; scaling.policy half <nil>; tags.team ops <nil>; " +
			drops + "scaling.idlePercent, scaling.policy, tags.team",
		"{kind: Alias, name: next, fleet: f}": "alias next created; fleet <nil> f",
		"{kind: Alias, name: live, message: Shut}": "alias live updated; fleet f <nil>; message <nil> Shut; tags.a b <nil>; would refuse every new request; " +
			drops + "tags.a",
		"{kind: Queue, name: q, destinations: [f, live]}":                                "queue q updated; destinations [f] [f live]; tags.a b <nil>; " + drops + "tags.a",
		strings.Replace(matchmaker, "2}]}', title: M", "4}]}'", 1):                       "matchmaker m updated; rules.teams[0].maxPlayers 2 4; title M <nil>; " + drops + "title",
		"{kind: World, name: w, game: openttd, ports: {game: 4000}, sleep: {after: 1h}}": "world w updated; sleep.after 10m0s 1h0m0s",
		"{kind: World, name: w, game: openttd, ports: {game: 4001}, seats: 4}": "world w updated; ports.game.port 4000 4001; seats 16 4; " +
			"would take the change at its next boot; would close port 4000, and disconnect the players on it",
		"{kind: Fleet, name: f, game: h}": `test:1: game: no game or preset is called "h"`,
		"[{kind: Fleet, name: desk, anywhere: true, regions: [lab]}, {kind: World, name: x, game: openttd, ports: {game: 4000}}]": "test:1: ports.game: port 4000 on node n is taken by world w",
	} {
		c := install(t)
		var plan rehearsal.Plan
		var refusal error
		c.Must(func(tx state.Tx) error {
			tx.Unsettle("earlier")
			links := maps.Clone(tx.Links)
			plan, refusal = rehearsal.Apply(tx, "default", parse(t, text))
			if len(tx.Changes()) > 0 || !reflect.DeepEqual(links, tx.Links) || !slices.Equal(tx.Unsettled(), []string{"earlier"}) {
				t.Errorf("%s left a trace", text)
			}
			return nil
		})
		if got := describe(plan); refusal == nil && got != want || refusal != nil && !strings.HasPrefix(refusal.Error(), want) {
			t.Errorf("%s:\n got %s (%v)\nwant %s", text, got, refusal, want)
		}
		var applied []hosting.Applied
		err := c.Do(func(tx state.Tx) (err error) {
			applied, err = matchmaking.Apply(tx, "default", parse(t, text))
			return err
		})
		if fmt.Sprint(err) != fmt.Sprint(refusal) {
			t.Errorf("%s: the real apply gives %v, and not %v", text, err, refusal)
		}
		for i, a := range applied {
			if !reflect.DeepEqual(a, plan.Results[i].Applied) {
				t.Errorf("%s: the real apply gives %v, and not %v", text, a, plan.Results[i].Applied)
			}
		}
	}
}

func TestApplyingAgainAfterAnUndoShowsTheGamesDifference(t *testing.T) {
	c := install(t)
	c.Must(func(tx state.Tx) error {
		_, err := matchmaking.Apply(tx, "default", parse(t, strings.Replace(game, "[g,", "[h,", 1)))
		return err
	})
	c.Pass(3*time.Second, coretest.Behave)
	c.Must(func(tx state.Tx) error {
		f, _ := hosting.FindFleet(tx.State, "default", "f")
		return hosting.Undo(tx, f)
	})
	c.Must(func(tx state.Tx) error {
		plan, err := rehearsal.Apply(tx, "default", parse(t, "{kind: Fleet, name: f, game: g, warm: 2}"))
		if got := describe(plan); !strings.HasPrefix(got, "fleet f updated; game.command [g {{port.game}}] [h {{port.game}}]; would begin a rollout") {
			t.Error(got)
		}
		return err
	})
}
