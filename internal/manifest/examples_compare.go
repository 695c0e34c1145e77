package manifest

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

// Compare lists how a call differs from the example. A tool's result stands in
// got.Payload. All text passes through scrub, and does so before it is cut short.
func (e Example) Compare(got wire.Outcome, err error, scrub func(string) string) []string {
	c := comparison{scrub: scrub}
	actual := map[string]json.RawMessage{"result": got.Payload, "answer": got.Answer, "retry": got.Retry}
	switch {
	case err != nil || e.failure != nil:
		c.failure(e.failure, err)
	default:
		for _, want := range e.values {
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
	scrub       func(string) string
	differences []string
}

func (c *comparison) differ(place, want, got string) {
	c.differences = append(c.differences, c.scrub(fmt.Sprintf("%s:\n  want %s\n  got  %s", place, want, got)))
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
func (c *comparison) value(place string, want *jsondoc.Node, got any) {
	switch got := got.(type) {
	case map[string]any:
		if _, ok := want.Value.(map[string]any); ok {
			for _, field := range want.Children {
				if value, present := got[field.Key]; present || field.Value == nil {
					c.value(place+"."+field.Key, field, value)
				} else {
					c.differ(place+"."+field.Key, c.show(field.Value), "no such field in "+c.show(got))
				}
			}
			return
		}
	case []any:
		if items, ok := want.Value.([]any); ok && len(items) == len(got) {
			for i, item := range want.Children {
				c.value(fmt.Sprintf("%s[%d]", place, i), item, got[i])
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
	c.differ(place, c.show(want.Value), c.show(got))
}

func (c *comparison) show(value any) string {
	var text strings.Builder
	for _, r := range c.scrub(string(jsondoc.Encode(value))) {
		if text.Len() >= maxShownValue {
			return text.String() + "..."
		}
		// Spelled out, a no-break space cannot make two different texts look the same.
		if unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}
