package hosting_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/state"
)

// adjust returns the warnings of a change, and fleet f after it.
func (w *world) adjust(change func(state.Tx) ([]string, error)) (warnings string, f fleet.Fleet) {
	err := w.Do(func(tx state.Tx) error {
		warned, err := change(tx)
		warnings = strings.Join(warned, "; ")
		f, _ = hosting.FindFleet(tx.State, "default", "f")
		return err
	})
	w.Require(err == nil, "%v", err)
	return warnings, f
}

func TestScalingSaysWhereWarmHasNoEffect(t *testing.T) {
	w := newWorld(t)
	w.mustDeclare("{kind: Fleet, name: f, game: teeworlds, max: 9, scaling: {regions: {eu: {desired: 1, max: 2}}}}")
	warnings, f := w.adjust(func(tx state.Tx) ([]string, error) { return hosting.Scale(tx, "default", "f", new(int32(3)), nil) })
	w.Require(f.Spec.Warm == 3 && f.Spec.Max == 9 && strings.Contains(warnings, "region eu"), "%+v, with the warnings %q", f.Spec, warnings)
}

func TestPromotingAPresetReachesItsFleetsUnlessTheyWereRolledBack(t *testing.T) {
	promote := func(tx state.Tx) ([]string, error) { return hosting.Promote(tx, "default", "terraria") }
	for _, pinned := range []bool{false, true} {
		w := newWorld(t)
		w.mustDeclare("{kind: Fleet, name: f, game: terraria}")
		w.adjust(func(tx state.Tx) ([]string, error) {
			f, _ := hosting.FindFleet(tx.State, "default", "f")
			f.Pinned = pinned
			return nil, hosting.PutFleet(tx, f)
		})
		warnings, f := w.adjust(promote)
		w.Require(f.Game.Players.Promoted != pinned && strings.Contains(warnings, "rolled back") == pinned, "pinned %t: promoted %t, warnings %q", pinned, f.Game.Players.Promoted, warnings)
		w.Require(!manifest.Presets()["terraria"].Players.Promoted, "the preset of other projects has changed")
	}
}
