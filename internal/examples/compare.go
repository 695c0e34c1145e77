package examples

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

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
