package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/strictjson"
)

// Tool describes a tool in code. Its fields mean what they do in a manifest,
// whose entry for the tool, if it has one, overrides those that it sets.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Returns     json.RawMessage `json:"returns,omitempty"`
	ReadOnly    bool            `json:"read_only,omitempty"`
	Timeout     string          `json:"timeout,omitempty"` // such as "30s"
	Risk        string          `json:"risk,omitempty"`
	Confirm     *bool           `json:"confirm,omitempty"`
	Concurrent  *bool           `json:"concurrent,omitempty"`
	Internal    bool            `json:"internal,omitempty"`
}

// Describe makes f a tool that needs no entry in the manifest. Its name is its key
// in [Plugin.Tools]. If f is what [Typed] returned, the schemas that tool leaves out
// come from its types, and a field without a json tag has the same name in the result
// as in the arguments.
func Describe(tool Tool, f Func) Func {
	if f == nil {
		return nil
	}
	known := descriptionOf(f)
	known.tool = &tool
	if rename := strictjson.Renamer(known.out, known.resultNames()); rename != nil {
		f = withResult(rename, f)
	}
	return described{known, f}.call
}

func withResult(change func([]byte) []byte, f Func) Func {
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := f(ctx, c, in)
		return change(out), err
	}
}

// A description is what Typed and Describe know of a function.
type description struct {
	in, out reflect.Type
	tool    *Tool
}

// described is a Func that can be asked for its description, which a function has no place for.
type described struct {
	description
	run Func
}

func (d described) call(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
	if c.asked != nil {
		*c.asked = d.description
		return nil, nil
	}
	return d.run(ctx, c, in)
}

// descriptionOf runs none of the plugin's code: all values of one method, and no
// other function, have that method's code pointer.
func descriptionOf(f Func) (d description) {
	if reflect.ValueOf(f).Pointer() == reflect.ValueOf(described{}.call).Pointer() {
		_, _ = f(context.Background(), Call{asked: &d}, nil)
	}
	return d
}

// entry returns the whole description of a tool.
func (d description) entry(name string) (tool Tool, err error) {
	if d.tool != nil {
		tool = *d.tool
	}
	if tool.Name = cmp.Or(tool.Name, name); tool.Name != name {
		return tool, fmt.Errorf("the tool %q is described as %q: leave Name out", name, tool.Name)
	}
	if len(tool.Parameters) == 0 && d.in != nil {
		if tool.Parameters, err = parametersOf(d.in, strictjson.Arguments); err != nil {
			return tool, fmt.Errorf("the arguments of the tool %q cannot be described: %w", name, err)
		}
	}
	if len(tool.Returns) == 0 && d.out != nil && d.out != reflect.TypeFor[struct{}]() {
		if tool.Returns, err = strictjson.SchemaOf(d.out, strictjson.Result, d.resultNames()); err != nil {
			return tool, fmt.Errorf("the result of the tool %q cannot be described: %w", name, err)
		}
	}
	for field, schema := range map[string]json.RawMessage{"parameters": tool.Parameters, "returns": tool.Returns} {
		if len(schema) > 0 && !json.Valid(schema) {
			return tool, fmt.Errorf("the %s of the tool %q are not valid JSON", field, name)
		}
	}
	return tool, nil
}

// parameters returns the schema that the plugin's author wrote, if any.
func (d description) parameters() json.RawMessage {
	if d.tool == nil {
		return nil
	}
	return d.tool.Parameters
}

// resultNames returns the names in the schema that the author wrote for the result, or else for the arguments.
func (d description) resultNames() *strictjson.Parameters {
	if d.tool != nil && len(d.tool.Returns) > 0 {
		return strictjson.ReadParameters(d.tool.Returns)
	}
	return strictjson.ReadParameters(d.parameters())
}

// withAllDescribed returns p with each of its Typed tools passed through Describe.
func (p Plugin) withAllDescribed() Plugin {
	p.Tools = maps.Clone(p.Tools)
	for name, f := range p.Tools {
		if d := descriptionOf(f); d.tool == nil && d.in != nil {
			p.Tools[name] = Describe(Tool{}, f)
		}
	}
	return p
}

func parametersOf(in reflect.Type, use strictjson.Use) (json.RawMessage, error) {
	for in.Kind() == reflect.Pointer {
		in = in.Elem()
	}
	schema, err := strictjson.SchemaOf(in, use, new(strictjson.Parameters))
	if schema != nil && in.Kind() != reflect.Struct && in.Kind() != reflect.Map {
		return nil, fmt.Errorf("arguments have names, so they need a struct or a map, not a %s", in)
	}
	return schema, err
}

// describeTools returns the tools that p's code describes.
//
// Where the manifest has a list, that list says which bare functions are offered, and
// it promises no more of them than it says: they only get the names and types of their arguments.
func (p Plugin) describeTools(hello protocol.Hello) (tools []Tool, warnings []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		switch d, listed := descriptionOf(p.Tools[name]), slices.Contains(hello.Tools, name); {
		case d.tool != nil:
			tool, err := d.entry(name)
			if err != nil {
				return nil, nil, err
			}
			tools = append(tools, tool)
		case d.in != nil && listed:
			if schema, err := parametersOf(d.in, strictjson.LooseArguments); err == nil && hello.Parameters[protocol.ToolPrefix+name] == nil {
				tools = append(tools, Tool{Name: name, Parameters: schema})
			}
		case d.in != nil:
			warnings = append(warnings, fmt.Sprintf(`the tool %q is not offered: add it to the manifest's "tools", or pass it through plugin.Describe`, name))
		}
	}
	return tools, warnings, nil
}
