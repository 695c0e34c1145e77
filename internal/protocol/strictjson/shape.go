package strictjson

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// A Shape says where in a JSON value the names of members matter. A nil Shape
// has no such place.
type Shape struct {
	fields      []field // of a struct
	each        *Shape  // of a list's items, or a map's values
	integerKeys bool
}

type field struct {
	name   string
	tagged bool // name is what JSON calls it, and not only what Go does
	shape  *Shape
}

// ShapeOf returns the Shape of a type, which it follows as encoding/json does.
func ShapeOf(t reflect.Type) *Shape { return shapes{}.of(t) }

// shapes holds the types that were met, since one may contain itself.
type shapes map[reflect.Type]*Shape

func (known shapes) of(t reflect.Type) *Shape {
	if t == nil || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	if s := known[t]; s != nil {
		return s
	}
	s := new(Shape)
	switch t.Kind() {
	case reflect.Pointer:
		return known.of(t.Elem())
	case reflect.Struct:
		known[t] = s
		all := embeddedFields([]reflect.Type{t})
		for _, f := range all {
			if !slices.ContainsFunc(all, f.isHiddenBy) {
				s.fields = append(s.fields, field{f.name, f.tagged, known.of(f.typ)})
			}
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

// isHiddenBy reports whether encoding/json leaves f out for other. Of fields with
// one name it fills the least deeply embedded, then the tagged, and in a tie none.
func (f *structField) isHiddenBy(other *structField) bool {
	return other != f && other.name == f.name &&
		(other.depth < f.depth || other.depth == f.depth && (other.tagged || !f.tagged))
}

// embeddedFields lists all fields of the last of path, which are structs that embed each other.
func embeddedFields(path []reflect.Type) (fields []*structField) {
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
			fields = append(fields, &structField{cmp.Or(name, f.Name), name != "", len(path), f.Type})
		case !slices.Contains(path, inner):
			fields = append(fields, embeddedFields(append(slices.Clip(path), inner))...)
		}
	}
	return fields
}
