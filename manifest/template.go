package manifest

import (
	"cmp"
	"errors"
	"strings"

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

// templates are the strings of a manifest that say what to run or to reach.
type templates struct {
	command []template
	env     []template      // sorted by name
	server  *serverTemplate // nil without "mcp"
}

type serverTemplate struct {
	command, dir, url template
	args, headers     []template
}

// render puts together what text makes of each template.
func (ts templates) render(text func(template) string) *Expanded {
	e := &Expanded{}
	for _, word := range ts.command {
		e.Command = append(e.Command, text(word))
	}
	for _, variable := range ts.env {
		e.Env = append(e.Env, variable.key+"="+text(variable))
	}
	if s := ts.server; s != nil {
		e.Server = &MCP{Command: text(s.command), Dir: text(s.dir), URL: text(s.url)}
		for _, arg := range s.args {
			e.Server.Args = append(e.Server.Args, text(arg))
		}
		if len(s.headers) > 0 {
			e.Server.Headers = map[string]string{}
		}
		for _, header := range s.headers {
			e.Server.Headers[header.key] = text(header)
		}
	}
	return e
}

// reads reports whether t takes what follows a "${" for a reference.
func (t template) reads(text string) bool { return reference.KindOf(text, t.kinds) != "" }

// template reads a string that may hold references of all kinds.
func (r *reader) template(node *jsondoc.Node, check func(string) error) template {
	return r.templateOf(node, check, reference.Env, reference.Config, reference.DataDir)
}

// templateOf checks all of a string that can be checked without a host.
func (r *reader) templateOf(node *jsondoc.Node, check func(string) error, kinds ...string) template {
	text, isText := jsondoc.As[string](r.Reader, node, "a string")
	if !isText {
		return template{}
	}
	t, final := template{key: node.Key, text: text, kinds: kinds, at: node.Fault(""), check: check}, true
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
	r.problems.add(r.manifest.file, t.faults(errs)...)
	return t
}

// faults returns a fault at t for each error that is not nil.
func (t template) faults(errs []error) (faults []jsondoc.Fault) {
	for _, err := range errs {
		if err != nil {
			faults = append(faults, t.at.Saying("%v", err))
		}
	}
	return faults
}

// dataDirLookup gives dir, or any path if there is none yet.
func dataDirLookup(dir string) func(string) (string, error) {
	return func(string) (string, error) { return cmp.Or(dir, "/data"), nil }
}

func checkNoNUL(text string) error {
	if strings.ContainsRune(text, 0) {
		return errors.New("the value has a NUL character, which no process can be given")
	}
	return nil
}
