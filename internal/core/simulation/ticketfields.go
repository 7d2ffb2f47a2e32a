package simulation

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// maxArrival, in seconds, leaves room for Unix times.
const maxArrival = 4e9

func (r *ticketReader) ticket(plain any) (ticket Ticket) {
	if _, ok := plain.(map[string]any); !ok {
		r.errorf("", `a ticket must be an object with "Players", not %s`, describe(plain))
		return ticket
	}
	fields := r.fields("", plain, "TicketId", "At", "Players", "ConfigurationName")
	ticket.ID = r.text("TicketId", fields["TicketId"])
	if at := fields["At"]; at != nil {
		seconds := r.number("At", at)
		if seconds < 0 || seconds > maxArrival {
			r.errorf("At", "must be 0 to %d seconds, not %s", int64(maxArrival), describe(at))
		}
		whole, fraction := math.Modf(seconds)
		ticket.At = time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e9))
	}
	if fields["Players"] == nil {
		r.errorf("", `"Players" is required`)
	}
	for i, player := range r.list("Players", fields["Players"]) {
		ticket.Players = append(ticket.Players, r.player("Players["+strconv.Itoa(i)+"]", player))
	}
	return ticket
}

func (r *ticketReader) player(path string, plain any) flexmatch.Player {
	fields := r.fields(path, plain, "PlayerId", "PlayerAttributes", "LatencyInMs", "Team")
	player := flexmatch.Player{ID: r.text(path+".PlayerId", fields["PlayerId"]), Attributes: map[string]flexmatch.Value{}}
	attributes := r.object(path+".PlayerAttributes", fields["PlayerAttributes"])
	for _, name := range words.Keys(attributes) {
		if attributes[name] == nil {
			continue
		}
		place := path + ".PlayerAttributes[" + words.Quote(name) + "]"
		player.Attributes[name] = r.attribute(place, attributes[name])
		if text, other, ok := r.spellings.lookAlike(name, player.Attributes[name]); ok {
			r.warnf(place, "%s looks like the earlier %s, but rules compare strings exactly, and so see two values", words.Quote(text), words.Quote(other))
		}
	}
	if latencies := r.numbers(path+".LatencyInMs", fields["LatencyInMs"]); len(latencies) > 0 {
		player.Latencies = make(map[string]float64, len(latencies))
		for _, region := range words.Keys(latencies) {
			player.Latencies[strings.ToLower(strings.TrimSpace(region))] = latencies[region]
		}
	}
	return player
}

// attribute reads an AttributeValue. A bare number, string or list stands for N, S or SL.
func (r *ticketReader) attribute(path string, plain any) flexmatch.Value {
	var fields map[string]any
	switch plain.(type) {
	case json.Number:
		fields = map[string]any{"N": plain}
	case string:
		fields = map[string]any{"S": plain}
	case []any:
		fields = map[string]any{"SL": plain}
	case map[string]any:
		fields = r.fields(path, plain, "N", "S", "SL", "SDM")
	}
	switch {
	case len(fields) != 1:
		r.errorf(path, `must have exactly one of N, S, SL and SDM, as in {"N": 1500}`)
		return flexmatch.Value{}
	case fields["N"] != nil:
		return flexmatch.Value{Type: flexmatch.Number, Number: r.number(path+".N", fields["N"])}
	case fields["S"] != nil:
		return flexmatch.Value{Type: flexmatch.String, Text: r.text(path+".S", fields["S"])}
	case fields["SDM"] != nil:
		return flexmatch.Value{Type: flexmatch.StringNumberMap, Map: r.numbers(path+".SDM", fields["SDM"])}
	}
	value := flexmatch.Value{Type: flexmatch.StringList}
	for _, item := range r.list(path+".SL", fields["SL"]) {
		value.List = append(value.List, r.text(path+".SL", item))
	}
	return value
}

// fields gives an object's keys their proper spelling, and leaves out nulls. It warns of each unknown key once in a file.
func (r *ticketReader) fields(path string, plain any, keys ...string) map[string]any {
	object, fields := r.object(path, plain), make(map[string]any, len(keys))
	for _, written := range words.Keys(object) {
		folded := strings.ReplaceAll(strings.TrimSpace(written), "_", "")
		known := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, folded) })
		switch {
		case known >= 0 && object[written] != nil:
			fields[keys[known]] = object[written]
		case known < 0 && !r.unknownKeys[written] && len(r.unknownKeys) < maxFindings:
			r.unknownKeys[written] = true
			r.warnf(path, "the key %s is unknown, and is ignored on every line; %s", words.Quote(written), words.Hint(written, keys))
		}
	}
	return fields
}

func (r *ticketReader) object(path string, plain any) map[string]any {
	object, ok := plain.(map[string]any)
	if !ok && plain != nil {
		r.errorf(path, "must be an object, not %s", describe(plain))
	}
	return object
}

func (r *ticketReader) list(path string, plain any) []any {
	list, ok := plain.([]any)
	if !ok && plain != nil {
		r.errorf(path, "must be a list, not %s", describe(plain))
	}
	return list
}

// text takes a number as it was written, since ids are often numbers.
func (r *ticketReader) text(path string, plain any) string {
	switch plain := plain.(type) {
	case nil:
	case string:
		return plain
	case json.Number:
		return plain.String()
	default:
		r.errorf(path, "must be a string, not %s", describe(plain))
	}
	return ""
}

// number takes one in quotes too.
func (r *ticketReader) number(path string, plain any) float64 {
	text, _ := plain.(string)
	if number, ok := plain.(json.Number); ok {
		text = number.String()
	}
	number, ok := parseNumber(text)
	if !ok {
		r.errorf(path, "must be a number, not %s", describe(plain))
	}
	return number
}

func (r *ticketReader) numbers(path string, plain any) map[string]float64 {
	object := r.object(path, plain)
	numbers := make(map[string]float64, len(object))
	for _, key := range words.Keys(object) {
		if object[key] != nil {
			numbers[key] = r.number(path+"["+words.Quote(key)+"]", object[key])
		}
	}
	return numbers
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, false
	}
	return number, true
}

func describe(plain any) string {
	switch plain := plain.(type) {
	case string:
		return words.Quote(plain)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	case nil:
		return "null"
	}
	return fmt.Sprintf("%.40s", fmt.Sprint(plain))
}
