package wire

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// maxDepth bounds how deep a type nests, and so how deep a request is followed.
const maxDepth = 16

// A shape is a sort of value, in a Go type or on the wire.
type shape int

const (
	other shape = iota
	null
	boolean
	integer
	number
	text
	instant
	list
	object
	table // a map in Go, an object on the wire
	pointer
	dynamic
)

// A plan is all that is worked out once about a type.
type plan struct {
	shape  shape
	elem   *plan    // of a pointer, list or table
	fields []*field // of an object
	named  map[string]*field
	needed uint64 // the bits of the fields that must be present
}

type field struct {
	name     string
	labels   [2][]byte // the name as a key, in each encoding
	index    []int
	bit      uint64
	goType   reflect.Type
	plan     *plan // nil if the field is refused
	refusal  string
	omitZero bool
	limits   limits
}

var plans sync.Map // reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, newPlan(t, 0))
	}
	return p.(*plan)
}

// Fields lists the wire fields of a struct, or of a pointer to one, with their Go types.
func Fields(t reflect.Type) map[string]reflect.Type {
	p := planOf(t)
	if p.shape == pointer {
		p = p.elem
	}
	types := make(map[string]reflect.Type, len(p.fields))
	for _, f := range p.fields {
		types[f.name] = f.goType
	}
	return types
}

func newPlan(t reflect.Type, depth int) *plan {
	if depth > maxDepth {
		panic(fmt.Sprintf("wire: %v nests too deep", t))
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Time]():
		return &plan{shape: instant}
	case kind == reflect.Bool:
		return &plan{shape: boolean}
	case kind == reflect.Int, kind == reflect.Int32, kind == reflect.Int64:
		return &plan{shape: integer}
	case kind == reflect.Float64:
		return &plan{shape: number}
	case kind == reflect.String:
		return &plan{shape: text}
	case kind == reflect.Interface:
		return &plan{shape: dynamic}
	case kind == reflect.Pointer:
		return &plan{shape: pointer, elem: newPlan(t.Elem(), depth+1)}
	case kind == reflect.Slice:
		return &plan{shape: list, elem: newPlan(t.Elem(), depth+1)}
	case kind == reflect.Map && t.Key().Kind() == reflect.String:
		return &plan{shape: table, elem: newPlan(t.Elem(), depth+1)}
	case kind == reflect.Struct && !t.ConvertibleTo(reflect.TypeFor[Time]()):
		return newObject(t, depth)
	}
	panic(fmt.Sprintf("wire: %v has no form on the wire", t))
}

func newObject(t reflect.Type, depth int) *plan {
	p := &plan{shape: object, named: map[string]*field{}}
	for _, sf := range reflect.VisibleFields(t) {
		if sf.Anonymous && sf.Type.Kind() == reflect.Pointer {
			panic(fmt.Sprintf("wire: %v embeds a pointer", t))
		}
		tag := strings.Split(sf.Tag.Get("json"), ",")
		if sf.Anonymous && sf.Type.Kind() == reflect.Struct || !sf.IsExported() || tag[0] == "-" {
			continue
		}
		f := &field{
			name:     cmp.Or(tag[0], sf.Name),
			index:    sf.Index,
			bit:      1 << len(p.fields),
			goType:   sf.Type,
			omitZero: slices.Contains(tag[1:], "omitzero"),
			limits:   parseLimits(sf.Tag),
		}
		if f.bit == 0 || p.named[f.name] != nil {
			panic(fmt.Sprintf("wire: %v has more than 64 fields, or %s twice", t, f.name))
		}
		f.labels[JSON] = jsonWriter{}.key(nil, f.name)
		f.labels[CBOR] = cborWriter{}.key(nil, f.name)
		var refused bool
		if f.refusal, refused = sf.Tag.Lookup("refuse"); !refused {
			f.plan = newPlan(sf.Type, depth+1)
		}
		if _, needed := sf.Tag.Lookup("need"); needed {
			p.needed |= f.bit
		}
		p.fields = append(p.fields, f)
		p.named[f.name] = f
	}
	return p
}
