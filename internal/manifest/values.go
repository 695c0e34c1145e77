package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
	"github.com/plughost/plughost/internal/suggest"
)

const (
	maxNameLength = 100
	maxInteger    = 1_000_000_000
	minTimeout    = time.Millisecond
	maxTimeout    = 24 * time.Hour
)

// The readers of values take a node that is nil if the field was left out.
// They report what is wrong, and then return a fallback.

// object hands out the members of a JSON object. Asking for a field is what
// makes it known: close reports the members that nobody asked for.
type object struct {
	reader *reader
	node   *jsondoc.Node // nil if absent or not an object
	known  []string
}

func (r *reader) object(node *jsondoc.Node, want string) *object {
	if _, ok := as[map[string]any](r, node, want); !ok {
		node = nil
	}
	return &object{reader: r, node: node}
}

func (o *object) field(name string) *jsondoc.Node {
	o.known = append(o.known, name)
	return o.node.Find(name)
}

func (o *object) required(name, example string) *jsondoc.Node {
	node := o.field(name)
	if node == nil && o.node != nil {
		o.reader.report(o.node.FaultAt(jsondoc.Path{name}, fmt.Sprintf("is required, as in %q: %q", name, example)))
	}
	return node
}

func (o *object) members() []*jsondoc.Node {
	if o.node == nil {
		return nil
	}
	return o.node.Children
}

func (o *object) close() {
	slices.Sort(o.known)
	for _, member := range o.members() {
		if !slices.Contains(o.known, member.Key) && !strings.HasPrefix(member.Key, "x-") {
			o.reader.report(member.Fault("%s", suggest.UnknownField(member.Key, o.known)))
		}
	}
}

func (r *reader) mismatch(node *jsondoc.Node, want string) {
	r.report(node.Fault("found %s, want %s", jsondoc.Describe(node.Value), want))
}

// as returns a node's value, if it is present and a T.
func as[T any](r *reader, node *jsondoc.Node, want string) (value T, ok bool) {
	if node == nil {
		return value, false
	}
	if value, ok = node.Value.(T); !ok {
		r.mismatch(node, want)
	}
	return value, ok
}

// parsed returns what parse makes of a string, or else the zero value.
func parsed[T any](r *reader, node *jsondoc.Node, want string, parse func(string) (T, error)) (value T) {
	if text, ok := as[string](r, node, want); ok {
		var err error
		if value, err = parse(text); err != nil {
			r.report(node.Fault("%v", err))
		}
	}
	return value
}

// textThat returns a string that is allowed, or else "".
func (r *reader) textThat(node *jsondoc.Node, want string, allowed func(string) bool) string {
	text, ok := as[string](r, node, want)
	if ok && !allowed(text) {
		r.mismatch(node, want)
		return ""
	}
	return text
}

func (r *reader) text(node *jsondoc.Node) string {
	text, _ := as[string](r, node, "a string")
	return text
}

func (r *reader) either(node *jsondoc.Node, first, second string) string {
	return r.textThat(node, fmt.Sprintf("%q or %q", first, second), func(text string) bool {
		return text == first || text == second
	})
}

func (r *reader) flag(node *jsondoc.Node, fallback bool) bool {
	if flag, ok := as[bool](r, node, "true or false"); ok {
		return flag
	}
	return fallback
}

func (r *reader) list(node *jsondoc.Node, want string) []*jsondoc.Node {
	if _, ok := as[[]any](r, node, want); !ok {
		return nil
	}
	return node.Children
}

// words reads a list of strings that are not empty.
func (r *reader) words(node *jsondoc.Node, want string) (words []string) {
	for _, item := range r.list(node, want) {
		words = append(words, r.textThat(item, "a string that is not empty", func(word string) bool { return word != "" }))
	}
	return words
}

func (r *reader) priority(node *jsondoc.Node, fallback int) int {
	return r.integer(node, -maxInteger, maxInteger, fallback)
}

func (r *reader) integer(node *jsondoc.Node, least, most, fallback int) int {
	want := fmt.Sprintf("an integer from %d to %d", least, most)
	if number, ok := as[json.Number](r, node, want); ok {
		if value, _ := number.Float64(); value >= float64(least) && value <= float64(most) && value == float64(int(value)) {
			return int(value)
		}
		r.mismatch(node, want)
	}
	return fallback
}

func (r *reader) timeout(node *jsondoc.Node, fallback time.Duration) time.Duration {
	const want = `a duration from "1ms" to "24h", such as "30s"`
	if text, ok := as[string](r, node, want); ok {
		if timeout, _ := time.ParseDuration(text); timeout >= minTimeout && timeout <= maxTimeout {
			return timeout
		}
		r.mismatch(node, want)
	}
	return fallback
}

func (r *reader) schema(node *jsondoc.Node) (json.RawMessage, *schema.Schema) {
	if node == nil {
		return nil, nil
	}
	switch node.Value.(type) {
	case map[string]any, bool:
		return node.JSON(), r.schemas.Compile(node)
	}
	r.mismatch(node, `a JSON Schema, such as {"type": "object"}`)
	return nil, nil
}

// name reads a name of letters, digits and the given punctuation. It is safe as
// a file name, in a URL's path and as a command's argument.
func (r *reader) name(node *jsondoc.Node, punctuation string) string {
	return r.textThat(node, nameRule(punctuation), func(name string) bool { return isName(name, punctuation) })
}

func isName(name, punctuation string) bool {
	const word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return name != "" && len(name) <= maxNameLength &&
		strings.Contains(word, name[:1]) && strings.Trim(name, word+punctuation) == ""
}

func nameRule(punctuation string) string {
	return fmt.Sprintf(`a name of 1 to %d ASCII letters, digits and "_", with any of %q after the first`, maxNameLength, punctuation)
}

// firstUse remembers a name in seen, and reports it if it was there already.
func (r *reader) firstUse(seen map[string]int, name string, node *jsondoc.Node) bool {
	if name == "" {
		return false
	}
	line, used := seen[name]
	if used {
		r.report(node.Fault("%q is already listed on line %d; keep one of the two", name, line))
	} else {
		seen[name] = node.Line
	}
	return !used
}

func (r *reader) nonEmptyList(node *jsondoc.Node, want string) []*jsondoc.Node {
	items, ok := as[[]any](r, node, want)
	if !ok {
		return nil
	}
	if len(items) == 0 {
		r.report(node.Fault("found an empty list, want %s", want))
	}
	return node.Children
}
