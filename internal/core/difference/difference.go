// Package difference compares two specs field by field, under the names that a manifest uses.
package difference

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/berth/berth/internal/core/words"
)

// Change is one field that differs. Its values are those of decoded JSON, and nil where the field is not set.
type Change struct {
	Field         string
	Before, After any
	// Hidden says that the field may hold a secret, so "(hidden)" stands in for its values, or for parts of them.
	Hidden bool
}

// Between lists the fields in which two specs of one kind differ. A nil spec has no fields.
func Between(before, after any) []Change {
	return compare("", fieldsOf(before), fieldsOf(after))
}

func fieldsOf(spec any) (fields any) {
	encoded, err := json.Marshal(spec)
	if err == nil {
		err = json.Unmarshal(encoded, &fields)
	}
	if err != nil {
		panic(err) // a validated spec holds only strings and finite numbers
	}
	return fields
}

func compare(field string, before, after any) []Change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if field == "rules" {
		return compareRuleSets(field, before, after)
	}
	was, is := partsOf(field, before), partsOf(field, after)
	if len(was)+len(is) == 0 || isScalar(before) || isScalar(after) {
		return []Change{withoutSecrets(Change{Field: field, Before: before, After: after})}
	}
	return compareParts(was, is)
}

func compareParts(was, is map[string]any) (changes []Change) {
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, part := range words.Keys(all) {
		changes = append(changes, compare(part, was[part], is[part])...)
	}
	return changes
}

// partsOf returns what a value holds, by field. A list of single values, such as a command, reads better whole.
func partsOf(field string, value any) map[string]any {
	parts := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, part := range value {
			parts[strings.TrimPrefix(field+"."+key, ".")] = part
		}
	case []any:
		if !slices.ContainsFunc(value, isScalar) {
			for i, part := range value {
				parts[fmt.Sprintf("%s[%d]", field, i)] = part
			}
		}
	}
	return parts
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, float64, bool:
		return true
	default:
		return false
	}
}

// compareRuleSets looks into the JSON text that a matchmaker keeps.
// Texts that differ only in layout or comments are one change.
func compareRuleSets(field string, before, after any) []Change {
	if changes := compareParts(partsOf(field, ruleSetFields(before)), partsOf(field, ruleSetFields(after))); len(changes) > 0 {
		return changes
	}
	return []Change{{Field: field, Before: before, After: after}}
}

func ruleSetFields(value any) (fields map[string]any) {
	text, _ := value.(string)
	if standard, err := hujson.Standardize([]byte(text)); err == nil {
		_ = json.Unmarshal(standard, &fields) // what has no fields is compared as text
	}
	return fields
}

// Dropped warns of the labels and the scaling that before has and after lacks.
// Calls can set those too, and the author of a manifest may not know of them.
func Dropped(before, after any) (warnings []string) {
	const listed = 10
	var fields []string
	for _, change := range Between(before, after) {
		if top, _, _ := strings.Cut(change.Field, "."); change.After == nil && slices.Contains([]string{"description", "scaling", "tags", "title"}, top) {
			fields = append(fields, change.Field)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	if len(fields) > listed {
		fields = append(fields[:listed], fmt.Sprintf("and %d more", len(fields)-listed))
	}
	return []string{"applying drops what the manifest does not set, even if the GameLift API or a command set it: " + strings.Join(fields, ", ")}
}
