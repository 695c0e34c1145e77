package settings

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/suggest"
)

// decode fills the struct that into points to, and reports every problem of
// the file at once. It walks the YAML tree itself, because the library's
// errors give neither the field nor what is allowed.
func decode(file, text string, into any) error {
	if line, c := strayInvisible(text); line > 0 {
		return fmt.Errorf("%s:%d: %s", file, line, invisibleAdvice(c))
	}
	if strings.HasPrefix(text, "```") {
		return fmt.Errorf("%s:1: found a backtick; remove the Markdown fence around the settings", file)
	}
	var document yaml.Node
	stream := yaml.NewDecoder(strings.NewReader(text))
	if err := stream.Decode(&document); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return syntaxError(file, err)
	}
	d := decoder{file: file}
	d.value(document.Content[0], reflect.ValueOf(into).Elem(), "")

	var second yaml.Node
	if err := stream.Decode(&second); err == nil && !isNull(second.Content[0]) {
		d.report(&second, "", `a second document begins here; remove the "---"`)
	} else if err != nil && !errors.Is(err, io.EOF) {
		d.problems = append(d.problems, syntaxError(file, err))
	}
	return errors.Join(d.problems...)
}

func syntaxError(file string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "unknown anchor"): // its name may be a key that starts with a star
		message = `a value starts with "*", but names no anchor (quote it)`
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		message += " (indent with spaces, not tabs, and quote a value that starts with a symbol)"
	case strings.Contains(message, "expected alphabetic or numeric"):
		message += ` (quote a value that starts with "*")`
	case strings.Contains(message, "expected ',' or"):
		message += ` (here or on a later line; between braces or brackets, quote a value such as "${env:NAME}")`
	case strings.Contains(message, "UTF-"), strings.Contains(message, "control characters"):
		message += " (save the file as UTF-8)"
	}
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		return fmt.Errorf("%s:%s", file, rest)
	}
	return fmt.Errorf("%s: %s", file, message)
}

const sectionRule = `must be a section of "key: value" lines`

type decoder struct {
	file     string
	problems []error
}

func (d *decoder) report(at *yaml.Node, field, format string, args ...any) {
	if field != "" {
		field += ": "
	}
	d.problems = append(d.problems, fmt.Errorf("%s:%d: %s%s", d.file, at.Line, field, fmt.Sprintf(format, args...)))
}

func (d *decoder) mismatch(node *yaml.Node, field, rule string) {
	found := strconv.Quote(node.Value)
	switch name, typo := cutTypo(node.Value); {
	case node.Kind == yaml.SequenceNode:
		found = "a list"
	case node.Kind == yaml.MappingNode:
		found = "a section"
	case typo == spaceMissing && rule == sectionRule && looksLikeSetting(name):
		found = fmt.Sprintf("%q: %s", name+":…", typo)
	case mayHoldSecret(field):
		found = "another value"
	case strings.Contains(node.Value, ":"):
		before, _, _ := strings.Cut(node.Value, ":")
		found = strconv.Quote(before + ":…")
	}
	d.report(node, field, "%s, found %s", rule, found)
}

// value decodes node into target. A key without a value keeps its default.
func (d *decoder) value(node *yaml.Node, target reflect.Value, field string) {
	node = cmp.Or(node.Alias, node) // the depth of Settings bounds any chain of aliases
	if isNull(node) {
		return
	}
	kind := target.Kind()
	switch target := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		kind = reflect.String
	case *Rollouts:
		*target = d.rollouts(node, field)
		return
	case *shares:
		*target = d.shares(node, field)
		return
	}
	switch kind {
	case reflect.Struct:
		d.section(node, target, field)
	case reflect.Map:
		target.Set(reflect.MakeMap(target.Type()))
		d.eachKey(node, field, func(key, value *yaml.Node, field string) {
			item := reflect.New(target.Type().Elem()).Elem()
			before := len(d.problems)
			d.value(value, item, field)
			// A colon in a name such as llama3:8b is no typo if its value is valid.
			switch _, typo := cutTypo(key.Value); {
			case isNull(value) && typo != "":
				d.report(key, field, "%s", typo)
			case isNull(value) && strings.HasPrefix(field, "callers."):
				d.report(key, field, "%s, with a token", sectionRule)
			case isNull(value) && mayHoldSecret(field):
				d.report(key, field, "%s, with a base_url", sectionRule)
			case typo == "" || len(d.problems) == before:
				target.SetMapIndex(reflect.ValueOf(key.Value), item)
			}
		})
	case reflect.Slice:
		d.list(node, target, field)
	default:
		if err := d.scalar(node, target); err != nil {
			d.mismatch(node, field, err.Error())
		}
	}
}

