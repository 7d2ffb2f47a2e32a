package matchtest_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/match/matchtest"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const roomyTeams = `"teams": [{"name": "red", "minPlayers": 0, "maxPlayers": 9}, {"name": "blue", "minPlayers": 0, "maxPlayers": 9}]`

// newChecker reads a rule set with the given keys and the attributes n, s and l. It has roomyTeams unless the keys replace them.
func newChecker(t *testing.T, keys string) *matchtest.Checker {
	t.Helper()
	checker, err := matchtest.NewChecker([]byte(`{"ruleLanguageVersion": "1.0", "playerAttributes": [
		{"name": "n", "type": "number", "default": 7},
		{"name": "s", "type": "string", "default": "plain"},
		{"name": "l", "type": "string_list", "default": ["plain"]}], ` + roomyTeams + ", " + keys + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return checker
}

// readLineup reads a match at the epoch. "|" parts teams, ";" tickets and "+" the members of a party.
// A player is a list of fields: the attributes n=1, s=a and l=a,b, id=ann, the ticket's age=10 in seconds, and latencies such as eu=20.
func readLineup(text string) (m match.Match, tickets map[string]match.Ticket) {
	tickets = map[string]match.Ticket{}
	for team, parties := range strings.Split(text, "|") {
		for party := range strings.SplitSeq(parties, ";") {
			if strings.TrimSpace(party) != "" {
				ticket := readTicket(fmt.Sprint("t", len(tickets)), party)
				tickets[ticket.ID] = ticket
				m.Entries = append(m.Entries, match.Entry{Ticket: ticket.ID, Team: team})
			}
		}
	}
	return m, tickets
}

// readTicket also knows the fields team=red and party=x of a seated player.
func readTicket(id, party string) match.Ticket {
	ticket := match.Ticket{ID: id, CreatedAt: epoch}
	for i, fields := range strings.Split(party, "+") {
		p := flexmatch.Player{ID: fmt.Sprint(id, "-", i), Attributes: map[string]flexmatch.Value{}, Latencies: map[string]float64{}}
		for field := range strings.FieldsSeq(fields) {
			key, text, _ := strings.Cut(field, "=")
			number, _ := strconv.ParseFloat(text, 64)
			switch key {
			case "n":
				p.Attributes[key] = numberValue(number)
			case "s":
				p.Attributes[key] = stringValue(text)
			case "l":
				p.Attributes[key] = listValue(strings.FieldsFunc(text, func(r rune) bool { return r == ',' }))
			case "id":
				p.ID = text
			case "team":
				p.Team = text
			case "party":
				p.Party = text
			case "age":
				ticket.CreatedAt = epoch.Add(-time.Duration(number * float64(time.Second)))
			default:
				p.Latencies[key] = number
			}
		}
		ticket.Players = append(ticket.Players, p)
	}
	return ticket
}

func numberValue(number float64) flexmatch.Value {
	return flexmatch.Value{Type: flexmatch.Number, Number: number}
}

func stringValue(text string) flexmatch.Value {
	return flexmatch.Value{Type: flexmatch.String, Text: text}
}

func listValue(list []string) flexmatch.Value {
	return flexmatch.Value{Type: flexmatch.StringList, List: list}
}

// expect wants no error for an empty complaint, and otherwise one that holds it.
func expect(t *testing.T, what string, err error, complaint string) {
	t.Helper()
	if (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
		t.Errorf("%s: got %v, want %q", what, err, complaint)
	}
}
