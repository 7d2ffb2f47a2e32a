package search_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/session"
)

var (
	texts          = rapid.SampledFrom([]string{"", "a", "A", "b", "it's", `"`, `\`, "ö OR (", "10", "9"})
	numberOperands = []string{"maximumSessions", "playerSessionCount", "creationTimeMillis"}
	stringOperands = []string{"gameSessionId", "gameSessionName", "gameSessionProperties.map", "gameSessionProperties.mode"}
)

const availability = "hasAvailablePlayerSessions"

// plainValue is an operand's value as the docs define it: an int, a string, or nil if it is missing.
func plainValue(h hosted, operand string) any {
	values := map[string]any{
		"gameSessionId": h.FullID(), "maximumSessions": h.Settings.Seats, "playerSessionCount": h.taken,
		"creationTimeMillis": int(h.CreatedAt.UnixMilli()), availability: fmt.Sprint(h.taken < h.Settings.Seats),
	}
	if h.Settings.Name != "" {
		values["gameSessionName"] = h.Settings.Name
	}
	for key, value := range h.Settings.Properties {
		values["gameSessionProperties."+key] = value
	}
	return values[operand]
}

// expression is a filter as text and as a function. binding is that of its outermost operator: OR 0, AND 1, the rest 2.
type expression struct {
	text    string
	binding int
	holds   func(hosted) bool
}

func (e expression) under(binding int) string {
	if e.binding < binding {
		return "(" + e.text + ")"
	}
	return e.text
}

func drawCondition(t *rapid.T) expression {
	operand := rapid.SampledFrom(slices.Concat(numberOperands, stringOperands, []string{availability})).Draw(t, "operand")
	space := rapid.SampledFrom([]string{"", " ", "\t\n"}).Draw(t, "space")
	if slices.Contains(numberOperands, operand) {
		sign, want := rapid.SampledFrom([]string{"=", "<>", "<", "<=", ">", ">="}).Draw(t, "sign"), rapid.IntRange(-1, 4).Draw(t, "number")
		return expression{fmt.Sprint(operand, space, sign, space, want), 2, func(h hosted) bool {
			have := plainValue(h, operand).(int)
			return map[string]bool{"=": have == want, "<>": have != want, "<": have < want, "<=": have <= want, ">": have > want, ">=": have >= want}[sign]
		}}
	}
	sign, want := rapid.SampledFrom([]string{"=", "<>"}).Draw(t, "sign"), texts.Draw(t, "text")
	if operand == "gameSessionId" {
		want = session.FullID(fleetID, fmt.Sprintf("gsess-%02d", rapid.IntRange(0, 5).Draw(t, "id")))
	}
	quote := rapid.SampledFrom([]string{`'`, `"`}).Draw(t, "quote")
	literal := quote + strings.NewReplacer(`\`, `\\`, quote, `\`+quote).Replace(want) + quote
	if operand == availability {
		want = fmt.Sprint(rapid.Bool().Draw(t, "available"))
		literal = want
	}
	return expression{operand + space + sign + space + literal, 2, func(h hosted) bool { return (plainValue(h, operand) == want) == (sign == "=") }}
}

// drawExpression writes only the parentheses that the order of binding needs.
func drawExpression(t *rapid.T, depth int) expression {
	operator := rapid.SampledFrom([]string{"", "NOT", "AND", "OR"}).Draw(t, "operator")
	if depth == 0 || operator == "" {
		return drawCondition(t)
	}
	a := drawExpression(t, depth-1)
	if operator == "NOT" {
		return expression{"NOT " + a.under(2), 2, func(h hosted) bool { return !a.holds(h) }}
	}
	b := drawExpression(t, depth-1)
	if operator == "AND" {
		return expression{a.under(1) + " AND " + b.under(1), 1, func(h hosted) bool { return a.holds(h) && b.holds(h) }}
	}
	return expression{a.text + " OR " + b.text, 0, func(h hosted) bool { return a.holds(h) || b.holds(h) }}
}

func drawSessions(t *rapid.T) []hosted {
	sessions := make([]hosted, rapid.IntRange(0, 40).Draw(t, "sessions"))
	for i := range sessions {
		id := fmt.Sprintf("%02d%s", i, rapid.SampledFrom([]string{"", "/own"}).Draw(t, "suffix"))
		sessions[i] = active(id, int64(i/8), rapid.SampledFrom([]string{"eu", "us"}).Draw(t, "region"), rapid.IntRange(0, 3).Draw(t, "taken"), session.Settings{
			Name: texts.Draw(t, "name"), Seats: rapid.IntRange(1, 3).Draw(t, "seats"),
			Properties: rapid.MapOfN(rapid.SampledFrom([]string{"map", "mode"}), texts, 0, 2).Draw(t, "properties"),
		})
		sessions[i].State = rapid.SampledFrom([]session.State{session.Active, session.Active, session.Activating, session.Ending}).Draw(t, "state")
	}
	return sessions
}

func plainOrder(a, b any, descending bool) (order int) {
	switch {
	case a == b:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case descending:
		a, b = b, a
	}
	if number, ok := a.(int); ok {
		return cmp.Compare(number, b.(int))
	}
	return cmp.Compare(a.(string), b.(string))
}

func TestPagesHoldWhatAPlainEvaluatorFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sessions, filter := drawSessions(t), drawExpression(t, 3)
		region := rapid.SampledFrom([]string{"", "eu"}).Draw(t, "region")
		matches := slices.DeleteFunc(slices.Clone(sessions), func(h hosted) bool {
			return h.State != session.Active || region != "" && h.Endpoint.Region != region || !filter.holds(h)
		})
		sort := rapid.SampledFrom(slices.Concat([]string{"", availability}, numberOperands, stringOperands)).Draw(t, "sort")
		if by, direction := sort, rapid.SampledFrom([]string{"ASC", "DESC"}).Draw(t, "direction"); by != "" {
			sort += " " + direction
			slices.SortStableFunc(matches, func(a, b hosted) int { return plainOrder(plainValue(a, by), plainValue(b, by), direction == "DESC") })
		}
		var want []string
		for _, h := range matches {
			want = append(want, h.ID)
		}
		if got := allPages(t, compile(t, filter.text, sort), stateOf(sessions), region, rapid.IntRange(1, 6).Draw(t, "size")); !slices.Equal(got, want) {
			t.Fatalf("%s by %s: got %v, want %v", filter.text, sort, got, want)
		}
	})
}
