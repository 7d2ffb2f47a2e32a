package simulation

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// The share of all players who at least agree in every attribute, and in any one.
// They are low enough for rules to bite, and high enough for matches to form.
const (
	overallAgreement = 0.05
	leastAgreement   = 0.3
)

// deriveDistributions chooses a distribution for each attribute from what the rules demand of it.
func deriveDistributions(rules *flexmatch.RuleSet) map[string]Distribution {
	all, dividing := demandsOf(rules), 0.0
	for _, d := range all {
		if d.alike || d.common > 0 || !math.IsInf(d.within, 1) {
			dividing++
		}
	}
	// The larger a match, the more must agree, or it would not fill before its first players give up.
	overall := max(overallAgreement, float64(rules.Capacity())/flexmatch.MaxMatchPlayers*0.7)
	agreement := max(leastAgreement, math.Pow(overall, 1/max(dividing, 1)))
	distributions := map[string]Distribution{}
	for index, attribute := range rules.Attributes {
		switch d := all[index]; {
		case d.idShare > 0 && attribute.Type == flexmatch.StringList:
			distributions[attribute.Name] = Distribution{form: players, parameters: []float64{d.idShare}}
		case d.distinct && len(d.values)+len(d.ranges)+d.common == 0:
			distributions[attribute.Name] = d.distinctValues(float64(rules.Capacity()))
		case attribute.Type == flexmatch.Number:
			numbers := d.numbers(agreement)
			if numbers.form == normal && slices.Contains(d.higher, index) {
				numbers.parameters[0] += 2 * numbers.parameters[1]
			}
			distributions[attribute.Name] = numbers
		case attribute.Type == flexmatch.String || d.alike:
			distributions[attribute.Name] = d.oneString(agreement)
		default:
			distributions[attribute.Name] = d.someStrings(agreement)
		}
	}
	return distributions
}

// distinctValues has enough values for every player of a match, or if teammates must agree, few enough that they can.
func (d *demands) distinctValues(seats float64) Distribution {
	if d.alike {
		return Distribution{form: uniform, parameters: []float64{1, max(4, seats)}}
	}
	return Distribution{form: uniform, parameters: []float64{1, 3 * seats}}
}

// rounded keeps two digits, so that a derived distribution reads like one that a person wrote.
func rounded(number float64) float64 {
	result, _ := parseNumber(strconv.FormatFloat(number, 'g', 2, 64))
	return result
}

func (d *demands) numbers(agreement float64) Distribution {
	low, high := math.Inf(-1), math.Inf(1)
	for _, r := range d.ranges {
		low, high = max(low, r.low), min(high, r.high)
	}
	fallback := d.first.Default.Number
	switch {
	case low >= high:
		return d.numberForEachRange()
	case d.alike || d.within == 0:
		first := min(max(cmp.Or(fallback, 1), low), high)
		return Distribution{form: choice, options: withRivals(formatNumber(first), agreement, func(i int) string { return formatNumber(first + float64(i)) })}
	}
	centre := min(max(cmp.Or(fallback, 100), low), high)
	deviation := math.Abs(cmp.Or(centre, 1)) / 5
	if !math.IsInf(d.within, 1) {
		// A window as wide as within, around the mean, then holds the agreed share of the players.
		deviation = d.within / (2 * math.Sqrt2 * math.Erfinv(agreement))
	}
	deviation = rounded(min(max(deviation, d.apart), (high-low)/3))
	if len(d.ranges) == 0 && fallback >= 0 {
		centre = max(fallback, rounded(4*deviation))
	}
	return Distribution{form: normal, parameters: []float64{min(max(centre, low+deviation), high-deviation), deviation}}
}

// numberForEachRange serves rules that want different numbers of different players.
func (d *demands) numberForEachRange() Distribution {
	var picks demands
	covered := 0.0
	for _, r := range d.ranges {
		picks.want(formatNumber(min(max(d.first.Default.Number, r.low), r.high)), rounded(r.share))
		covered += r.share
	}
	if covered < 1-flexmatch.Tolerance {
		picks.want(formatNumber(d.first.Default.Number), rounded(1-covered))
	}
	return Distribution{form: choice, options: picks.values}
}

// withRivals returns a value with the given share, and others that split the rest and are no more common.
func withRivals(text string, share float64, rival func(int) string) []option {
	options, rivals := []option{{text, rounded(share)}}, math.Ceil((1-share)/share)
	for i := range int(rivals) {
		options = append(options, option{rival(i + 1), rounded((1 - share) / rivals)})
	}
	return options
}

// madeUp returns a value that no rule names.
func (d *demands) madeUp(number int) string { return d.first.Name + "-" + strconv.Itoa(number) }

// usualStrings returns at least count strings: those of the default, then made-up ones.
func (d *demands) usualStrings(count int) []string {
	texts := slices.Concat(textsOf(d.first.Default), words.Keys(d.first.Default.Map))
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	for len(texts) < count {
		texts = append(texts, d.madeUp(len(texts)))
	}
	return texts
}

func (d *demands) oneString(agreement float64) Distribution {
	usual := d.usualStrings(1)[0]
	if len(d.values) == 0 {
		return Distribution{form: choice, options: withRivals(usual, agreement, d.madeUp)}
	}
	result := Distribution{form: choice}
	for _, o := range d.values {
		result.options = append(result.options, option{o.text, rounded(o.weight)})
	}
	if slices.ContainsFunc(d.values, func(o option) bool { return o.text == usual }) {
		usual = d.madeUp(1)
	}
	if rest := rounded(1 - result.totalWeight()); rest > 0.02 {
		result.options = append(result.options, option{usual, rest})
	}
	return result
}

// someStrings lists the most common string first, since that also fills a list that would be empty.
func (d *demands) someStrings(agreement float64) Distribution {
	const occasional = 0.3
	picks := demands{values: slices.Clone(d.values)}
	for i, text := range d.usualStrings(d.common + 2) {
		if i < max(d.common, 1) && !slices.ContainsFunc(d.values, func(o option) bool { return o.text == text }) {
			picks.want(text, max(0.5, math.Pow(agreement, 1/float64(max(d.common, 1)))))
		} else if !slices.ContainsFunc(d.values, func(o option) bool { return o.text == text }) {
			picks.want(text, occasional)
		}
	}
	for i, o := range picks.values {
		picks.values[i].weight = rounded(o.weight)
	}
	slices.SortStableFunc(picks.values, func(a, b option) int { return cmp.Compare(b.weight, a.weight) })
	return Distribution{form: some, options: picks.values}
}
