package manifest

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

func (r *reader) program(top *jsondoc.Object) {
	m := r.manifest
	entry, command, server := r.folderField(top, "entry"), r.folderField(top, "command"), r.folderField(top, "mcp")
	if r.dir != "" && top.Node != nil && r.onlyOne(entry, command, server) == nil {
		r.Report(top.Node.FaultAt(jsondoc.Path{"entry"}, `is required, as in "entry": "plugin.py", unless there is a "command" or an "mcp"`))
	}
	m.Entry = r.entry(entry)
	m.templates = templates{command: r.command(command), server: r.mcp(server), env: r.env(top.Field("env"))}
	written := m.templates.asWritten()
	m.Command, m.Env, m.MCP = written.Command, written.Env, written.Server
	r.warnOfMistakenReferences()
}

// folderField returns a field that only a plugin in a folder can have.
func (r *reader) folderField(top *jsondoc.Object, name string) *jsondoc.Node {
	node := top.Field(name)
	if node != nil && r.dir == "" {
		r.Report(node.Fault("a plugin registered in code has no %q; remove it", name))
		return nil
	}
	return node
}

// onlyOne returns the first of the fields that is set, and reports the others.
func (r *reader) onlyOne(fields ...*jsondoc.Node) (first *jsondoc.Node) {
	for _, field := range fields {
		if first == nil {
			first = field
		} else if field != nil {
			r.Report(field.Fault("%q is set too; keep one of the two", first.Key))
		}
	}
	return first
}

func (r *reader) entry(node *jsondoc.Node) string {
	entry := r.TextThat(node, `a path inside the plugin's folder, such as "plugin.py"`, filepath.IsLocal)
	if entry == "" {
		return ""
	}
	entry = path.Clean(entry)
	switch path.Ext(entry) {
	case ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".go":
		if err := jsondoc.CheckRegular(os.Stat(filepath.Join(r.dir, entry))); err != nil {
			r.Report(node.Fault("cannot use %s: %v", jsondoc.Describe(entry), err))
		} else if r.manifest.Ignores(entry) {
			r.Report(node.Fault(`%s is covered by "ignore"; narrow the globs there`, jsondoc.Describe(entry)))
		}
	default:
		r.Mismatch(node, `a .py, .js, .mjs, .cjs, .ts, .mts, .cts or .go file; use "command" for any other program`)
	}
	return entry
}

// command takes no reference to a config or a variable: its words are often a
// shell's script, in which such a value would be run as code.
func (r *reader) command(node *jsondoc.Node) (command []template) {
	const want = `a list of a program and its arguments, such as ["sh", "plugin.sh"]`
	for _, item := range r.NonEmptyList(node, want) {
		if item.Key == "0" && item.Value == "" {
			r.Mismatch(item, "the name or path of a program")
		}
		command = append(command, r.templateOf(item, checkNoNUL, reference.DataDir))
	}
	return command
}

// Permissions is what a confined plugin may reach.
type Permissions struct {
	// Network allows it to use the network.
	Network bool
	// Read and Write hold the paths of files and folders, as they are written.
	Read, Write []string
}

func (r *reader) permissions(node *jsondoc.Node) *Permissions {
	if node == nil {
		return nil
	}
	fields := r.Object(node, `an object such as {"network": false, "read": ["/srv/notes"]}`)
	defer fields.Close()
	return &Permissions{
		Network: r.flag(fields.Field("network"), false),
		Read:    r.paths(fields.Field("read")),
		Write:   r.paths(fields.Field("write")),
	}
}

func (r *reader) paths(node *jsondoc.Node) []string {
	items := r.List(node, `a list of paths, such as ["/srv/notes"]`)
	return r.texts(items, "the path of a file or folder", func(path string) bool { return path != "" && checkNoNUL(path) == nil })
}

var memorySize = regexp.MustCompile(`^([1-9][0-9]{0,5}) ?([MG])i?B$`)

func (r *reader) memoryLimit(limits *jsondoc.Node) int64 {
	fields := r.Object(limits, `an object such as {"memory": "256MB"}`)
	defer fields.Close()
	size := r.TextThat(fields.Field("memory"), `a whole number of MB or GB in quotes, such as "256MB"`, memorySize.MatchString)
	if size == "" {
		return 0
	}
	parts := memorySize.FindStringSubmatch(size)
	count, _ := strconv.ParseInt(parts[1], 10, 64) // at most six digits
	if parts[2] == "G" {
		return count << 30
	}
	return count << 20
}
