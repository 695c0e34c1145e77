package manifest

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
)

const (
	agentPluginSchemas = "https://agent-plugins.org/schemas/1.0.0/"
	// ExtensionName is this host's namespace in the "extensions" of plugin.json.
	ExtensionName = "io.github.plughost.plughost"
	// clientTimeout is what the clients for which such a plugin was written give a call.
	clientTimeout = 10 * time.Minute
)

var agentPluginName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?$`)

// agentPlugin reads plugin.json, and then the parts beside it.
func (r *reader) agentPlugin(root *jsondoc.Node) {
	m, top := r.manifest, r.Object(root, `an object with at least "$schema" and "name"`)
	r.schemaName(top, "plugin.schema.json")
	m.Name = r.TextThat(top.Required("name", "weather"),
		`a name of 1 to 64 of a-z, 0-9, "-" and ".", with a letter or digit at each end, and no "--" or ".."`,
		func(name string) bool {
			return agentPluginName.MatchString(name) && !strings.Contains(name, "--") && !strings.Contains(name, "..")
		})
	if version := top.Field("version"); version != nil {
		r.looseVersion(r.Text(version), version.Fault(""))
	}
	m.Description = r.Text(top.Field("description"))
	r.metadata(top)
	tools := r.extension(top.Field("extensions"))
	for _, member := range top.Members() {
		if !slices.Contains(top.Known, member.Key) {
			r.warn(member.Fault("ignored: %s", suggest.UnknownField(member.Key, top.Known)))
		}
	}
	if len(r.problems) == 0 {
		r.skillFolders()
		r.servers(tools)
		r.warnOfMissingParts()
	}
}

// warnOfMissingParts finds a plugin that does nothing, and the files that its author may take for parts.
func (r *reader) warnOfMissingParts() {
	if len(r.manifest.Parts) == 0 {
		r.warn(jsondoc.Fault{Message: "the plugin has no skill and no server; want skills/NAME/" + SkillFileName + " or servers in " + serversFileName})
	}
	if r.has(".mcp.json") && !r.has(serversFileName) {
		r.warn(jsondoc.Fault{Message: "the .mcp.json beside it is not read, since this format has " + serversFileName + "; `plughost import` takes that file"})
	}
}

func (r *reader) schemaName(top *jsondoc.Object, file string) {
	want := agentPluginSchemas + file
	r.OneOf(top.Required("$schema", want), `"`+want+`" (Agent Plugins 1.0.0)`, want)
}

// looseVersion reads a version that need not be semantic.
func (r *reader) looseVersion(text string, at jsondoc.Fault) {
	var err error
	if r.manifest.Version, err = depgraph.ParseVersion(text); err != nil {
		r.warn(at.Saying("counts as 0.0.0: %v", err))
	}
}

// metadata checks the fields that are for people.
func (r *reader) metadata(top *jsondoc.Object) {
	for _, name := range []string{"homepage", "repository", "license"} {
		r.Text(top.Field(name))
	}
	for _, keyword := range r.List(top.Field("keywords"), "a list of strings") {
		r.Text(keyword)
	}
	author := r.Object(top.Field("author"), `an object with "name", "email" and "url"`)
	defer author.Close()
	for _, name := range []string{"name", "email", "url"} {
		r.Text(author.Field(name))
	}
}

// extension reads those fields of a manifest that plugin.json may have in this
// host's namespace. It returns the "tools", which amend what the servers list.
func (r *reader) extension(extensions *jsondoc.Node) []Tool {
	if extensions != nil && !jsondoc.IsObject(extensions.Value) {
		r.warn(extensions.Fault("ignored: want an object"))
	}
	fields := r.Object(extensions.Find(ExtensionName), `an object such as {"timeout": "1m"}`)
	defer fields.Close()
	r.commonFields(fields)
	if fields.Node.Find("timeout") == nil {
		r.manifest.Timeout = clientTimeout
	}
	r.manifest.Reads, r.manifest.Writes = r.context(nil)
	return r.tools(fields.Field("tools"))
}
