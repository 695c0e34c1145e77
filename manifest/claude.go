package manifest

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/userconfig"
)

// claudePlugin reads a Claude Code plugin. It is as lenient as that program,
// and passes over the fields that are only for people.
func (r *reader) claudePlugin() {
	const want = `an object such as {"name": "weather"}`
	m, top := r.manifest, r.Object(r.claudeManifest(want), want)
	r.claudeName(top.Field("name"))
	if version := top.Field("version"); version != nil {
		r.looseVersion(jsondoc.TextOf(version.Value), version.Fault(""))
	}
	m.Description = r.Text(top.Field("description"))
	tools := r.extension(top.Field("extensions"))
	if enabled := top.Field("defaultEnabled"); !r.flag(enabled, true) {
		m.Enabled = false
		r.leaveOut(enabled.Fault("keeps the plugin disabled; set it to true to use the plugin"))
	}
	options := r.userConfig(top)
	r.ignoreListedConfigs()
	if len(r.problems) > 0 {
		return
	}
	r.claudeSkills(top.Field("skills"))
	r.commands(top.Field("commands"))
	r.claudeServers(top.Field("mcpServers"), options, tools)
	r.nameWhatIsLeftOut(top)
	for _, member := range top.Members() {
		if near, ok := suggest.Nearest(member.Key, top.Known, 2); ok && !slices.Contains(top.Known, member.Key) {
			r.warn(member.Fault("ignored: did you mean %q?", near))
		}
	}
	if len(m.Parts) == 0 {
		m.Warnings.add("", jsondoc.Fault{Message: "it has no skill, command or server, so it does nothing here"})
	}
}

// claudeManifest returns what describes the plugin: its plugin.json, or else its entry
// in the marketplace.json beside that, or else nil.
func (r *reader) claudeManifest(want string) *jsondoc.Node {
	if r.has(ClaudePluginFileName) {
		return r.readJSON(ClaudePluginFileName, want)
	}
	if entry, home := claudecode.EntryFor(r.dir); entry != nil && sameFolder(home, r.dir) {
		r.file, r.manifest.file = claudecode.MarketplaceFile, filepath.Join(r.shownDir, claudecode.MarketplaceFile)
		return entry
	}
	return nil
}

func sameFolder(absolute, dir string) bool {
	dir, _ = filepath.Abs(dir)
	return absolute == dir
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func (r *reader) claudeName(node *jsondoc.Node) {
	written, at := cmp.Or(r.storedName, r.Text(node), r.folderName()), jsondoc.Fault{Field: "name"}
	if node != nil {
		at = node.Fault("")
	}
	asName := func(text string) string { return strings.Trim(notInNames.ReplaceAllString(text, "-"), "-.") }
	switch r.manifest.Name = cmp.Or(asName(written), asName(r.folderName())); {
	case !isName(r.manifest.Name, namePunctuation):
		r.Report(at.Saying("found %s, want %s", jsondoc.Describe(written), nameRule(namePunctuation)))
	case r.manifest.Name != written:
		r.warn(at.Saying("%s is no name for a plugin, so it is called %q", jsondoc.Describe(written), r.manifest.Name))
	}
}

func (r *reader) folderName() string {
	dir, _ := filepath.Abs(r.shownDir)
	return filepath.Base(dir)
}

// userConfig sets the config's schema. That requires no key, so a missing one stops only the servers that use it.
func (r *reader) userConfig(top *jsondoc.Object) (options userconfig.Options) {
	nodes := []*jsondoc.Node{top.Field("userConfig")}
	for _, channel := range oneOrMany(top.Node.Find("channels")) {
		nodes = append(nodes, channel.Find("userConfig"))
	}
	for _, node := range nodes {
		options = options.With(userconfig.Read(r.Reader, node, withHome))
	}
	if options == nil || len(r.problems) > 0 {
		return nil
	}
	known := len(r.problems)
	r.manifest.ConfigSchema, r.manifest.configSchema = r.schema(r.accept(jsondoc.Parse(options.Schema(nil))))
	for i, problem := range r.problems[known:] { // its author never sees that schema
		r.problems[known+i].Line, r.problems[known+i].Field = 0, strings.Replace(problem.Field, "properties", "userConfig", 1)
	}
	return options
}

// withHome reads a text in an option's default. The folder is written in, since what comes from ${env:} is secret.
func withHome(text string) string {
	if home, err := os.UserHomeDir(); err == nil {
		text = strings.ReplaceAll(text, "${HOME}", home)
	}
	return reference.Escape(text)
}

// ignoreListedConfigs keeps the secrets of the plugins that a marketplace lists out of the plugin at its top.
func (r *reader) ignoreListedConfigs() {
	entries, _ := claudecode.ReadMarketplace(r.dir) // a scan reports the error
	for _, entry := range entries {
		if entry.Path != "" && entry.Path != "." {
			r.manifest.ignore = append(r.manifest.ignore, inGlobs.ReplaceAllString(entry.Path, `\$0`)+"/"+ConfigFileName)
		}
	}
}

var inGlobs = regexp.MustCompile(`[*?\[\]{}\\]`)

// oneOrMany returns the items of a list, or any other value alone.
func oneOrMany(node *jsondoc.Node) []*jsondoc.Node {
	switch {
	case node == nil || node.Value == nil:
		return nil
	case jsondoc.IsList(node.Value):
		return node.Children
	}
	return []*jsondoc.Node{node}
}

// claudePath reads the path of something in the folder. If that fails it adds a part that says why, and returns "".
func (r *reader) claudePath(node *jsondoc.Node) string {
	from := r.partReader(r.file)
	written, isText := jsondoc.As[string](from.Reader, node, `a path such as "./extra"`)
	name := path.Clean(strings.TrimPrefix(written, "${CLAUDE_PLUGIN_ROOT}/"))
	if path.IsAbs(name) {
		from.Report(node.Fault(`want a path that starts with "./"`))
	} else if err := r.checkInside(name); isText && err != nil {
		from.Report(node.Fault("%v", err))
	}
	if len(from.problems) == 0 {
		return name
	}
	r.addPart(from, Part{Path: name})
	return ""
}
