package plugin

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/exact"
	"github.com/plughost/plughost/internal/protocol/strictjson"
)

// Typed makes a Func of a function over Go values. A nil result leaves a
// hook's payload unchanged, and is null from a tool. Any other result of a
// hook is the new payload, so Out needs every argument that should stay.
//
// Input is read by [Call.Decode]. An argument has one name: its field's json
// tag, or else what the schema calls it, or else the field's own in lower camel
// case. The same name in another case is refused.
//
// A tool gets its schemas from In and Out if it has passed through [Describe], or
// if the manifest lists no tools. An argument is then required unless its field is a
// pointer or has omitempty or omitzero, and the tags "description" and "enum" are
// shown to callers. A nil result does not fit Out, unless that is struct{} or can be nil itself.
func Typed[In, Out any](f func(context.Context, Call, In) (*Out, error)) Func {
	shape := strictjson.ShapeOf(reflect.TypeFor[In]())
	run := bounded(func(ctx context.Context, c Call, raw json.RawMessage) (json.RawMessage, error) {
		var in In
		if err := c.decode(raw, &in, shape); err != nil {
			return nil, err
		}
		restorer := exact.ForDecoded(c.link, raw, &in)
		if restorer != nil {
			c.link = restorer
		}
		out, err := f(ctx, c, in)
		if err != nil || out == nil {
			return nil, err
		}
		result, err := encodeOptional(out)
		if restorer != nil {
			result = restorer.Restore(result, raw)
		}
		return result, err
	})
	return described{description{in: reflect.TypeFor[In](), out: reflect.TypeFor[Out]()}, run}.call
}

// Decode reads a handler's input as Typed does. Unlike json.Unmarshal, it
// refuses a name that differs from a field's only by case, which would get a
// value past guards and the schema. Its error has the code "invalid".
func (c Call) Decode(input json.RawMessage, into any) error {
	return c.decode(input, into, strictjson.ShapeOf(reflect.TypeOf(into)))
}

func (c Call) decode(input json.RawMessage, into any, shape *strictjson.Shape) error {
	if len(input) == 0 {
		return nil
	}
	return c.invalidInput(shape.Decode(input, into, c.parameters))
}

func (c Call) invalidInput(err error) error {
	if err == nil {
		return nil
	}
	return errorf(protocol.Invalid, "%s cannot read its input: %v", c.info.Event, err)
}

// decodeSettings is for JSON that is no call's arguments, such as a config.
func decodeSettings(data []byte, into any) error {
	return strictjson.ShapeOf(reflect.TypeOf(into)).Decode(data, into, nil)
}

// withParameters tells a tool or skill the names in its schema. It also refuses
// their other spellings, for a function that calls json.Unmarshal itself.
func withParameters(schema json.RawMessage, f Func) Func {
	if f == nil {
		return nil
	}
	parameters := strictjson.ReadParameters(schema)
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		if err := parameters.Check(in); err != nil {
			return nil, c.invalidInput(err)
		}
		c.parameters = parameters
		return f(ctx, c, in)
	}
}
