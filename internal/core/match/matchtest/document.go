package matchtest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// object is a JSON object of a rule set. Its keys are looked up in any letter case.
type object map[string]any

func readDocument(content []byte) (document object, err error) {
	content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	// A comment on the last line needs its line break.
	if content, err = hujson.Standardize(append(content, '\n')); err != nil {
		return nil, err
	}
	err = json.Unmarshal(content, &document)
	return document, err
}

// spelling returns the key as the object spells it.
func (o object) spelling(key string) string {
	if _, ok := o[key]; ok {
		return key
	}
	for written := range o {
		if strings.EqualFold(written, key) {
			return written
		}
	}
	return key
}

func (o object) get(key string) any { return o[o.spelling(key)] }

func (o object) set(key string, value any) { o[o.spelling(key)] = value }

func (o object) text(key string) string { return asText(o.get(key)) }

// keyword returns a value out of a fixed set, in lower case.
func (o object) keyword(key string) string { return strings.ToLower(o.text(key)) }

func (o object) number(key string, otherwise float64) float64 {
	if number, ok := asNumber(o.get(key)); ok {
		return number
	}
	return otherwise
}

func (o object) object(key string) object {
	inner, _ := o.get(key).(map[string]any)
	return inner
}

func (o object) objects(key string) (objects []object) {
	for _, item := range asList(o.get(key)) {
		if inner, ok := item.(map[string]any); ok {
			objects = append(objects, inner)
		}
	}
	return objects
}

// asList takes a single value for a list of one.
func asList(plain any) []any {
	if list, ok := plain.([]any); ok || plain == nil {
		return list
	}
	return []any{plain}
}

func asText(plain any) string {
	switch plain := plain.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(plain, 'f', -1, 64)
	}
	return fmt.Sprint(plain)
}

func asNumber(plain any) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(asText(plain)), 64)
	return number, err == nil
}

func splitNames(list string) []string {
	names := strings.Split(list, ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return names
}
