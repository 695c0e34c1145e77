package strictjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Use is what the schema of a type is for.
type Use int

const (
	// Arguments need every field that is no pointer and has no omitempty or omitzero, and allow no other member.
	Arguments Use = iota
	// LooseArguments may lack any field and have any other member, as for json.Unmarshal.
	LooseArguments
	// Result is what json.Marshal writes, once a [Renamer] has been through it.
	Result
)

// SchemaOf returns the JSON Schema of a type, or nil if it may be any value. A
// field's tags "description" and "enum", a list with commas, become those keywords.
// A field without a json tag has the name that is declared for it.
func SchemaOf(t reflect.Type, use Use, declared *Parameters) (json.RawMessage, error) {
	d := describer{use: use, declared: declared, defs: keywords{}, names: map[reflect.Type]string{}}
	root, err := d.describe(t)
	if err != nil || len(root) == 0 {
		return nil, err
	}
	if len(d.defs) > 0 {
		root["$defs"] = d.defs
	}
	return json.Marshal(root)
}

type keywords = map[string]any

type describer struct {
	use      Use
	declared *Parameters
	open     []reflect.Type          // the types that are being described
	names    map[reflect.Type]string // in defs, of those that contain themselves
	defs     keywords
}

func (d *describer) describe(t reflect.Type) (keywords, error) {
	if t.Name() != "" && slices.Contains(d.open, t) {
		if d.names[t] == "" {
			d.names[t] = "type" + strconv.Itoa(len(d.names)+1)
		}
		return keywords{"$ref": "#/$defs/" + d.names[t]}, nil
	}
	d.open = append(d.open, t)
	schema, err := d.byKind(t)
	d.open = d.open[:len(d.open)-1]
	if name := d.names[t]; name != "" && err == nil {
		d.defs[name], err = encode(schema) // now, since a field's tags may yet change it
	}
	return schema, err
}

func (d *describer) byKind(t reflect.Type) (keywords, error) {
	if schema := d.withOwnEncoding(t); schema != nil {
		return schema, nil
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Interface && (d.use == Result || t.NumMethod() == 0):
		return keywords{}, nil
	case t.Kind() == reflect.Bool:
		return keywords{"type": "boolean"}, nil
	case t.Kind() == reflect.String:
		return keywords{"type": "string"}, nil
	case zero.CanInt():
		return keywords{"type": "integer"}, nil
	case zero.CanUint():
		return keywords{"type": "integer", "minimum": 0}, nil
	case zero.CanFloat():
		return keywords{"type": "number"}, nil
	case t.Kind() == reflect.Struct:
		return d.object(t)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && d.withOwnEncoding(t.Elem()) == nil:
		return orNull(keywords{"type": "string", "contentEncoding": "base64"}), nil
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice, t.Kind() == reflect.Array, t.Kind() == reflect.Map && d.isKey(t.Key()):
		return d.container(t)
	}
	return nil, fmt.Errorf("JSON has no form for a %s", t)
}

// withOwnEncoding returns nil for a type that encoding/json treats by its kind.
func (d *describer) withOwnEncoding(t reflect.Type) keywords {
	asJSON, asText := reflect.TypeFor[json.Unmarshaler](), d.textInterface()
	if d.use == Result {
		asJSON = marshaler()
	}
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return keywords{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return keywords{"type": "number"}
	case pointer.Implements(asJSON):
		return keywords{}
	case !pointer.Implements(asText):
		return nil
	case d.use == Result && !t.Implements(asText): // the method is not used for a value in a map
		return keywords{}
	}
	return keywords{"type": "string"}
}

func (d *describer) textInterface() reflect.Type {
	if d.use == Result {
		return reflect.TypeFor[encoding.TextMarshaler]()
	}
	return reflect.TypeFor[encoding.TextUnmarshaler]()
}

func (d *describer) isKey(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || zero.CanInt() || zero.CanUint() || reflect.PointerTo(t).Implements(d.textInterface())
}

func (d *describer) container(t reflect.Type) (keywords, error) {
	item, err := d.describe(t.Elem())
	switch {
	case err != nil:
		return nil, err
	case t.Kind() == reflect.Pointer:
		return orNull(item), nil
	case t.Kind() == reflect.Map:
		return orNull(keywords{"type": "object", "additionalProperties": item}), nil
	case t.Kind() == reflect.Array && d.use != LooseArguments:
		return keywords{"type": "array", "items": item, "minItems": t.Len(), "maxItems": t.Len()}, nil
	}
	return orNull(keywords{"type": "array", "items": item}), nil
}

func (d *describer) object(t reflect.Type) (keywords, error) {
	var properties [][]byte // in the order of the fields, which a map would lose
	var names, required []string
	for _, f := range visibleFields(t) {
		name, err := d.declared.spelling(f.name)
		if f.tagged {
			name = f.name
		} else if err != nil {
			return nil, err
		}
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("two fields of %s would be %q: give one another name with a json tag", t, name)
		}
		names = append(names, name)
		schema, err := d.field(f)
		if err != nil {
			return nil, fmt.Errorf(`the field %s (the tag json:"-" leaves one out): %w`, f.name, err)
		}
		key, _ := json.Marshal(name) // a string always encodes
		properties = append(properties, slices.Concat(key, []byte(":"), schema))
		optional := f.behindPointer || f.hasOption("omitempty") || f.hasOption("omitzero")
		if !optional && (d.use == Result || d.use == Arguments && f.typ.Kind() != reflect.Pointer) {
			required = append(required, name)
		}
	}
	schema := keywords{"type": "object", "properties": json.RawMessage("{" + string(bytes.Join(properties, []byte(","))) + "}")}
	if required != nil {
		schema["required"] = required
	}
	if d.use == Arguments {
		schema["additionalProperties"] = false
	}
	return schema, nil
}

func (d *describer) field(f *structField) (json.RawMessage, error) {
	schema, err := d.describe(f.typ)
	if err != nil {
		return nil, err
	}
	kind, nullable := typeOf(schema)
	if f.hasOption("string") && (kind == "integer" || kind == "number" || kind == "boolean") {
		if kind, schema = "string", (keywords{"type": "string"}); nullable {
			schema = orNull(schema)
		}
	}
	if text := f.tag.Get("description"); text != "" {
		schema["description"] = text
	}
	if list := f.tag.Get("enum"); list != "" {
		if schema["enum"], err = choices(list, kind, nullable); err != nil {
			return nil, err
		}
	}
	return encode(schema)
}

func choices(list, kind string, nullable bool) (values []any, err error) {
	for _, choice := range strings.Split(list, ",") {
		choice = strings.TrimSpace(choice)
		switch {
		case kind == "string":
			values = append(values, choice)
		case (kind == "integer" || kind == "number") && json.Unmarshal([]byte(choice), new(float64)) == nil:
			values = append(values, json.RawMessage(choice))
		default:
			return nil, fmt.Errorf("its enum has %q, which it cannot hold: that tag is for strings and numbers", choice)
		}
	}
	if nullable {
		values = append(values, nil)
	}
	return values, nil
}

func typeOf(schema keywords) (kind string, nullable bool) {
	if kinds, ok := schema["type"].([]string); ok {
		return kinds[0], true
	}
	kind, _ = schema["type"].(string)
	return kind, false
}

func orNull(schema keywords) keywords {
	if kind, ok := schema["type"].(string); ok {
		schema["type"] = []string{kind, "null"}
	} else if schema["$ref"] != nil {
		return keywords{"anyOf": []keywords{schema, {"type": "null"}}}
	}
	return schema
}

func encode(schema keywords) (json.RawMessage, error) { return json.Marshal(schema) }
