package manifest

import (
	"cmp"
	"errors"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

// template is a string of the manifest that may hold references.
type template struct {
	key, text string
	kinds     []string // of the references that it may hold
	at        jsondoc.Fault
	// check validates the final text, and must not quote it.
	check func(string) error
}

// reads reports whether t takes what follows a "${" for a reference.
func (t template) reads(text string) bool { return reference.KindOf(text, t.kinds) != "" }

// template reads a string that may hold references of all kinds.
func (r *reader) template(node *jsondoc.Node, check func(string) error) template {
	return r.templateOf(node, check, reference.Env, reference.Config, reference.DataDir)
}

// templateOf checks all of a string that can be checked without a host.
func (r *reader) templateOf(node *jsondoc.Node, check func(string) error, kinds ...string) template {
	if node == nil {
		return template{}
	}
	text, isText := jsondoc.As[string](r.Reader, node, "a string")
	final := isText
	dryRun := reference.Expander{Lookups: reference.Lookups{
		reference.Env: func(name string) (string, error) {
			final = false
			r.manifest.envNames = append(r.manifest.envNames, name)
			return "", checkVariable(name)
		},
		reference.Config: func(string) (string, error) {
			final = false
			return "", nil
		},
		reference.DataDir: dataDirLookup(""),
	}}
	expanded, errs := dryRun.Expand(text, kinds...)
	if final && len(errs) == 0 {
		errs = append(errs, check(expanded))
	}
	for _, err := range errs {
		if err != nil {
			r.Report(node.Fault("%v", err))
		}
	}
	return template{key: node.Key, text: text, kinds: kinds, at: node.Fault(""), check: check}
}

// dataDirLookup gives dir, or any path if there is none yet.
func dataDirLookup(dir string) func(string) (string, error) {
	return func(string) (string, error) { return cmp.Or(dir, "/data"), nil }
}

func checkNoNUL(text string) error {
	if !hasNoNUL(text) {
		return errors.New("the value has a NUL character, which no process can be given")
	}
	return nil
}

// expansion replaces the references in the templates of one manifest, and gathers what goes wrong.
type expansion struct {
	file       string
	host       hostEnvironment
	references reference.Expander
	problems   Problems
}

func (m *Manifest) newExpansion(config *Config, lookup func(string) (string, bool), dataDir string) *expansion {
	f := &expansion{file: m.file, host: hostEnvironment{lookup: lookup}}
	f.references.Lookups = reference.Lookups{reference.Env: f.host.read, reference.Config: config.lookup(), reference.DataDir: dataDirLookup(dataDir)}
	return f
}

func (f *expansion) fill(t template) string {
	if t.check == nil {
		return "" // the field was left out
	}
	text, errs := f.references.Expand(t.text, t.kinds...)
	if len(errs) == 0 {
		errs = append(errs, t.check(text))
	}
	for _, err := range errs {
		if err != nil {
			t.at.Message = err.Error()
			f.problems.add(f.file, t.at)
		}
	}
	return text
}
