package manifest

import (
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	serversFileName = "mcp.json"
	// maxServers bounds the processes that one folder starts.
	maxServers = 32
)

var notInToolNames = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// servers reads the mcp.json of an Agent Plugins folder.
func (r *reader) servers(tools []Tool) {
	if !r.has(serversFileName) {
		return
	}
	file := r.partReader(serversFileName)
	entries := file.serverEntries()
	if len(file.problems) > 0 {
		r.addPart(file, Part{Path: serversFileName})
		return
	}
	r.addServers(entries, tools, func(from *reader, entry *jsondoc.Node, part *Part) {
		part.Server.MCP, part.Env = from.server(entry)
	})
}

// A serverEntry is a server as it stands in a file of the folder.
type serverEntry struct {
	*jsondoc.Node
	file string
}

// addServers adds a part for each entry, which read completes.
func (r *reader) addServers(entries []serverEntry, tools []Tool, read func(from *reader, entry *jsondoc.Node, part *Part)) {
	var prefixes []string
	for _, entry := range entries {
		prefixes = append(prefixes, r.toolPrefix(entry.Key))
	}
	for i, entry := range entries {
		part, from := Part{Path: path.Base(entry.file) + "/" + entry.Key, Prefix: prefixes[i]}, r.partReader(entry.file)
		if first := slices.Index(prefixes, part.Prefix); first < i {
			from.Report(entry.Fault("its tools would be named like those of %q; rename one of the two", entries[first].Key))
		}
		part.Server = new(*r.manifest)
		part.Server.Parts, part.Server.Offers, part.Server.Tools = nil, nil, toolsUnder(part.Prefix, prefixes, tools)
		read(from, entry.Node, &part)
		r.addPart(from, part)
	}
}

func (r *reader) serverEntries() (entries []serverEntry) {
	const want = `an object with "$schema" and "mcpServers"`
	top := r.Object(r.readJSON(serversFileName, want), want)
	defer top.Close()
	r.schemaName(top, "mcp.schema.json")
	servers := top.RequiredWith("mcpServers", "and holds the servers by their names")
	for _, node := range r.Object(servers, "an object with the servers by their names").Members() {
		entries = append(entries, serverEntry{node, serversFileName})
	}
	if len(entries) > maxServers {
		r.Report(servers.Fault("found %d servers, want at most %d", len(entries), maxServers))
	}
	return entries
}

// toolPrefix does not depend on the other servers, so that adding one renames
// no tool, which could then escape a guard's glob.
func (r *reader) toolPrefix(server string) string {
	if server == r.manifest.Name {
		return ""
	}
	return notInToolNames.ReplaceAllString(server, "-") + "_"
}

// toolsUnder returns the tools whose longest matching prefix is this one, named as their server knows them.
func toolsUnder(prefix string, prefixes []string, tools []Tool) (own []Tool) {
	for _, tool := range tools {
		claimed := slices.ContainsFunc(prefixes, func(other string) bool {
			return len(other) > len(prefix) && strings.HasPrefix(tool.Name, other)
		})
		if name, ok := strings.CutPrefix(tool.Name, prefix); ok && !claimed {
			tool.Name = name
			own = append(own, tool)
		}
	}
	return own
}

func (r *reader) server(entry *jsondoc.Node) (server *MCP, env []string) {
	fields := r.Object(entry, `an object with a "type", and a "command" or a "url"`)
	switch kind := r.OneOf(fields.Required("type", "stdio"), `"stdio", "streamable-http" or "sse"`, "stdio", "streamable-http", "sse"); kind {
	case "stdio":
		defer fields.Close()
		server = &MCP{
			Command: r.literal(fields.Required("command", "npx"), r.checkCommand),
			Dir:     r.literal(fields.Field("cwd"), r.checkWorkDir),
		}
		for _, arg := range r.List(fields.Field("args"), "a list of strings") {
			server.Args = append(server.Args, r.literal(arg, checkNoNUL))
		}
		env = r.literalEnv(fields.Field("env"))
	case "streamable-http", "sse":
		defer fields.Close()
		server = &MCP{URL: r.literal(fields.Required("url", "https://example.com/mcp"), checkSafeURL), Headers: map[string]string{}}
		server.Transport = strings.TrimPrefix(kind, "streamable-") // the format forbids trying another first
		for _, header := range r.headers(fields.Field("headers")) {
			server.Headers[header.Key] = r.literal(header, checkHeaderValue)
		}
	}
	return server, env
}

func (r *reader) literalEnv(node *jsondoc.Node) (env []string) {
	for _, member := range r.Object(node, `an object such as {"REGION": "eu"}`).Members() {
		if member.Key == "PLUGIN_ROOT" || member.Key == "PLUGIN_DATA" {
			r.Report(member.Fault("the host sets this variable; remove it"))
		} else if member.Key == "" || strings.ContainsAny(member.Key, "=\x00") {
			r.Report(member.Fault(`want the name of a variable, with no "="`))
		}
		env = append(env, member.Key+"="+r.literal(member, checkNoNUL))
	}
	return env
}

// literal reads a string in which ${env:NAME} and ${config.KEY} are mere text.
func (r *reader) literal(node *jsondoc.Node, check func(string) error) string {
	return parsed(r, node, "a string", func(text string) (string, error) { return text, check(text) })
}

func (r *reader) checkCommand(command string) error {
	switch {
	case strings.HasPrefix(command, "./"):
		return r.checkInside(command)
	case strings.ContainsAny(command, "/ "):
		return errors.New(`want the bare name of a program, or a path that starts with "./"; its arguments go in "args"`)
	}
	return checkProgram(command)
}

func (r *reader) checkWorkDir(dir string) error {
	base, rest, _ := strings.Cut(dir, "/")
	switch {
	case base == "${PLUGIN_ROOT}", strings.HasPrefix(dir, "./"):
		return r.checkInside(rest)
	case base == "${PLUGIN_DATA}" && filepath.IsLocal(path.Join(".", rest)):
		return nil
	}
	return errors.New(`want a path that starts with "./", "${PLUGIN_ROOT}" or "${PLUGIN_DATA}", and stays in there`)
}

func (r *reader) checkInside(name string) error {
	if name = path.Join(".", name); !filepath.IsLocal(name) {
		return errors.New("the path leads out of the plugin's folder")
	}
	_, err := r.inside(name)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the plugin's folder has no " + jsondoc.Describe(name))
	}
	return err
}

func checkSafeURL(text string) error {
	if err := checkURL(text); err != nil {
		return err
	}
	address, _ := url.Parse(text) // checkURL has passed it
	ip, _ := netip.ParseAddr(address.Hostname())
	switch {
	case address.User != nil || strings.Contains(text, "#"):
		return errors.New(`want a URL with no user, no password and no "#"`)
	case address.Scheme == "http" && address.Hostname() != "localhost" && !ip.IsLoopback():
		return errors.New("want https, unless the server is on localhost")
	}
	return nil
}
