// Package reference finds and replaces ${env:NAME}, ${config.KEY}, ${data_dir}
// and ${plugin_dir} in the strings of a manifest or a config.
package reference

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// The kinds of reference, as they follow "${". One that takes no name ends in its brace.
const (
	Env       = "env:"
	Config    = "config."
	DataDir   = "data_dir}"
	PluginDir = "plugin_dir}"
)

// These may follow the name in a manifest's reference.
const (
	// Each stands for each of a key's values: none if it is not set, and many if it is a list.
	Each = "*"
	// Fallback goes before the text that stands in for a value which is unset or empty.
	Fallback = ":-"
)

// Unset is the error of a lookup whose name has no value.
type Unset string

func (u Unset) Error() string { return string(u) }

// KindOf returns the one of kinds that the text after a "${" begins with, or "".
func KindOf(text string, kinds []string) string {
	for _, kind := range kinds {
		if strings.HasPrefix(text, kind) {
			return kind
		}
	}
	return ""
}

// Lookups holds, for each kind, the function that gives the value of a name.
type Lookups map[string]func(name string) (string, error)

// Expander replaces the references of one file, and bounds how much they add.
type Expander struct {
	Lookups Lookups
	// Fallbacks lets a reference have a [Fallback], which may hold references itself.
	Fallbacks bool
	added     int // bytes
}

// Expand replaces the references of the given kinds in text. It makes one pass,
// so that no value is expanded again. A doubled "$" keeps a reference as text.
func (e *Expander) Expand(text string, kinds ...string) (string, []error) {
	var expanded strings.Builder
	var errs []error
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return expanded.String() + text, errs
		}
		text = after
		kind := KindOf(after, kinds)
		if kind == "" {
			expanded.WriteString(before + "${")
			continue
		}
		if strings.HasSuffix(before, "$") {
			expanded.WriteString(before + "{")
			continue
		}
		name, rest, closed := CutClosed(after[len(strings.TrimSuffix(kind, "}")):])
		if !closed {
			return "", append(errs, fmt.Errorf(`"${%s" has no closing "}"; write "$${%[1]s" for the text itself`, kind))
		}
		value, failures := e.value(kind, name, kinds)
		errs = append(errs, failures...)
		if e.added += len(value); e.added > jsondoc.MaxSize {
			return "", append(errs, errors.New("the references in this file bring in more than the limit of 1 MiB"))
		}
		expanded.WriteString(before + value)
		text = rest
	}
}

func (e *Expander) value(kind, name string, kinds []string) (string, []error) {
	fallback, hasFallback := "", false
	if e.Fallbacks {
		name, fallback, hasFallback = strings.Cut(name, Fallback)
	}
	value, err := e.Lookups[kind](name)
	if _, unset := errors.AsType[Unset](err); hasFallback && (unset || err == nil && value == "") {
		return e.Expand(fallback, kinds...)
	} else if err != nil {
		return value, []error{err}
	}
	return value, nil
}

// maxNesting bounds the work on fallbacks inside fallbacks.
const maxNesting = 10

// CutClosed cuts the text after a "${" at the brace that closes it.
func CutClosed(text string) (inside, rest string, closed bool) {
	for i, depth := 0, 0; i < len(text) && depth < maxNesting; i++ {
		switch {
		case strings.HasPrefix(text[i:], "${"):
			depth++
		case text[i] == '}' && depth == 0:
			return text[:i], text[i+1:], true
		case text[i] == '}':
			depth--
		}
	}
	return text, "", false
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func IsVariable(name string) bool { return variableName.MatchString(name) }

// HoldsCollectorKey reports whether a variable has the headers that the host sends with its traces.
func HoldsCollectorKey(name string) bool {
	return name == "OTEL_EXPORTER_OTLP_HEADERS" || name == "OTEL_EXPORTER_OTLP_TRACES_HEADERS"
}

// EnvNames returns the variables that the strings in a decoded value refer to.
func EnvNames(value any) (names []string) {
	finder := Expander{Lookups: Lookups{Env: func(name string) (string, error) {
		if IsVariable(name) {
			names = append(names, name)
		}
		return "", nil
	}}}
	jsondoc.Walk(value, func(_ jsondoc.Path, value any) {
		if text, ok := value.(string); ok {
			finder.Expand(text, Env)
		}
	})
	return names
}

// Escape keeps each ${env:NAME} in text from being expanded.
func Escape(text string) string { return strings.ReplaceAll(text, "${"+Env, "$${"+Env) }

var envReference = regexp.MustCompile(`\$?\$\{env:[^}]*\}?`)

// KeepEscapes escapes in text each ${env:NAME} that old has only in its escaped
// form. An editor is shown that as plain text, which it is to remain after an
// edit of the string around it.
func KeepEscapes(text, old string) string {
	written := map[string]bool{}
	for _, found := range envReference.FindAllString(old, -1) {
		written[found] = true
	}
	return envReference.ReplaceAllStringFunc(text, func(found string) string {
		if written["$"+found] && !written[found] {
			return "$" + found
		}
		return found
	})
}
