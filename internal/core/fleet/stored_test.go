package fleet_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/berth/berth/internal/core/fleet"
)

// The GameLift API makes such fleets, and a duration of zero cannot be read.
func TestAFleetWithoutAJoinTimeoutIsReadBack(t *testing.T) {
	var stored, loaded fleet.Fleet
	stored.Spec = fleet.DefaultSpec()
	stored.Spec.JoinTimeout = 0
	encoded, _ := json.Marshal(stored)
	if err := json.Unmarshal(encoded, &loaded); err != nil || !reflect.DeepEqual(loaded, stored) {
		t.Errorf("got %+v, %v", loaded, err)
	}
}
