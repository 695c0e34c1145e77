package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// ExamplesFileName is the file in which a plugin keeps its example calls.
const ExamplesFileName = "examples.json"

const sampleExample = `{"tool": "greet", "args": {"name": "Ada"}, "result": "Hello, Ada!"}`

// Example is a call of a Tool, or an Event, with what should come of it.
type Example struct {
	Name        string // as written, or else the tool's or event's
	Line        int
	Tool, Event string
	Input       json.RawMessage

	values  []*jsondoc.Node // "result", "answer" and "retry", as far as they are written
	failure *wire.Error     // nil if it should succeed
}

// ReadExamples reads the example calls of the plugin in dir, and wants at least
// one. No link can lead it out of the folder. Errors name the folder as shownDir.
func ReadExamples(dir, shownDir string) (examples []Example, err error) {
	const want = "a list of calls, as in [" + sampleExample + "]"
	r := newReader(dir, shownDir, ExamplesFileName)
	source, err := readWithin(dir, ExamplesFileName)
	if errors.Is(err, fs.ErrNotExist) {
		r.report(jsondoc.Fault{Message: "the file is missing or ignored; want " + want})
	} else if err != nil {
		r.report(jsondoc.Fault{Message: err.Error()})
	} else if root := r.document(source, want); root != nil {
		for _, item := range r.nonEmptyList(root, want) {
			examples = append(examples, r.example(item))
		}
	}
	if err := r.problems.asError(); err != nil {
		return nil, err
	}
	return examples, nil
}

func (r *reader) example(node *jsondoc.Node) Example {
	o := r.object(node, "a call, such as "+sampleExample)
	defer o.close()
	named := func(field string) string {
		return r.textThat(o.field(field), "a name", func(name string) bool { return name != "" })
	}
	e := Example{Line: node.Line, Tool: named("tool"), Event: named("event"), Input: json.RawMessage("{}")}
	e.Name = cmp.Or(r.text(o.field("name")), e.Tool, e.Event)
	isTool, isEvent := o.node.Find("tool") != nil, o.node.Find("event") != nil
	if o.node != nil && isTool == isEvent {
		r.report(node.Fault(`want exactly one of "tool" and "event"`))
	}

	if args := o.field("args"); args != nil && isEvent {
		r.report(args.Fault(`the input of an event is its "payload"`))
	} else if _, ok := as[map[string]any](r, args, "an object of arguments"); ok {
		e.Input = args.JSON()
	}
	if payload := o.field("payload"); payload != nil && isTool {
		r.report(payload.Fault(`the input of a tool is its "args"`))
	} else if payload != nil {
		e.Input = payload.JSON()
	}

	e.failure = r.expectedFailure(o.field("error"))
	for _, field := range []string{"result", "answer", "retry"} {
		switch value := o.field(field); {
		case value == nil:
		case e.failure != nil:
			r.report(value.Fault(`a call that fails has no %s; remove this or "error"`, field))
		case isTool && field != "result":
			r.report(value.Fault(`only an event has this; what a tool returns is its "result"`))
		default:
			e.values = append(e.values, value)
		}
	}
	return e
}

// expectedFailure reads a code, or an object with a code and a part of the message.
func (r *reader) expectedFailure(node *jsondoc.Node) *wire.Error {
	if node == nil {
		return nil
	}
	failure, code := &wire.Error{}, node
	if _, ok := node.Value.(map[string]any); ok {
		o := r.object(node, "")
		code, failure.Message = o.required("code", "tool_error"), r.text(o.field("message"))
		o.close()
	}
	codes := []string{
		string(wire.Invalid), string(wire.Denied), string(wire.NotFound), string(wire.Conflict),
		string(wire.TooLarge), string(wire.ToolError), string(wire.ConfirmationRequired),
		string(wire.PluginFault), string(wire.Unavailable), string(wire.Timeout),
	}
	failure.Code = wire.Code(r.textThat(code, "an error code: "+strings.Join(codes, ", "), func(code string) bool {
		return slices.Contains(codes, code)
	}))
	return failure
}
