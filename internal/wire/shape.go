package wire

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A shape says where in a JSON value the names of members matter. A nil shape
// has no such place.
type shape struct {
	fields      []field // of a struct
	each        *shape  // of a list's items, or a map's values
	integerKeys bool
}

type field struct {
	name   string
	tagged bool // name is what JSON calls it, and not only what Go does
	shape  *shape
}

// shapeOf follows a type as encoding/json does.
func shapeOf(t reflect.Type) *shape { return shapes{}.of(t) }

// shapes holds the types that were met, since one may contain itself.
type shapes map[reflect.Type]*shape

func (known shapes) of(t reflect.Type) *shape {
	if t == nil || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	if s := known[t]; s != nil {
		return s
	}
	s := new(shape)
	switch t.Kind() {
	case reflect.Pointer:
		return known.of(t.Elem())
	case reflect.Struct:
		known[t] = s
		for _, f := range structFields(t) {
			s.fields = append(s.fields, field{f.name, f.tagged, known.of(f.typ)})
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		known[t] = s
		s.each = known.of(t.Elem())
		if t.Kind() == reflect.Map {
			key := reflect.Zero(t.Key())
			s.integerKeys = (key.CanInt() || key.CanUint()) && reflect.PointerTo(t.Key()).NumMethod() == 0
		}
	default:
		return nil
	}
	return s
}

type structField struct {
	name   string
	tagged bool
	depth  int
	typ    reflect.Type
}

// structFields lists the fields that encoding/json fills. Of those with one
// name, that is the least deeply embedded, then the tagged, and in a tie none.
func structFields(t reflect.Type) (fields []structField) {
	all := embeddedFields([]reflect.Type{t})
	for i, f := range all {
		hidden := false
		for j, other := range all {
			if j != i && other.name == f.name {
				hidden = hidden || other.depth < f.depth || other.depth == f.depth && (other.tagged || !f.tagged)
			}
		}
		if !hidden {
			fields = append(fields, f)
		}
	}
	return fields
}

// embeddedFields lists all fields of the last of path, which are structs that embed each other.
func embeddedFields(path []reflect.Type) (fields []structField) {
	t := path[len(path)-1]
	for i := range t.NumField() {
		f := t.Field(i)
		tag := f.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch embedded := f.Anonymous && inner.Kind() == reflect.Struct; {
		case tag == "-", !f.IsExported() && !embedded:
		case name != "" || !embedded:
			fields = append(fields, structField{cmp.Or(name, f.Name), name != "", len(path), f.Type})
		case !slices.Contains(path, inner):
			fields = append(fields, embeddedFields(append(slices.Clip(path), inner))...)
		}
	}
	return fields
}

// lowerCamel turns Path into path, ID into id, and URLPath into urlPath.
func lowerCamel(name string) string {
	letters := []rune(name)
	for i, letter := range letters {
		if !unicode.IsUpper(letter) || i > 0 && i+1 < len(letters) && unicode.IsLower(letters[i+1]) {
			break
		}
		letters[i] = unicode.ToLower(letter)
	}
	return string(letters)
}

// parameters is what a JSON Schema says about the names of arguments.
type parameters struct {
	shape *shape   // as far as "properties" and "items" lead
	names []string // wherever they stand
}

func readParameters(schema json.RawMessage) *parameters {
	var root any
	_ = json.Unmarshal(schema, &root) // what is left out declares nothing
	p := &parameters{shape: schemaShape(root)}
	p.collect(root)
	slices.Sort(p.names)
	p.names = slices.Compact(p.names)
	return p
}

func schemaShape(schema any) *shape {
	keywords, ok := schema.(map[string]any)
	if !ok {
		return nil
	}
	s := &shape{each: schemaShape(keywords["items"])}
	properties, _ := keywords["properties"].(map[string]any)
	for name, property := range properties {
		s.fields = append(s.fields, field{name, true, schemaShape(property)})
	}
	return s
}

func (p *parameters) collect(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, item := range schema {
			p.collect(item)
		}
	case map[string]any:
		properties, _ := schema["properties"].(map[string]any)
		for name := range properties {
			p.names = append(p.names, name)
		}
		required, _ := schema["required"].([]any)
		for _, name := range required {
			if name, ok := name.(string); ok {
				p.names = append(p.names, name)
			}
		}
		for _, value := range schema {
			p.collect(value)
		}
	}
}
