package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/core/flexmatch"
)

const (
	firstLine = `{"TicketId": "t1", "At": 1.5, "ConfigurationName": "duel", "Players": [{"PlayerId": "al", "LatencyInMs": {"east": 20}, ` +
		`"PlayerAttributes": {"skill": {"N": 10}, "role": {"S": "a//b"}, "maps": {"SL": ["dust"]}, "likes": {"SDM": {"dust": 3}}}}]}`
	secondLine = `{"TicketId": "t2", "Players": [{"PlayerId": "7", "Team": "red"}]}`
	twoLines   = firstLine + "\n" + secondLine + "\n"
)

func TestReadTicketsHoweverTheyWereSaved(t *testing.T) {
	want := []Ticket{
		{ID: "t1", At: 1500 * time.Millisecond, Players: []flexmatch.Player{{ID: "al", Latencies: map[string]float64{"east": 20}, Attributes: map[string]flexmatch.Value{
			"skill": {Type: flexmatch.Number, Number: 10}, "role": {Type: flexmatch.String, Text: "a//b"},
			"maps": {Type: flexmatch.StringList, List: []string{"dust"}}, "likes": {Type: flexmatch.StringNumberMap, Map: map[string]float64{"dust": 3}},
		}}}},
		{ID: "t2", Players: []flexmatch.Player{{ID: "7", Attributes: map[string]flexmatch.Value{}}}},
	}
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(twoLines)
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(twoLines) }
	for name, saved := range map[string]string{
		"plain":          twoLines,
		"windows":        "\ufeff" + replaced("\n", "\r\n \r\n"),
		"utf-16":         utf16,
		"comments":       "# monday\n" + replaced("\n", "\n  // next\n"),
		"one list":       "[\n" + firstLine + ",\n" + secondLine + "\n]",
		"indented":       replaced(", ", ",\n  "),
		"letter case":    replaced("TicketId", "ticket_id", "Players", "players", `"N"`, `"n"`, "east", "EAST"),
		"quoted numbers": replaced("1.5", `"1.5"`, "10", `"10"`, "20", `"20"`, `"7"`, "7"),
		"bare values":    replaced(`{"N": 10}`, "10", `{"SL": ["dust"]}`, `["dust"]`),
		"nulls":          replaced(`{"N": 10}`, `{"N": 10, "S": null}`, `"t2",`, `"t2", "At": null,`),
	} {
		tickets, findings := ReadTickets("t.jsonl", []byte(saved))
		equal(t, name, tickets, want)
		equal(t, name, fmt.Sprint(findings), "[]")
	}
}

func TestATicketWithoutAnIDGetsAFreeOne(t *testing.T) {
	tickets, _ := ReadTickets("t.jsonl", []byte(`{"Players": []}`+"\n"+`{"Players": []}`+"\n"+`{"TicketId": "line-2", "Players": []}`))
	equal(t, "ids", []string{tickets[0].ID, tickets[1].ID, tickets[2].ID}, []string{"line-1", "line-2-1", "line-2"})
}

func TestReadTicketsNamesTheLine(t *testing.T) {
	for line, says := range map[string]string{
		`{"Players": [`:                     "the ticket is not valid JSON",
		`{"Players": [}`:                    "the ticket is not valid JSON",
		`{"Players": [],}`:                  "the ticket is not valid JSON: it has a comma before",
		`ticket,player`:                     "the ticket is not valid JSON",
		`5`:                                 `a ticket must be an object with "Players", not 5`,
		`{"TicketId": "x"}`:                 `"Players" is required`,
		`{"TicketId": "t1", "Players": []}`: `TicketId: "t1" is also the id of the ticket on line 1`,
		`{"At": -1, "Players": []}`:         "At: must be 0 to",
		`{"At": "soon", "Players": []}`:     `At: must be a number, not "soon"`,
		`{"Players": {}}`:                   "Players: must be a list, not an object",
		`{"Players": [{"PlayerAttributes": {"a": {"N": 1, "S": "x"}}}]}`: `Players[0].PlayerAttributes["a"]: must have exactly one of`,
		`{"Players": [{"LatencyInMs": {"east": "NaN"}}]}`:                `Players[0].LatencyInMs["east"]: must be a number`,
	} {
		tickets, findings := ReadTickets("t.jsonl", []byte(firstLine+"\n\n"+line+"\n"+secondLine))
		if got := fmt.Sprint(findings.Err()); tickets != nil || !strings.HasPrefix(got, "t.jsonl:3: "+says) {
			t.Errorf("%s: got %s, want %s", line, got, says)
		}
	}
	_, findings := ReadTickets("t.jsonl", []byte(strings.Repeat(`{"Att": 1, "Players": []}`+"\n", 3)))
	equal(t, "an unknown key", fmt.Sprint(findings.Warnings()), `[t.jsonl:1: the key "Att" is unknown, and is ignored on every line; did you mean "At"?]`)
}

func TestStringsThatLookAlikeGetOneWarning(t *testing.T) {
	var file []byte
	for _, mode := range []string{"duel", "race", "duel", "Duel ", "DUEL"} {
		file = fmt.Appendf(file, `{"Players": [{"PlayerAttributes": {"mode": {"S": %q}}}]}`+"\n", mode)
	}
	tickets, findings := ReadTickets("t.jsonl", file)
	equal(t, "the value", tickets[3].Players[0].Attributes["mode"].Text, "Duel ")
	if len(findings) != 1 || findings[0].Line != 4 || !strings.Contains(findings[0].Message, `looks like the earlier "duel"`) {
		t.Errorf("got %v", findings)
	}
}

func FuzzReadTickets(f *testing.F) {
	f.Add(twoLines)
	f.Add("[" + secondLine + "]")
	f.Fuzz(func(t *testing.T, text string) {
		tickets, _ := ReadTickets("t.jsonl", []byte(text))
		seen := map[string]bool{"": true}
		for _, ticket := range tickets {
			if seen[ticket.ID] || ticket.At < 0 {
				t.Errorf("ticket %+v", ticket)
			}
			seen[ticket.ID] = true
		}
	})
}
