package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/userconfig"
)

// claudeServers reads .mcp.json, and then the files and the servers that the manifest has.
func (r *reader) claudeServers(listed *jsondoc.Node, options userconfig.Options, tools []Tool) {
	var entries []serverEntry
	add := func(file string, root *jsondoc.Node) {
		from := r.partReader(file)
		if root == nil {
			root = from.readJSON(file, `an object with "mcpServers"`)
		}
		for _, node := range from.Object(cmp.Or(root.Find("mcpServers"), root), "an object with the servers by their names").Members() {
			// Of two with one name the later counts.
			entries = slices.DeleteFunc(entries, func(e serverEntry) bool { return e.Key == node.Key })
			if node.Key != "$schema" && (jsondoc.IsObject(node.Value) || !isComment(node.Key)) {
				entries = append(entries, serverEntry{node, file})
			}
			if len(entries) > maxServers {
				from.Report(node.Fault("found more than %d servers", maxServers))
				entries = slices.DeleteFunc(entries, func(e serverEntry) bool { return e.file == file })
				break
			}
		}
		if len(from.problems) > 0 {
			r.addPart(from, Part{Path: path.Base(file)})
		}
	}
	if r.has(claudecode.ServersFile) {
		add(claudecode.ServersFile, nil)
	}
	for _, node := range oneOrMany(listed) {
		switch written, isText := node.Value.(string); {
		case !isText:
			add(r.file, node)
		case strings.HasSuffix(written, ".mcpb"), strings.HasSuffix(written, ".dxt"):
			r.leaveOut(node.Fault("this bundle is not run; `plughost add` makes a plugin of it"))
		default:
			if file := r.claudePath(node); file != "" && file != claudecode.ServersFile {
				add(file, nil)
			}
		}
	}
	entries = slices.DeleteFunc(entries, r.leavesOutServer)
	r.addServers(entries, tools, func(from *reader, entry *jsondoc.Node, part *Part) {
		s := claudeServer{reader: from, fields: from.Object(entry, `an object with a "command" or a "url"`)}
		s.translator = userconfig.Translator{Options: options, Variable: claudeVariable}
		s.read(part.Server)
		if len(from.problems) == 0 {
			r.manifest.envNames = append(r.manifest.envNames, part.Server.envNames...)
		}
	})
}

// isComment is true for the keys that people use for remarks.
func isComment(key string) bool {
	return strings.IndexAny(key, "_/$") == 0 || slices.Contains([]string{"comment", "description", "note", "notes", "title"}, key)
}

// leavesOutServer names a server that is not wrong, and that this host does not run.
func (r *reader) leavesOutServer(e serverEntry) bool {
	is := func(key string, value any) bool { return e.Find(key) != nil && e.Find(key).Value == value }
	var why string
	switch {
	case is("type", "ws"):
		why = "it uses WebSocket"
	case e.Find("headersHelper") != nil:
		why = `its "headersHelper" is not run; put the header in "headers"`
	case is("url", ""):
		why = `its "url" is empty; fill that in to use it`
	case is("disabled", true), is("enabled", false):
		why = "it is disabled"
	default:
		return false
	}
	r.leaveOutOf(e.file, e.Fault("this server is left out, since %s", why))
	return true
}

// A claudeServer reads one server's entry into the templates that a manifest.json would have for it.
type claudeServer struct {
	*reader
	fields     *jsondoc.Object
	translator userconfig.Translator
}

func (s claudeServer) read(server *Manifest) {
	if s.fields.Node == nil {
		return
	}
	const want = `"stdio", "http", "sse" or "ws"`
	kind := s.OneOf(s.fields.Field("type"), want, "stdio", "http", "streamable-http", "sse")
	if kind == "stdio" || kind == "" && s.fields.Node.Find("url") == nil {
		server.templates = s.local()
	} else {
		server.templates = templates{server: s.remote(strings.TrimPrefix(kind, "streamable-"))}
	}
	for _, member := range s.fields.Members() {
		if !slices.Contains(s.fields.Known, member.Key) && !isComment(member.Key) {
			s.warn(member.Fault("has no effect here"))
		}
	}
	written := server.templates.asWritten()
	server.MCP, server.Env, server.file, server.envNames = written.Server, written.Env, s.manifest.file, s.manifest.envNames
}

