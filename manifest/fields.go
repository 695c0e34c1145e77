package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	defaultTimeout = 30 * time.Second
	// namePunctuation may be part of the name of a plugin or a tool.
	namePunctuation = "-."
)

// plugin reads the top-level fields. A new field needs a line here, one in
// Manifest and one in manifest.schema.json.
func (r *reader) plugin(root *jsondoc.Node) {
	m, top := r.manifest, r.Object(root, `an object with at least "name" and "version"`)
	m.Name = r.name(top.Required("name", "weather"), namePunctuation)
	m.Version = parsed(r, top.Required("version", "1.0.0"), `a version in quotes, such as "1.2.0"`, depgraph.ParseVersion)
	m.Description = r.Text(top.Field("description"))
	r.commonFields(top) // "ignore" comes before the fields that name files
	r.program(top)
	m.Events = r.events(top.Field("events"), Event{
		Priority:      r.priority(top.Field("priority"), 0),
		Timeout:       m.Timeout,
		SkipOnFailure: r.skipOnFailure(top.Field("on_failure"), false),
	})
	m.Tools = r.tools(top.Field("tools"))
	m.Offers = slices.Concat(r.models(top.Field("models")), r.skills(top.Field("skills")), r.slots(top.Field("slots")))
	m.Reads, m.Writes = r.context(top.Field("context"))
	m.ConfigSchema, m.configSchema = r.schema(top.Field("config_schema"))
	m.presets = r.presets(top.Field("presets"))
	m.SharedConfig = r.sharedConfig(top.Field("shared_config"))

	// These are for people and other programs.
	top.Known = append(top.Known, "$schema", "author", "license", "homepage", "repository", "keywords")
	top.Close()
}

// commonFields reads the fields that apply to a plugin of any format.
func (r *reader) commonFields(top *jsondoc.Object) {
	m := r.manifest
	m.Category = r.Text(top.Field("category"))
	m.Enabled = r.flag(top.Field("enabled"), true)
	m.Lazy = r.flag(top.Field("lazy"), false)
	m.Reload = r.OneOf(top.Field("reload"), `"handover", "overlap" or "restart"`, "handover", "overlap", "restart")
	m.Timeout = r.timeout(top.Field("timeout"), defaultTimeout)
	m.ignore = r.ignore(top.Field("ignore"))
	m.TestOnReload = r.flag(r.folderField(top, "test_on_reload"), false)
	m.InstallScripts = r.flag(r.folderField(top, "install_scripts"), false)
	m.Permissions = r.permissions(r.folderField(top, "permissions"))
	m.MemoryLimit = r.memoryLimit(r.folderField(top, "limits"))
	m.Needs = r.needs(top.Field("dependencies"), top.Field("optional_dependencies"))
}

func (r *reader) needs(required, optional *jsondoc.Node) []depgraph.Need {
	items := func(field *jsondoc.Node) []*jsondoc.Node {
		if field != nil && jsondoc.IsList(field.Value) {
			return field.Children
		}
		return r.Object(field, `names with ranges, such as {"storage": "^1.0"}, or a list of names`).Members()
	}
	needs := distinct(r, slices.Concat(items(required), items(optional)), func(node *jsondoc.Node) (depgraph.Need, string) {
		need := depgraph.Need{Name: node.Key, Optional: optional.Find(node.Key) == node}
		if node.InList() {
			need.Name = r.name(node, namePunctuation)
			return need, need.Name
		}
		need.Range = parsed(r, node, `a version range in quotes, such as "^1.0"`, depgraph.ParseRange)
		if !isName(need.Name, namePunctuation) {
			r.Report(node.Fault("no plugin has this name, want %s", nameRule(namePunctuation)))
		}
		return need, need.Name
	})
	slices.SortFunc(needs, func(a, b depgraph.Need) int { return cmp.Compare(a.Name, b.Name) })
	return needs
}

func (r *reader) context(node *jsondoc.Node) (reads, writes []string) {
	const want = "a list of namespaces"
	context := r.Object(node, `an object with "reads" and "writes"`)
	defer context.Close()
	declared := context.Field("writes")
	if declared == nil {
		writes = []string{strings.ReplaceAll(r.manifest.Name, ".", "_")}
	}
	for _, item := range r.List(declared, want) {
		writes = append(writes, r.name(item, "-"))
	}
	reads = r.texts(r.List(context.Field("reads"), want), `"*" or `+nameRule("-"), func(name string) bool {
		return name == "*" || isName(name, "-")
	})
	return sortedSet(append(reads, writes...)), sortedSet(writes)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// ignore reads globs as .gitignore has them, and roots them at the folder.
func (r *reader) ignore(node *jsondoc.Node) (globs []string) {
	for _, item := range r.List(node, `a list of globs, such as ["*.log", "cache/"]`) {
		glob := r.TextThat(item, `a glob such as "*.log" or "build/**", with no "!" in front and at most 4 "{"`, isIgnoreGlob)
		if glob = strings.TrimRight(glob, "/"); glob == "" {
			continue
		}
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		globs = append(globs, strings.TrimPrefix(path.Clean(glob), "/"))
	}
	return globs
}

func isIgnoreGlob(glob string) bool {
	// Each pair of braces multiplies the time to match.
	return glob != "" && glob[0] != '!' && strings.Count(glob, "{") <= 4 && doublestar.ValidatePattern(glob)
}
