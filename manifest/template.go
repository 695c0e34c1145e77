package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

// template is a string of the manifest that may hold references.
type template struct {
	key, text string
	kinds     []string // of the references that it may hold
	repeats   bool     // it is an argument, of which a list makes several
	omitEmpty bool     // it is left out if it comes to ""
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
	oauth             oauthTemplate
	fixed             MCP // the fields that hold no references
}

// render asks texts what becomes of each template: one text, or none if it is left out, or several if it repeats.
func (ts templates) render(texts func(template) []string) *Expanded {
	e := &Expanded{}
	text := func(t template) string { return cmp.Or(texts(t)...) }
	for _, word := range ts.command {
		e.Command = append(e.Command, text(word))
	}
	for _, variable := range ts.env {
		for _, value := range texts(variable) {
			e.Env = append(e.Env, variable.key+"="+value)
		}
	}
	if s := ts.server; s != nil {
		e.Server = new(s.fixed)
		e.Server.Command, e.Server.Dir, e.Server.URL = text(s.command), text(s.dir), text(s.url)
		e.Server.OAuth = s.oauth.render(text)
		for _, arg := range s.args {
			arg.repeats = true
			e.Server.Args = append(e.Server.Args, texts(arg)...)
		}
		if len(s.headers) > 0 {
			e.Server.Headers = map[string]string{}
		}
		for _, header := range s.headers {
			for _, value := range texts(header) {
				e.Server.Headers[header.key] = value
			}
		}
	}
	return e
}

// asWritten renders templates with their references left in.
func (ts templates) asWritten() *Expanded {
	return ts.render(func(t template) []string { return []string{t.text} })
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
	dryRun := reference.Expander{Fallbacks: true, Lookups: reference.Lookups{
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

// EnvNames returns, sorted, the environment variables that the plugin can read
// through ${env:NAME}: in the manifest, in its presets and defaults, and in the
// text of a config.json, which may be nil.
func (m *Manifest) EnvNames(configSource []byte) []string {
	values := m.configSchema.Defaults()
	for _, preset := range m.presets {
		values = append(values, preset.then)
	}
	if config, _ := jsondoc.Parse(configSource); config != nil {
		values = append(values, config.Value)
	}
	return sortedSet(append(reference.EnvNames(values), m.envNames...))
}

func (r *reader) env(node *jsondoc.Node) (env []template) {
	for _, member := range r.Object(node, `an object such as {"REGION": "eu"}`).Members() {
		if err := checkVariable(member.Key); err != nil {
			r.Report(member.Fault("%v", err))
		}
		env = append(env, r.template(member, checkNoNUL))
	}
	slices.SortFunc(env, func(a, b template) int { return cmp.Compare(a.key, b.key) })
	return env
}

func checkVariable(name string) error {
	switch {
	case !reference.IsVariable(name):
		// Not quoted: ${env:NAME:-fallback} may well hold a secret.
		return errors.New(`want a variable name of letters, digits and "_" that does not start with a digit`)
	case name == "PLUGHOST_TOKEN", name == "PLUGHOST_CALL_TOKEN", name == "PLUGHOST_DATABASE":
		return fmt.Errorf("%s belongs to the host, and no plugin may have it", name)
	case reference.HoldsCollectorKey(name):
		return fmt.Errorf("%s has the host's key for its collector; give the plugin a variable of its own", name)
	}
	return nil
}

// hostEnvironment reads variables for a plugin, and remembers what it gave out.
type hostEnvironment struct {
	lookup func(string) (string, bool) // nil if no variable is set
	values []string
}

func (h *hostEnvironment) read(name string) (string, error) {
	if err := checkVariable(name); err != nil {
		return "", err
	}
	if h.lookup != nil {
		if value, ok := h.lookup(name); ok {
			h.values = append(h.values, value)
			return value, nil
		}
	}
	if name == "PGPASSWORD" {
		return "", reference.Unset("the environment variable PGPASSWORD is not set, or a host with a database keeps it to itself; give the plugin a variable of its own")
	}
	return "", reference.Unset("the environment variable " + jsondoc.Shorten(name) + " is not set; set it where plughost starts")
}

// longestFirst orders secrets for redaction, where one may contain another.
func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
