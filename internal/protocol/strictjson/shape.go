package strictjson

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// A Shape says where in a JSON value the names of members matter, and where
// integers are. A nil Shape has no such place.
type Shape struct {
	fields      []field // of a struct
	each        *Shape  // of a list's items, or a map's values
	integerKeys bool
	integer     bool
}

type field struct {
	name   string
	tagged bool // name is what JSON calls it, and not only what Go does
	shape  *Shape
}

// ShapeOf returns the Shape of a type, which it follows as encoding/json does.
func ShapeOf(t reflect.Type) *Shape {
	return shapes{byType: map[reflect.Type]*Shape{}, opaque: reflect.TypeFor[json.Unmarshaler]()}.of(t)
}

type shapes struct {
	byType map[reflect.Type]*Shape // those that were met, since a type may contain itself
	opaque reflect.Type            // the interface of the types that have an encoding of their own
}

func marshaler() reflect.Type { return reflect.TypeFor[json.Marshaler]() }

func (known shapes) of(t reflect.Type) *Shape {
	if t == nil || reflect.PointerTo(t).Implements(known.opaque) {
		return nil
	}
	if s := known.byType[t]; s != nil {
		return s
	}
	s := new(Shape)
	switch t.Kind() {
	case reflect.Pointer:
		return known.of(t.Elem())
	case reflect.Struct:
		known.byType[t] = s
		for _, f := range visibleFields(t) {
			s.fields = append(s.fields, field{f.name, f.tagged, known.of(f.typ)})
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		known.byType[t] = s
		s.each = known.of(t.Elem())
		if t.Kind() == reflect.Map {
			key := reflect.Zero(t.Key())
			s.integerKeys = (key.CanInt() || key.CanUint()) && reflect.PointerTo(t.Key()).NumMethod() == 0
		}
	default:
		if zero := reflect.Zero(t); !zero.CanInt() && !zero.CanUint() {
			return nil
		}
		s.integer = true
	}
	return s
}

// fieldFor returns the field that encoding/json would fill from key, or nil.
func (s *Shape) fieldFor(key string) *field {
	i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == key })
	if i < 0 {
		i = slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.name, key) })
	}
	if i < 0 {
		return nil
	}
	return &s.fields[i]
}

type structField struct {
	name          string
	tagged        bool
	depth         int
	typ           reflect.Type
	tag           reflect.StructTag
	behindPointer bool // it is in an embedded struct that may be nil
}

func (f *structField) hasOption(option string) bool {
	return slices.Contains(strings.Split(f.tag.Get("json"), ",")[1:], option)
}

// visibleFields lists the fields of a struct that encoding/json reads and writes.
func visibleFields(t reflect.Type) []*structField {
	all := embeddedFields([]reflect.Type{t})
	return slices.DeleteFunc(slices.Clone(all), func(f *structField) bool { return slices.ContainsFunc(all, f.isHiddenBy) })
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
			fields = append(fields, &structField{cmp.Or(name, f.Name), name != "", len(path), f.Type, f.Tag, false})
		case !slices.Contains(path, inner):
			for _, promoted := range embeddedFields(append(slices.Clip(path), inner)) {
				promoted.behindPointer = promoted.behindPointer || inner != f.Type
				fields = append(fields, promoted)
			}
		}
	}
	return fields
}
