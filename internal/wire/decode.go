package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Decode is json.Unmarshal for JSON that others have checked by its names.
//
// json.Unmarshal puts "N" in the field for "n", and merges the two if it meets
// both, so it can read what a guard or a schema never saw. Decode refuses any
// name for a field but one: its tag, or else its own in lower camel case.
func Decode(data []byte, into any) error {
	return decode(data, into, shapeOf(reflect.TypeOf(into)), new(parameters))
}

// Decode reads a handler's input as Typed does. Unlike json.Unmarshal, it
// refuses a name that differs from a field's only by case, which would get a
// value past guards and the schema. Its error has the code "invalid".
func (c Call) Decode(input json.RawMessage, into any) error {
	return c.decode(input, into, shapeOf(reflect.TypeOf(into)))
}

func (c Call) decode(input json.RawMessage, into any, s *shape) error {
	if len(input) == 0 {
		return nil
	}
	return c.unreadable(decode(input, into, s, c.site.parameters))
}

func (c Call) unreadable(err error) error {
	if err == nil {
		return nil
	}
	return Errorf(Invalid, "%s cannot read its input: %v", c.site.Event, err)
}

// decodeSettings is for JSON that is no call's arguments, such as a config.
func decodeSettings(data []byte, into any) error {
	return decode(data, into, shapeOf(reflect.TypeOf(into)), nil)
}

func decode(data []byte, into any, s *shape, declared *parameters) error {
	if err := s.check(data, declared); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// withParameters tells a tool or skill the names in its schema. It also refuses
// their other spellings, for a function that calls json.Unmarshal itself.
func withParameters(schema json.RawMessage, f Func) Func {
	if f == nil {
		return nil
	}
	declared := readParameters(schema)
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		if err := declared.shape.check(in, declared); err != nil {
			return nil, c.unreadable(err)
		}
		site := *c.site
		site.parameters, c.site = declared, &site
		return f(ctx, c, in)
	}
}

// check finds a name that encoding/json would take for another. Declared is nil
// unless data is a call's arguments.
func (s *shape) check(data []byte, declared *parameters) error {
	if s == nil || !Valid(data) {
		return nil
	}
	_, err := s.checkValue(data, skipSpace(data, 0), declared)
	return err
}

// checkValue returns the index after the valid value at b[i].
func (s *shape) checkValue(b []byte, i int, declared *parameters) (end int, err error) {
	if s == nil || !isContainer(b[i:]) {
		return skipValue(b, i, 0), nil
	}
	filled := make([]*field, 0, 16)
	end = eachPart(b, i, func(quoted []byte, i int) (end int) {
		inner, names := s.each, declared
		if quoted != nil && err == nil {
			key := unquote(quoted)
			var f *field
			if f, err = s.find(key, declared); slices.Contains(filled, f) {
				err = fmt.Errorf("%q is given twice", key)
			} else if f != nil {
				inner, filled = f.shape, append(filled, f)
			}
			if names == nil && key == "args" { // those of the call that a hook is shown
				names = new(parameters)
			}
		}
		if err != nil {
			return skipValue(b, i, 0)
		}
		end, err = inner.checkValue(b, i, names)
		return end
	})
	return end, err
}

// find returns the field that encoding/json would fill from key, or nil.
func (s *shape) find(key string, declared *parameters) (*field, error) {
	if s.integerKeys && len(key) > 1 && (key[0] == '+' || strings.TrimPrefix(key, "-")[0] == '0') {
		return nil, fmt.Errorf("the key %.40q is not a plain integer", key)
	}
	i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == key })
	if i < 0 {
		i = slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.name, key) })
	}
	if i < 0 {
		return nil, nil
	}
	f := &s.fields[i]
	name := f.name
	if !f.tagged {
		if declared == nil {
			return f, nil
		}
		var err error
		if name, err = declared.spelling(f.name); err != nil {
			return nil, err
		}
	}
	if key != name {
		return nil, fmt.Errorf("%q is not %q: the case of a name matters", key, name)
	}
	return f, nil
}

// spelling returns the one name in JSON of a field that has no tag.
func (p *parameters) spelling(field string) (found string, err error) {
	for _, name := range p.names {
		if !strings.EqualFold(name, field) {
			continue
		}
		if found != "" {
			return "", fmt.Errorf("the field %s could be %q or %q: give it a json tag", field, found, name)
		}
		found = name
	}
	if found == "" {
		return lowerCamel(field), nil
	}
	return found, nil
}
