package flexmatch

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestAdmitCompletesAParty(t *testing.T) {
	given := Player{ID: "al", Team: "squad_1", Latencies: map[string]float64{"east": 20}, Attributes: map[string]Value{
		"modes": {Type: StringList, List: []string{"duel", "duel", "race"}},
		"hat":   {Type: String, Text: "red"},
	}}
	party, err := mustParse(t, squads(t)).Admit([]Player{given})
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(party)
	equal(t, "stored form", string(encoded), `[{"id":"al","attributes":{"hat":"red","modes":["duel","race"],"skill":1500},"defaulted":["skill"],"latencies":{"east":20}}]`)
	var decoded []Player
	equal(t, "decoding", json.Unmarshal(encoded, &decoded), nil)
	equal(t, "decoded", decoded, party)
	equal(t, "the caller's attributes", len(given.Attributes), 2)
}

func TestAdmitRefusesWithTheReason(t *testing.T) {
	set := mustParse(t, strings.Replace(squads(t), `, "default": 1500`, "", 1))
	player := func(id, region string, skill Value) Player {
		return Player{ID: id, Latencies: map[string]float64{region: 20}, Attributes: map[string]Value{"skill": skill}}
	}
	one := Value{Type: Number, Number: 1}
	al, bo := player("al", "east", one), player("bo", "east", one)
	for says, party := range map[string][]Player{
		"1 to 10 players, not 0":      nil,
		"a party of 4 fits no team":   {al, bo, al, bo},
		"is listed twice":             {al, al},
		"a player id is required":     {player("", "east", one)},
		`lacks the attribute "skill"`: {{ID: "al"}},
		"declares as a number":        {player("al", "east", Value{Type: String, Text: "1"})},
		"a number must be between":    {player("al", "east", Value{Type: Number, Number: math.NaN()})},
		"has no latencies":            {{ID: "al", Attributes: al.Attributes}},
		"no region has a latency":     {al, player("bo", "west", one)},
	} {
		if _, err := set.Admit(party); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("want %s, got %v", says, err)
		}
	}
	al.Team = "squad"
	if _, err := set.AdmitSeated([]Player{al}); !strings.Contains(fmt.Sprint(err), `unknown team "squad"`) {
		t.Errorf("a seated player in no team: %v", err)
	}
}
