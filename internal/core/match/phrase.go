package match

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// number drops the digits that an average or a difference has beyond a reader's use.
func number(n float64) string {
	if size := math.Abs(n); size >= 1 && size < 1e15 {
		return strconv.FormatFloat(math.Round(n*1e4)/1e4, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'g', 5, 64)
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func bounds(allowed interval) string {
	switch {
	case allowed.low == allowed.high:
		return number(allowed.low)
	case allowed.low <= 0:
		return "at most " + number(allowed.high)
	case math.IsInf(allowed.high, 1):
		return "at least " + number(allowed.low)
	}
	return number(allowed.low) + " to " + number(allowed.high)
}

// maxShown bounds the strings of a list that stand in a sentence.
const maxShown = 5

const hiddenID = "some player's id"

// show returns strings that a rule has read, unless they may be player ids.
func (d *describer) show(r *rule, list ...*symbol) string {
	if slices.ContainsFunc(r.textPaths(), func(path *expr) bool { return d.secret[d.texts[path.column].attribute] }) {
		return hiddenID
	}
	if len(list) == 1 {
		return words.Quote(list[0].text)
	}
	var quoted []string
	for _, sym := range list[:min(len(list), maxShown)] {
		quoted = append(quoted, words.Quote(sym.text))
	}
	if len(list) > maxShown {
		quoted = append(quoted, "...")
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (d *describer) attribute(path *expr) string {
	switch {
	case path.op == flexmatch.OpPlayerID:
		return "id"
	case path.shape.Item == flexmatch.Number:
		return words.Quote(d.numbers[path.column].attribute)
	}
	return words.Quote(d.texts[path.column].attribute)
}

var functionWords = map[flexmatch.Op]string{
	flexmatch.OpMin: "lowest", flexmatch.OpMax: "highest", flexmatch.OpAvg: "average",
	flexmatch.OpMedian: "median", flexmatch.OpSum: "total", flexmatch.OpStddev: "standard deviation of",
}

// name says what the items of an expression are.
func (d *describer) name(e *expr) string { return d.nameItem(e, none) }

// nameItem says what one item of an expression is. One that has no plain name stands as it was written.
func (d *describer) nameItem(e *expr, item int) string {
	own := func(e *expr) bool {
		return e.perPlayer && e.op != flexmatch.OpCount && e.shape.Item == e.path.shape.Item
	}
	switch {
	case e.path == nil:
		return "the referenceValue"
	case own(e) && item == none:
		return "a player's " + d.attribute(e.path)
	case own(e):
		return "a player's " + d.attribute(e.path) + d.within(e, sort.SearchInts(e.ends, item+1))
	case e.op == flexmatch.OpCount && own(e.argument) && e.argument.shape.Item != flexmatch.StringList:
		return "the size of " + d.scope(e, item)
	case functionWords[e.op] != "" && own(e.argument):
		return fmt.Sprintf("the %s %s of %s", functionWords[e.op], d.attribute(e.path), d.scope(e, item))
	}
	return words.Quote(e.text)
}

// scope names the players whom an item of a function of their values covers.
func (d *describer) scope(e *expr, item int) string {
	teams := e.path.teams
	switch {
	case len(teams) == 1:
		return d.team(teams[0])
	case e.shape.Depth == 0 && e.path.top:
		return "the match"
	case e.shape.Depth == 0:
		return counted(len(teams), "team")
	case item != none && len(e.numbers) == len(teams):
		return d.team(teams[item])
	}
	return "a team"
}

func (d *describer) team(team int) string { return "team " + words.Quote(d.teams[team].Name) }

// within names the team of an innermost list, if it has one.
func (d *describer) within(e *expr, group int) string {
	if e.path == nil || len(d.teams) == 1 || e.shape.Depth < 2 && len(e.path.teams) > 1 {
		return ""
	}
	return " in " + d.team(e.path.teams[group])
}

// citeReference gives a value of a rule's reference, with its name unless it is a literal.
func (d *describer) citeReference(r *rule, value string) string {
	switch {
	case r.reference.path == nil:
		return value
	case value == hiddenID:
		return d.name(r.reference)
	}
	return d.name(r.reference) + ", " + value
}
