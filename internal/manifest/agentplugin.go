package manifest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
)

const (
	agentPluginSchemas = "https://agent-plugins.org/schemas/1.0.0/"
	// extensionName is this host's namespace in the "extensions" of plugin.json.
	extensionName = "io.github.plughost.plughost"
)

var agentPluginName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?$`)

// agentPlugin reads plugin.json, and then the parts beside it.
func (r *reader) agentPlugin(root *jsondoc.Node) {
	m, top := r.manifest, r.object(root, `an object with at least "$schema" and "name"`)
	r.schemaName(top, "plugin.schema.json")
	m.Name = r.textThat(top.required("name", "weather"),
		`a name of 1 to 64 of a-z, 0-9, "-" and ".", with a letter or digit at each end, and no "--" or ".."`,
		func(name string) bool {
			return agentPluginName.MatchString(name) && !strings.Contains(name, "--") && !strings.Contains(name, "..")
		})
	if version := top.field("version"); version != nil {
		r.looseVersion(r.text(version), version.Fault(""))
	}
	m.Description = r.text(top.field("description"))
	r.credits(top)
	tools := r.extension(top.field("extensions"))
	for _, member := range top.members() {
		if !slices.Contains(top.known, member.Key) {
			r.warn(member.Fault("ignored: %s", suggest.UnknownField(member.Key, top.known)))
		}
	}
	if len(r.problems) == 0 {
		r.skillFolders()
		r.servers(tools)
	}
}

func (r *reader) schemaName(top *object, file string) {
	want := agentPluginSchemas + file
	r.textThat(top.required("$schema", want), `"`+want+`" (Agent Plugins 1.0.0)`, func(name string) bool { return name == want })
}

// looseVersion reads a version that need not be semantic.
func (r *reader) looseVersion(text string, place jsondoc.Fault) {
	var err error
	if r.manifest.Version, err = depgraph.ParseVersion(text); err != nil {
		place.Message = "counts as 0.0.0: " + err.Error()
		r.warn(place)
	}
}

// credits checks the fields that are for people.
func (r *reader) credits(top *object) {
	for _, name := range []string{"homepage", "repository", "license"} {
		r.text(top.field(name))
	}
	for _, keyword := range r.list(top.field("keywords"), "a list of strings") {
		r.text(keyword)
	}
	author := r.object(top.field("author"), `an object with "name", "email" and "url"`)
	defer author.close()
	for _, name := range []string{"name", "email", "url"} {
		r.text(author.field(name))
	}
}

// extension reads those fields of a manifest that plugin.json may have in this
// host's namespace. It returns the "tools", which amend what the servers list.
func (r *reader) extension(extensions *jsondoc.Node) []Tool {
	if extensions != nil {
		if _, ok := extensions.Value.(map[string]any); !ok {
			r.warn(extensions.Fault("ignored: want an object"))
		}
	}
	fields := r.object(extensions.Find(extensionName), `an object such as {"timeout": "1m"}`)
	defer fields.close()
	r.hosting(fields)
	r.manifest.Reads, r.manifest.Writes = r.context(nil)
	return r.tools(fields.field("tools"))
}
