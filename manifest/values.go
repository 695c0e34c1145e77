package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest/internal/schema"
)

const (
	maxNameLength = 100
	maxInteger    = 1_000_000_000
	minTimeout    = time.Millisecond
	maxTimeout    = 24 * time.Hour
)

// These add to the methods of jsondoc.Reader, and follow its rules.

// parsed returns what parse makes of a string, or else the zero value.
func parsed[T any](r *reader, node *jsondoc.Node, want string, parse func(string) (T, error)) (value T) {
	if text, ok := jsondoc.As[string](r.Reader, node, want); ok {
		var err error
		if value, err = parse(text); err != nil {
			r.Report(node.Fault("%v", err))
		}
	}
	return value
}

func (r *reader) flag(node *jsondoc.Node, fallback bool) bool {
	if flag, ok := jsondoc.As[bool](r.Reader, node, "true or false"); ok {
		return flag
	}
	return fallback
}

func (r *reader) texts(items []*jsondoc.Node, want string, allowed func(string) bool) (texts []string) {
	for _, item := range items {
		texts = append(texts, r.TextThat(item, want, allowed))
	}
	return texts
}

// words reads a list of strings that are not empty.
func (r *reader) words(node *jsondoc.Node, want string) []string {
	return r.texts(r.List(node, want), "a string that is not empty", func(word string) bool { return word != "" })
}

func (r *reader) priority(node *jsondoc.Node, fallback int) int {
	return r.integer(node, -maxInteger, maxInteger, fallback)
}

func (r *reader) integer(node *jsondoc.Node, least, most, fallback int) int {
	want := fmt.Sprintf("an integer from %d to %d", least, most)
	if number, ok := jsondoc.As[json.Number](r.Reader, node, want); ok {
		if value, _ := number.Float64(); value >= float64(least) && value <= float64(most) && value == float64(int(value)) {
			return int(value)
		}
		r.Mismatch(node, want)
	}
	return fallback
}

func (r *reader) timeout(node *jsondoc.Node, fallback time.Duration) time.Duration {
	const want = `a duration from "1ms" to "24h", such as "30s"`
	if fallback == noTimeout {
		return noTimeout
	}
	if text, ok := jsondoc.As[string](r.Reader, node, want); ok {
		if timeout, _ := time.ParseDuration(text); timeout >= minTimeout && timeout <= maxTimeout {
			return timeout
		}
		r.Mismatch(node, want)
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
	r.Mismatch(node, `a JSON Schema, such as {"type": "object"}`)
	return nil, nil
}

// name reads a name of letters, digits and the given punctuation. It is safe as
// a file name, in a URL's path and as a command's argument.
func (r *reader) name(node *jsondoc.Node, punctuation string) string {
	return r.TextThat(node, nameRule(punctuation), func(name string) bool { return isName(name, punctuation) })
}

func isName(name, punctuation string) bool {
	const word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return name != "" && len(name) <= maxNameLength &&
		strings.Contains(word, name[:1]) && strings.Trim(name, word+punctuation) == ""
}

func nameRule(punctuation string) string {
	return fmt.Sprintf(`a name of 1 to %d ASCII letters, digits and "_", with any of %q after the first`, maxNameLength, punctuation)
}

// distinct reads each item, and reports those whose name an earlier one has. It
// leaves those out, as it does one whose name could not be read.
func distinct[T any](r *reader, items []*jsondoc.Node, read func(*jsondoc.Node) (value T, name string)) (values []T) {
	lines := map[string]int{}
	for _, item := range items {
		value, name := read(item)
		if line, used := lines[name]; used {
			r.Report(item.Fault("%q is already listed on line %d; keep one of the two", name, line))
		} else if name != "" {
			lines[name], values = item.Line, append(values, value)
		}
	}
	return values
}
