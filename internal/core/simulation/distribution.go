package simulation

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// form is a kind of distribution, by the name that users write.
type form string

const (
	// normal has a mean and a standard deviation.
	normal form = "normal"
	// uniform has two bounds. If both are whole, so are its values.
	uniform form = "uniform"
	// choice picks one option by weight.
	choice form = "choice"
	// some takes each option with its own probability, and the first if that leaves none.
	some form = "some"
	// players has the probability that a list holds the id of a player who came shortly before.
	players form = "players"
)

var formsByType = map[flexmatch.Type][]form{
	flexmatch.Number:          {normal, uniform, choice},
	flexmatch.String:          {choice, uniform},
	flexmatch.StringList:      {choice, some, uniform, players},
	flexmatch.StringNumberMap: {choice, some},
}

// Distribution says how an attribute's values are drawn.
type Distribution struct {
	form       form
	parameters []float64
	options    []option
}

type option struct {
	text   string
	weight float64
}

// parseDistribution reads text such as normal(1500,300) or choice(tank:1,dps:3), for an attribute of the given type.
func parseDistribution(text string, of flexmatch.Type) (Distribution, error) {
	name, arguments, _ := strings.Cut(strings.TrimSpace(text), "(")
	arguments, closed := strings.CutSuffix(arguments, ")")
	d := Distribution{form: form(strings.ToLower(strings.TrimSpace(name)))}
	if !closed || !slices.Contains(formsByType[of], d.form) {
		var examples []string
		for _, allowed := range formsByType[of] {
			examples = append(examples, allowed.usage())
		}
		return d, fault.Invalid.Errorf("%s is no distribution of a %s; choose from %s", words.Quote(text), of, strings.Join(examples, ", "))
	}
	for argument := range strings.SplitSeq(arguments, ",") {
		if d.form == choice || d.form == some {
			d.options = append(d.options, d.form.readOption(argument))
		} else if number, ok := parseNumber(argument); ok {
			d.parameters = append(d.parameters, number)
		} else {
			return d, fault.Invalid.Errorf("%s is not a number, as %s needs", words.Quote(argument), d.form.usage())
		}
	}
	if problem := d.problem(of); problem != "" {
		return d, fault.Invalid.Errorf("%s must be %s, %s", words.Quote(text), d.form.usage(), problem)
	}
	return d, nil
}

func (f form) usage() string {
	return string(f) + map[form]string{
		normal: "(MEAN,DEVIATION)", uniform: "(LOW,HIGH)", choice: "(VALUE[:WEIGHT],...)", some: "(VALUE[:PROBABILITY],...)", players: "(PROBABILITY)",
	}[f]
}

func (f form) readOption(argument string) option {
	o := option{text: argument, weight: 1}
	if f == some {
		o.weight = 0.5
	}
	if colon := strings.LastIndex(argument, ":"); colon >= 0 {
		if weight, ok := parseNumber(argument[colon+1:]); ok {
			o = option{argument[:colon], weight}
		}
	}
	o.text = strings.Trim(strings.TrimSpace(o.text), `"'`)
	return o
}

func (d Distribution) problem(of flexmatch.Type) string {
	const largest = 1e15
	p := d.parameters
	switch {
	case slices.ContainsFunc(p, func(number float64) bool { return math.Abs(number) > largest }):
		return "with numbers of at most 15 digits"
	case d.form == normal && (len(p) != 2 || p[1] < 0):
		return "with a deviation of 0 or more"
	case d.form == uniform && (len(p) != 2 || p[0] > p[1]):
		return "with the lower bound first"
	case d.form == players && (len(p) != 1 || p[0] < 0 || p[0] > 1):
		return "from 0 to 1"
	case d.form == choice && d.totalWeight() == 0:
		return "with a weight above 0"
	}
	for _, o := range d.options {
		switch _, isNumber := parseNumber(o.text); {
		case of == flexmatch.Number && !isNumber:
			return "with numbers as values"
		case o.text == "":
			return "with no empty value"
		case d.form == some && (o.weight < 0 || o.weight > 1):
			return "with probabilities from 0 to 1"
		case o.weight < 0 || o.weight > largest:
			return "with weights of 0 or more, and at most 15 digits"
		}
	}
	return ""
}

// String returns the distribution as parseDistribution reads it.
func (d Distribution) String() string {
	var arguments []string
	for _, parameter := range d.parameters {
		arguments = append(arguments, formatNumber(parameter))
	}
	for _, o := range d.options {
		arguments = append(arguments, o.text+":"+formatNumber(o.weight))
	}
	return string(d.form) + "(" + strings.Join(arguments, ",") + ")"
}

func formatNumber(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

func (d Distribution) totalWeight() (total float64) {
	for _, o := range d.options {
		total += o.weight
	}
	return total
}

// draw returns a value for the player with the given number.
func (d Distribution) draw(random *rand.Rand, of flexmatch.Type, player int) flexmatch.Value {
	value, texts := flexmatch.Value{Type: of}, d.drawTexts(random, player)
	switch of {
	case flexmatch.Number:
		value.Number, _ = parseNumber(texts[0])
	case flexmatch.String:
		value.Text = texts[0]
	case flexmatch.StringList:
		value.List = texts
	default:
		value.Map = map[string]float64{}
		for _, key := range texts {
			value.Map[key] = float64(1 + random.IntN(100))
		}
	}
	return value
}

func (d Distribution) drawTexts(random *rand.Rand, player int) (texts []string) {
	const neighbours = 10
	switch p := d.parameters; d.form {
	case normal:
		return []string{formatNumber(p[0] + p[1]*random.NormFloat64())}
	case uniform:
		if p[0] == math.Trunc(p[0]) && p[1] == math.Trunc(p[1]) {
			return []string{formatNumber(p[0] + math.Floor(random.Float64()*(p[1]-p[0]+1)))}
		}
		return []string{formatNumber(p[0] + random.Float64()*(p[1]-p[0]))}
	case players:
		if player > 1 && random.Float64() < p[0] {
			texts = append(texts, playerID(player-1-random.IntN(min(neighbours, player-1))))
		}
		return texts
	case choice:
		left := random.Float64() * d.totalWeight()
		for _, o := range d.options {
			if left -= o.weight; left < 0 {
				return []string{o.text}
			}
		}
	default:
		for _, o := range d.options {
			if random.Float64() < o.weight {
				texts = append(texts, o.text)
			}
		}
	}
	if texts == nil {
		texts = []string{d.options[0].text}
	}
	return texts
}