func (d *decoder) section(node *yaml.Node, target reflect.Value, field string) {
	known := map[string]reflect.Value{}
	for f, value := range target.Fields() {
		if !f.IsExported() {
			continue
		}
		known[snakeCase(f.Name)] = value
	}
	d.eachKey(node, field, func(key, value *yaml.Node, field string) {
		name, typo := cutTypo(key.Value)
		if target, ok := known[key.Value]; ok && isNull(value) && target.Kind() == reflect.Slice && strings.HasPrefix(field, "callers.") {
			// Its last item has been commented out, and the default is to allow more.
			d.report(key, field, "has no items; write [] to allow none, or remove the line for the default")
		} else if ok {
			d.value(value, target, field)
		} else if _, meant := known[name]; meant || typo == spaceMissing {
			d.report(key, field, "%s", typo)
		} else {
			d.report(key, field, "unknown setting; %s", hint(name, slices.Sorted(maps.Keys(known))))
		}
	})
}

func (d *decoder) eachKey(node *yaml.Node, field string, visit func(key, value *yaml.Node, field string)) {
	if node.Kind != yaml.MappingNode {
		d.mismatch(node, field, sectionRule)
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		field := strings.TrimPrefix(field+"."+shownKey(key.Value, pair[1], field), ".")
		if line, repeated := lines[key.Value]; repeated {
			d.report(key, field, "is already set on line %d", line)
			continue
		}
		lines[key.Value] = key.Line
		visit(key, pair[1], field)
	}
}

func (d *decoder) list(node *yaml.Node, target reflect.Value, field string) {
	if node.Kind != yaml.SequenceNode {
		d.mismatch(node, field, "must be a list, such as [a, b]")
		return
	}
	items := slices.DeleteFunc(slices.Clone(node.Content), isNull)
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.value(item, target.Index(i), field)
	}
}

// scalar's error is the rule that node breaks.
func (d *decoder) scalar(node *yaml.Node, target reflect.Value) (err error) {
	if node.Kind != yaml.ScalarNode {
		return errors.New("must be a single value")
	}
	switch target := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Value))
	case *Path:
		*target, err = resolvePath(node.Value, filepath.Dir(d.file))
		return err
	case *time.Duration:
		*target, err = parseDuration(node.Value, time.Millisecond)
		return err
	case *DurationOrZero:
		*(*time.Duration)(target), err = parseDuration(node.Value, 0)
		return err
	case *bool:
		if node.Decode(target) != nil {
			return errors.New("must be true or false")
		}
	case *int:
		if *target, err = strconv.Atoi(node.Value); err != nil {
			return errors.New("must be a whole number")
		}
	default:
		if node.Decode(target) != nil { // its error quotes the value
			return errors.New(`must be a text, in quotes if it starts with "!"`)
		}
	}
	return nil
}

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

// snakeCase turns BaseURL into base_url, and APIKey into api_key.
func snakeCase(name string) string {
	return strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func hint(typed string, known []string) string {
	if nearest, ok := suggest.Nearest(typed, known, max(2, len(typed)/3)); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the settings here are " + strings.Join(known, ", ")
}
