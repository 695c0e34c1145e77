package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/reference"
)

// manifestFile is a manifest.json, with its fields in the order in which they are written.
type manifestFile struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description,omitempty"`
	Enabled     *bool  `json:"enabled,omitempty"`
	Timeout     string `json:"timeout,omitempty"`
	Reload      string `json:"reload,omitempty"`
	MCP         struct {
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty"`
		Dir     string            `json:"cwd,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
	} `json:"mcp"`
	Env          map[string]string `json:"env,omitempty"`
	Tools        []object          `json:"tools,omitempty"`
	ConfigSchema object            `json:"config_schema,omitempty"`
}

// draft is the plugin that is being made from one server.
type draft struct {
	entry
	fields
	manifest   manifestFile
	settings   map[string]setting
	ownEnv     map[string]string // the server's "env", as the client has it
	notes      []string
	incomplete bool // a value has yet to be set, so not all can be checked
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// convert translates a server from any of the dialects. They do not contradict
// each other, so there is no need to tell which one it is.
func convert(e entry) (*draft, error) {
	d := &draft{entry: e, settings: map[string]setting{}}
	d.values, _ = e.value.(object)
	m := &d.manifest
	m.Name, m.Version = strings.Trim(notInNames.ReplaceAllString(e.name, "-"), "-._"), "1.0.0"
	if m.Name == "" {
		d.fail("a plugin's name needs ASCII letters or digits; rename the server")
	}
	m.Description = d.text("description")
	kind := strings.ToLower(strings.TrimSpace(d.text("type", "transport", "transportType")))
	command, address := strings.TrimSpace(d.text("command")), strings.TrimSpace(d.text("httpUrl", "serverUrl", "url"))
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "http", "streamable-http", "streamable_http", "streamablehttp"}, kind):
		d.fail("its transport, %.20q, is not supported; use the server's stdio command or its streamable HTTP address", kind)
	case command != "" && address != "":
		d.fail(`it has both a "command" and a URL; keep one of the two`)
	case command != "":
		d.convertLocal(command)
	case address != "":
		d.convertRemote(address, kind != "" || d.values["httpUrl"] != nil)
	default:
		d.fail(`it has neither a "command" nor a "url"`)
	}
	d.convertTimeout()
	d.convertRestrictions()
	if unused := d.unused(); len(unused) > 0 {
		d.note("not carried over: %s", strings.Join(unused, ", "))
	}
	m.ConfigSchema = d.configSchema()
	return d, d.err
}

func (d *draft) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

// disable keeps the plugin from running until its owner has done something.
func (d *draft) disable(format string, args ...any) {
	d.manifest.Enabled = new(false)
	d.note("disabled: "+format, args...)
}

func (d *draft) convertLocal(command string) {
	server, args := &d.manifest.MCP, d.list("args")
	d.convertEnv()
	dir := d.resolvePath(d.workspace, d.text("cwd"))
	if strings.Contains(command, " ") && !disk.Exists(d.resolvePath(d.workspace, command)) && args == nil { // a whole command line
		if strings.ContainsAny(command, `"'\|&;<>`) || strings.Contains(strings.Fields(command)[0], "=") {
			d.fail(`its "command" is a line for a shell; name only the program there, and the rest in "args" and "env"`)
		}
		words := strings.Fields(command)
		command, args = words[0], words[1:]
	}
	if filepath.Base(command) == "plughost" {
		d.fail("it is plughost itself")
	}
	// A server that was written for one client may not expect a second process on its files or ports.
	d.manifest.Reload = "restart"
	if dir == "" {
		dir = d.workDir(args)
	}
	if strings.Contains(command, "/") {
		command = d.resolvePath(cmp.Or(dir, d.workspace), command)
	}
	server.Command, server.Dir = d.inlineValue("command", command), d.inlineValue("cwd", dir)
	for i, arg := range args {
		server.Args = append(server.Args, d.argument(args[:i], arg))
	}
}

func (d *draft) convertEnv() {
	d.ownEnv = d.table("env")
	env := map[string]string{}
	for _, name := range d.list("env_vars") {
		env[name] = d.hostVariable(name)
	}
	fromFile := d.envFile()
	for _, name := range keys(fromFile) {
		if _, ok := d.ownEnv[name]; !ok {
			env[name] = d.addSetting(name, reference.Escape(fromFile[name]), !isHarmless(name, fromFile[name]))
		}
	}
	for _, name := range keys(d.ownEnv) {
		env[name] = d.envOrHeader(name, d.ownEnv[name])
	}
	d.manifest.Env = env
}

func (d *draft) convertRemote(address string, saysStreamable bool) {
	if parsed, err := url.Parse(address); err == nil {
		if !saysStreamable && filepath.Base(parsed.Path) == "sse" {
			d.fail(`its address is that of the old HTTP+SSE transport, which is not supported; use the server's streamable HTTP address, which often ends in "/mcp"`)
		}
		if parsed.Host == "127.0.0.1:7420" || parsed.Host == "localhost:7420" {
			d.fail("it is plughost itself")
		}
	}
	server := &d.manifest.MCP
	server.URL, server.Headers = d.inlineValue("url", address), map[string]string{}
	written := d.table("headers", "http_headers")
	for _, name := range keys(written) {
		server.Headers[name] = d.envOrHeader(name, written[name])
	}
	variables := d.table("env_http_headers")
	for _, name := range keys(variables) {
		server.Headers[name] = d.hostVariable(variables[name])
	}
	if variable := d.text("bearer_token_env_var"); variable != "" {
		server.Headers["Authorization"] = "Bearer " + d.hostVariable(variable)
	}
}

// convertTimeout takes the longest of the client's, as a plugin has one for its start and its calls.
func (d *draft) convertTimeout() {
	const ownDefault, longestInSeconds, longest = 30, 3600, 24 * 3600
	seconds := d.number("timeout")
	if seconds > longestInSeconds {
		seconds /= 1000
	} else if seconds >= 1000 {
		d.note(`its "timeout" was read as seconds, as Cline has it; change it in the manifest if it meant milliseconds`)
	}
	seconds = max(seconds, d.number("tool_timeout_sec"), d.number("startup_timeout_sec"), d.number("startup_timeout_ms")/1000)
	if seconds > ownDefault {
		d.manifest.Timeout = (time.Duration(min(seconds, longest)) * time.Second).String()
	}
}

// convertRestrictions never lets a server do more than it could in the client.
func (d *draft) convertRestrictions() {
	if disabled, enabled := d.flag("disabled", false), d.flag("enabled", true); disabled || !enabled || d.off {
		d.disable("as in the client")
	}
	hidden := d.list("excludeTools", "disabledTools", "disabled_tools")
	slices.Sort(hidden)
	for _, tool := range slices.Compact(hidden) {
		d.manifest.Tools = append(d.manifest.Tools, object{"name": tool, "internal": true})
	}
	if name, _ := d.take("includeTools", "enabled_tools"); name != "" {
		d.disable(`%q allows only some tools; mark the others "internal" under "tools"`, name)
	}
	if d.flag("sandboxEnabled", false) {
		d.disable(`the client runs it in a sandbox; give it "permissions"`)
	}
}