func (s claudeServer) local() templates {
	server := &serverTemplate{
		command: s.translated(s.fields.Required("command", "npx"), s.translator.Text, checkProgram),
		dir:     s.translated(s.fields.Field("cwd"), s.translator.Text, checkNoNUL),
	}
	items := s.List(s.fields.Field("args"), "a list of strings")
	args := make([]string, len(items))
	for i, item := range items {
		args[i] = scalarText(item)
	}
	for i, item := range items {
		translator := s.translator
		if i > 0 && scriptFlag.MatchString(args[i-1]) && strings.HasSuffix(server.command.text, "sh") {
			translator.Variable = scriptVariable(args[i])
		}
		server.args = append(server.args, s.translated(item, func(string) (string, error) { return translator.Argument(args, i) }, checkNoNUL))
	}
	var env []template
	for _, member := range s.Object(s.fields.Field("env"), `an object such as {"REGION": "eu"}`).Members() {
		if err := checkVariable(member.Key); err != nil {
			s.Report(member.Fault("%v", err))
		}
		env = append(env, s.translated(member, s.translator.Value, checkNoNUL))
	}
	for _, name := range []string{"CLAUDE_PLUGIN_DATA", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR"} {
		if !slices.ContainsFunc(env, func(t template) bool { return t.key == name }) {
			value, _ := claudeVariable(name)
			env = append(env, s.template(&jsondoc.Node{Key: name, Value: value}, checkNoNUL))
		}
	}
	return templates{server: server, env: env}
}

func (s claudeServer) remote(transport string) *serverTemplate {
	server := &serverTemplate{
		url:   s.translated(s.fields.Required("url", "https://example.com/mcp"), s.translator.Text, checkURL),
		fixed: MCP{Transport: transport},
	}
	for _, member := range s.headers(s.fields.Field("headers")) {
		header := s.translated(member, s.translator.Header, checkHeaderValue)
		header.omitEmpty = true // "${KEY:-}" is this format's way to an optional header
		server.headers = append(server.headers, header)
	}
	oauth := s.Object(s.fields.Field("oauth"), `an object such as {"clientId": "my-client"}`)
	server.oauth.clientID = s.translated(oauth.Field("clientId"), s.translator.Text, checkNotEmpty)
	server.oauth.clientSecret = s.translated(oauth.Field("clientSecret"), s.translator.Text, checkNotEmpty)
	for _, scopes := range oneOrMany(oauth.Field("scopes")) {
		server.oauth.scopes = append(server.oauth.scopes, s.translated(scopes, s.translator.Text, checkHeaderValue))
	}
	if port := s.integer(oauth.Field("callbackPort"), 1, 65535, 0); port != 0 {
		server.oauth.redirectURL = s.template(&jsondoc.Node{Value: fmt.Sprintf("http://localhost:%d/callback", port)}, checkSafeURL)
	}
	for _, member := range oauth.Members() {
		if !slices.Contains(oauth.Known, member.Key) {
			s.warn(member.Fault("has no effect here"))
		}
	}
	return server
}

// translated reads a string, a number or a truth value as a template.
func (s claudeServer) translated(node *jsondoc.Node, translate func(string) (string, error), check func(string) error) template {
	if node == nil || node.Value == nil || jsondoc.IsContainer(node.Value) {
		return s.template(node, check)
	}
	text, err := translate(scalarText(node))
	if err != nil {
		s.Report(node.Fault("%v", err))
		return template{}
	}
	translated := *node
	translated.Value = text
	return s.template(&translated, check)
}

func scalarText(node *jsondoc.Node) string { return joined([]any{node.Value}) }

// claudeVariable returns what a manifest has for ${name}.
func claudeVariable(name string) (string, bool) {
	switch name = strings.TrimPrefix(name, reference.Env); name {
	case "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT":
		return "${" + reference.PluginDir, true
	case "CLAUDE_PLUGIN_DATA", "PLUGIN_DATA":
		return "${" + reference.DataDir, true
	case "CLAUDE_PROJECT_DIR":
		started, _ := os.Getwd()
		return userconfig.Literal(cmp.Or(os.Getenv(name), started)), true
	}
	return "${" + reference.Env + name + "}", reference.IsVariable(name)
}

// scriptVariable is claudeVariable in a shell's script, which keeps the variables that it sets itself.
func scriptVariable(script string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, known := claudeVariable(name)
		setsIt := strings.Contains(script, name+"=") && !strings.Contains(strings.ReplaceAll(script, `"`, ""), name+"=${"+name)
		return value, known && !setsIt && !strings.Contains(script, "for "+name+" ")
	}
}
