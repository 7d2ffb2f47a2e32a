// Package schema derives the JSON Schema of manifests from the types that they are read into.
package schema

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/words"
)

// FileName is what the schema is called beside a manifest.
const FileName = "berth.schema.json"

// Modeline is the comment that leads an editor from a manifest to that file.
const Modeline = "# yaml-language-server: $schema=./" + FileName

//go:embed fields.yaml
var fieldNotes []byte

type object = map[string]any

// JSON returns the schema, in draft 7, which editors know best. It fails if fields.yaml and the types disagree.
func JSON() ([]byte, error) {
	g := generator{used: map[string]bool{}}
	if err := yaml.Unmarshal(fieldNotes, &g.notes); err != nil {
		return nil, err
	}
	blanks, definitions := manifest.Blanks(), object{}
	var byKind []object
	for _, kind := range words.Keys(blanks) {
		definitions[kind] = g.field(kind, reflect.ValueOf(blanks[kind]))
		byKind = append(byKind, object{
			"if":   object{"properties": object{"kind": object{"const": kind}}, "required": []string{"kind"}},
			"then": reference(kind),
		})
	}
	definitions["document"] = object{
		"type": "object", "required": []string{"kind", "name"}, "allOf": byKind,
		"properties": object{"kind": object{"description": g.notes["*.kind"], "enum": words.Keys(blanks)}},
	}
	for _, path := range words.Keys(g.notes) {
		if !g.used[path] {
			g.errors = append(g.errors, fmt.Errorf("fields.yaml describes %s, which is no field", path))
		}
	}
	encoded, err := json.MarshalIndent(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "Berth manifest", "definitions": definitions,
		"if": object{"type": "array"}, "then": object{"type": "array", "items": reference("document")}, "else": reference("document"),
	}, "", "  ")
	return append(encoded, '\n'), errors.Join(append(g.errors, err)...)
}

func reference(name string) object { return object{"$ref": "#/definitions/" + name} }

type generator struct {
	notes  map[string]any
	used   map[string]bool
	errors []error
}

// field describes what stands at path, whose value is its default.
func (g *generator) field(path string, value reflect.Value) object {
	schema := g.shape(path, value)
	kind, rest, _ := strings.Cut(path, ".")
	switch rest {
	case "apiVersion":
		schema = object{"const": manifest.APIVersion}
	case "kind":
		schema = object{"const": kind}
	case "preset":
		schema = object{"enum": words.Keys(manifest.Presets())}
	case "game":
		schema["examples"] = words.Keys(manifest.Presets())
	}
	if _, own := g.notes[path]; !own {
		path = "*." + rest
	}
	g.used[path] = true
	switch note := g.notes[path].(type) {
	case string:
		schema["description"] = note
	case object:
		maps.Copy(schema, note)
	}
	if schema["description"] == nil {
		g.errors = append(g.errors, fmt.Errorf("fields.yaml does not describe %s.%s", kind, rest))
	}
	if value.Kind() != reflect.Struct && !value.IsZero() {
		schema["default"] = value.Interface()
	}
	return schema
}

func (g *generator) shape(path string, value reflect.Value) object {
	switch typed := value.Interface().(type) {
	case game.Duration:
		return object{"type": "string", "pattern": `^(([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+|[0-9]+ *d)$`, "patternErrorMessage": "Write a number with its unit, such as 30s, 5m, 2h or 7d."}
	case game.Size:
		return object{"type": []string{"string", "integer"}, "pattern": `^[0-9]+(\.[0-9]+)? *([bB]|[kKmMgG]([bB]|[iI][bB]?))?$`, "patternErrorMessage": "Write a number with its unit, such as 512MiB or 2GiB."}
	case manifest.Warmth:
		return object{"type": []string{"integer", "string"}, "minimum": 0, "pattern": `^([0-9]+|[0-9.]+ *%)$`, "patternErrorMessage": "Write a whole number, or a percentage such as 20%."}
	case manifest.Chooser:
		return object{"enum": typed.Choices()}
	case string:
		// The parser takes any single value as the text that it is written with.
		return object{"type": []string{"string", "number", "boolean"}}
	case int:
		return object{"type": "integer", "minimum": 0}
	case float64:
		return object{"type": "number", "minimum": 0}
	case bool:
		return object{"type": "boolean"}
	}
	if value.Kind() == reflect.Struct {
		return g.structure(path, value)
	}
	element := g.shape(path, reflect.Zero(value.Type().Elem()))
	switch value.Kind() {
	case reflect.Map:
		return object{"type": "object", "additionalProperties": element}
	case reflect.Slice:
		return object{"type": "array", "items": element}
	default:
		return element
	}
}

func (g *generator) structure(path string, value reflect.Value) object {
	properties := object{}
	for name, index := range manifest.FieldsOf(value.Type()) {
		properties[name] = g.field(path+"."+name, value.FieldByIndex(index))
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if reflect.PointerTo(value.Type()).Implements(reflect.TypeFor[manifest.Abbreviated]()) {
		// The short form is the first field alone.
		short := g.field(path+"."+value.Type().Field(0).Tag.Get("json"), value.Field(0))
		return object{"if": object{"type": "object"}, "then": schema, "else": short}
	}
	return schema
}
