// Package examples reads the example calls in a plugin's examples.json, and
// compares what a call gave with what its example wants.
package examples

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// FileName is the file in which a plugin keeps its example calls.
const FileName = "examples.json"

const sample = `{"tool": "greet", "args": {"name": "Ada"}, "result": "Hello, Ada!"}`

// Call is one example: a call of a Tool, or an Event, with what should come of it.
type Call struct {
	Name        string // as written, or else the tool's or event's
	Line        int
	Tool, Event string
	Caller      string
	Input       json.RawMessage

	values  []*jsondoc.Node // "result", "answer" and "retry", as far as they are written
	failure *wire.Error     // nil if it should succeed
}

// Read reads the example calls of the plugin in dir, and wants at least one. No
// link can lead it out of the folder. Any error is [manifest.Problems], which name
// the folder as shownDir.
func Read(dir, shownDir string) (calls []Call, err error) {
	const want = "a list of calls, as in [" + sample + "]"
	var problems manifest.Problems
	r := jsondoc.Reader{Report: func(f jsondoc.Fault) {
		problems = append(problems, manifest.Problem{File: filepath.Join(shownDir, FileName), Line: f.Line, Field: f.Field, Message: f.Message})
	}}
	source, err := jsondoc.ReadFileIn(dir, FileName)
	if errors.Is(err, fs.ErrNotExist) {
		r.Report(jsondoc.Fault{Message: "the file is missing or ignored; want " + want})
	} else if err != nil {
		r.Report(jsondoc.Fault{Message: err.Error()})
	} else {
		root, faults := jsondoc.ParseRequired(source, want)
		for _, fault := range faults {
			r.Report(fault)
		}
		for _, item := range r.NonEmptyList(root, want) {
			calls = append(calls, readCall(r, item))
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return calls, nil
}

func readCall(r jsondoc.Reader, node *jsondoc.Node) Call {
	o := r.Object(node, "a call, such as "+sample)
	defer o.Close()
	named := func(field string) string {
		return r.TextThat(o.Field(field), "a name", func(name string) bool { return name != "" })
	}
	call := Call{Line: node.Line, Tool: named("tool"), Event: named("event"), Caller: named("caller"), Input: json.RawMessage("{}")}
	call.Name = cmp.Or(r.Text(o.Field("name")), call.Tool, call.Event)
	isTool, isEvent := o.Node.Find("tool") != nil, o.Node.Find("event") != nil
	if o.Node != nil && isTool == isEvent {
		r.Report(node.Fault(`want exactly one of "tool" and "event"`))
	}

	if args := o.Field("args"); args != nil && isEvent {
		r.Report(args.Fault(`the input of an event is its "payload"`))
	} else if _, ok := jsondoc.As[map[string]any](r, args, "an object of arguments"); ok {
		call.Input = args.JSON()
	}
	if payload := o.Field("payload"); payload != nil && isTool {
		r.Report(payload.Fault(`the input of a tool is its "args"`))
	} else if payload != nil {
		call.Input = payload.JSON()
	}

	call.failure = expectedFailure(r, o.Field("error"))
	for _, field := range []string{"result", "answer", "retry"} {
		switch value := o.Field(field); {
		case value == nil:
		case call.failure != nil:
			r.Report(value.Fault(`a call that fails has no %s; remove this or "error"`, field))
		case isTool && field != "result":
			r.Report(value.Fault(`only an event has this; what a tool returns is its "result"`))
		default:
			call.values = append(call.values, value)
		}
	}
	return call
}

// expectedFailure reads a code, or an object with a code and a part of the message.
func expectedFailure(r jsondoc.Reader, node *jsondoc.Node) *wire.Error {
	if node == nil {
		return nil
	}
	failure, code := &wire.Error{}, node
	if jsondoc.IsObject(node.Value) {
		o := r.Object(node, "")
		code, failure.Message = o.Required("code", "tool_error"), r.Text(o.Field("message"))
		o.Close()
	}
	codes := []string{
		string(wire.Invalid), string(wire.Denied), string(wire.NotFound), string(wire.Conflict),
		string(wire.TooLarge), string(wire.ToolError), string(wire.ConfirmationRequired),
		string(wire.PluginFault), string(wire.Unavailable), string(wire.Timeout),
	}
	failure.Code = wire.Code(r.OneOf(code, "an error code: "+strings.Join(codes, ", "), codes...))
	return failure
}

// Bounds on what one failed example prints.
const (
	maxDifferences = 10
	maxShownValue  = 300
)

// Compare lists how an outcome differs from what the example wants. A tool's result is in
// got.Payload. All text passes through redact, and does so before it is cut short.
func (example Call) Compare(got wire.Outcome, err error, redact func(string) string) []string {
	c := comparison{redact: redact}
	actual := map[string]json.RawMessage{"result": got.Payload, "answer": got.Answer, "retry": got.Retry}
	if err != nil || example.failure != nil {
		c.failure(example.failure, err)
	} else {
		for _, want := range example.values {
			value, _ := jsondoc.Decode(actual[want.Key]) // nil if there is none
			c.value(want.Key, want, value)
		}
	}
	if more := len(c.differences) - maxDifferences; more > 0 {
		return append(c.differences[:maxDifferences], fmt.Sprintf("and %d more", more))
	}
	return c.differences
}

type comparison struct {
	redact      func(string) string
	differences []string
}

func (c *comparison) differ(field, want, got string) {
	c.differences = append(c.differences, c.redact(fmt.Sprintf("%s:\n  want %s\n  got  %s", field, want, got)))
}

func (c *comparison) failure(want *wire.Error, err error) {
	wanted, got := "none", "none"
	if want != nil {
		if errors.Is(err, want.Code) && strings.Contains(err.Error(), want.Message) {
			return
		}
		if wanted = string(want.Code); want.Message != "" {
			wanted += ", with " + c.show(want.Message) + " in its message"
		}
	}
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		got = string(failure.Code) + ": " + failure.Message
	} else if err != nil {
		got = err.Error()
	}
	c.differ("error", wanted, strings.ReplaceAll(got, "\n", "\n       "))
}

// value compares an object in the fields that want names, and a list item by item.
func (c *comparison) value(field string, want *jsondoc.Node, got any) {
	switch got := got.(type) {
	case map[string]any:
		if _, ok := want.Value.(map[string]any); ok {
			for _, member := range want.Children {
				if value, present := got[member.Key]; present || member.Value == nil {
					c.value(field+"."+member.Key, member, value)
				} else {
					c.differ(field+"."+member.Key, c.show(member.Value), "no such field in "+c.show(got))
				}
			}
			return
		}
	case []any:
		if items, ok := want.Value.([]any); ok && len(items) == len(got) {
			for i, item := range want.Children {
				c.value(fmt.Sprintf("%s[%d]", field, i), item, got[i])
			}
			return
		}
	case json.Number:
		if jsondoc.CheckNumber(got) == nil && jsondoc.Equal(want.Value, got) {
			return
		}
	default:
		if got == want.Value {
			return
		}
	}
	c.differ(field, c.show(want.Value), c.show(got))
}

func (c *comparison) show(value any) string {
	var text strings.Builder
	for _, r := range c.redact(string(jsondoc.Encode(value))) {
		if text.Len() >= maxShownValue {
			return text.String() + "..."
		}
		// Escaped, a no-break space cannot make two different texts look the same.
		if unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}
