package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// The kinds of reference, as they follow "${". The last is complete, and takes no name.
const (
	envReference     = "env:"
	configReference  = "config."
	dataDirReference = "data_dir}"
)

// template is a string of the manifest that may hold references.
type template struct {
	key, text string
	kinds     []string // of the references that it may hold
	place     jsondoc.Fault
	// check judges the final text, and must not quote it.
	check func(string) error
}

// reads reports whether t takes what follows a "${" for a reference.
func (t template) reads(reference string) bool { return kindOf(reference, t.kinds) != "" }

// template reads a string that may hold references of all kinds.
func (r *reader) template(node *jsondoc.Node, check func(string) error) template {
	return r.templateOf(node, check, envReference, configReference, dataDirReference)
}

// templateOf checks all of a string that can be checked without a host.
func (r *reader) templateOf(node *jsondoc.Node, check func(string) error, kinds ...string) template {
	if node == nil {
		return template{}
	}
	text, isText := as[string](r, node, "a string")
	final := isText
	dryRun := expander{sources: sources{
		envReference: func(name string) (string, error) {
			final = false
			r.manifest.envNames = append(r.manifest.envNames, name)
			return "", checkVariable(name)
		},
		configReference: func(string) (string, error) {
			final = false
			return "", nil
		},
		dataDirReference: dataDirSource(""),
	}}
	expanded, errs := dryRun.expandKinds(text, kinds)
	if final && len(errs) == 0 {
		errs = append(errs, check(expanded))
	}
	for _, err := range errs {
		if err != nil {
			r.report(node.Fault("%v", err))
		}
	}
	return template{key: node.Key, text: text, kinds: kinds, place: node.Fault(""), check: check}
}

// dataDirSource gives dir, or any path if there is none yet.
func dataDirSource(dir string) func(string) (string, error) {
	return func(string) (string, error) { return cmp.Or(dir, "/data"), nil }
}

func checkNoNUL(text string) error {
	if !hasNoNUL(text) {
		return errors.New("the value has a NUL character, which no process can be given")
	}
	return nil
}

// filler fills the templates of one manifest, and gathers what goes wrong.
type filler struct {
	file       string
	host       hostEnvironment
	references expander
	problems   Problems
}

func (m *Manifest) newFiller(config *Config, lookup func(string) (string, bool), dataDir string) *filler {
	f := &filler{file: m.file, host: hostEnvironment{lookup: lookup}}
	f.references.sources = sources{envReference: f.host.read, configReference: config.reader(), dataDirReference: dataDirSource(dataDir)}
	return f
}

func (f *filler) fill(t template) string {
	if t.check == nil {
		return "" // the field was left out
	}
	text, errs := f.references.expandKinds(t.text, t.kinds)
	if len(errs) == 0 {
		errs = append(errs, t.check(text))
	}
	for _, err := range errs {
		if err != nil {
			t.place.Message = err.Error()
			f.problems.add(f.file, t.place)
		}
	}
	return text
}

// sources resolve references, by their kind.
type sources map[string]func(name string) (string, error)

// expander replaces the references of one file.
type expander struct {
	sources sources
	added   int // bytes that references have brought in
}

// expand replaces the references in text, in one pass, so that no value is
// expanded again. A doubled "$" keeps a reference as text.
func (e *expander) expand(text string) (string, []error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	return e.expandKinds(text, slices.Collect(maps.Keys(e.sources)))
}

// expandKinds is expand for only some of the kinds.
func (e *expander) expandKinds(text string, kinds []string) (string, []error) {
	var expanded strings.Builder
	var errs []error
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return expanded.String() + text, errs
		}
		text = after
		kind := kindOf(after, kinds)
		if kind == "" {
			expanded.WriteString(before + "${")
			continue
		}
		if strings.HasSuffix(before, "$") {
			expanded.WriteString(before + "{")
			continue
		}
		name, rest, closed := strings.Cut(after[len(strings.TrimSuffix(kind, "}")):], "}")
		if !closed {
			return "", append(errs, fmt.Errorf(`"${%s" has no closing "}"; write "$${%[1]s" for the text itself`, kind))
		}
		value, err := e.sources[kind](name)
		if err != nil {
			errs = append(errs, err)
		}
		if e.added += len(value); e.added > MaxFileSize {
			return "", append(errs, errors.New("the references in this file bring in more than the limit of 1 MiB"))
		}
		expanded.WriteString(before + value)
		text = rest
	}
}

func kindOf(reference string, kinds []string) string {
	for _, kind := range kinds {
		if strings.HasPrefix(reference, kind) {
			return kind
		}
	}
	return ""
}
