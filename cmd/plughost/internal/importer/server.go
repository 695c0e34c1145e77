package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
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
		Command   string            `json:"command,omitempty"`
		Args      []string          `json:"args,omitempty"`
		Dir       string            `json:"cwd,omitempty"`
		URL       string            `json:"url,omitempty"`
		Headers   map[string]string `json:"headers,omitempty"`
		Transport string            `json:"transport,omitempty"`
		OAuth     oauthFields       `json:"oauth,omitzero"`
		OnlyTools []string          `json:"only_tools,omitzero"`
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

func pluginName(server string) string {
	return strings.Trim(notInNames.ReplaceAllString(server, "-"), "-._")
}

// convert translates a server from any of the dialects. They do not contradict
// each other, so there is no need to tell which one it is.
func convert(e entry) (*draft, error) {
	d := &draft{entry: e, settings: map[string]setting{}}
	members, _ := e.value.(object)
	d.values = maps.Clone(members)
	d.spread("transport", "")
	if d.spread("command", "") { // as Zed had it at first
		d.values["command"] = d.text("path")
	}
	d.take("source") // Zed's word for whether there is a command
	m := &d.manifest
	m.Name, m.Version = pluginName(e.name), "1.0.0"
	if m.Name == "" {
		d.fail("a plugin's name needs ASCII letters or digits; rename the server")
	}
	m.Description = d.text("description")
	kind := strings.ToLower(strings.TrimSpace(d.text("type", "transport", "transportType")))
	command, address := strings.TrimSpace(d.text("command")), strings.TrimSpace(d.text("httpUrl", "serverUrl", "url"))
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "sse", "http", "streamable", "streamable-http", "streamable_http", "streamablehttp"}, kind):
		d.fail("its transport, %.20q, is not supported; use the server's stdio command or its HTTP address", kind)
	case command != "" && address != "":
		d.fail(`it has both a "command" and a URL; keep one of the two`)
	case command != "":
		d.convertLocal(command)
	case address != "":
		d.convertRemote(address, kind)
	case d.values["settings"] != nil, d.values["source"] == "extension":
		d.fail(`an extension of Zed starts it; give it the server's own "command" or "url"`)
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

// convertTimeout takes the longest of the client's, as a plugin has one for its start and its calls.
func (d *draft) convertTimeout() {
	const shortest, usual, longestInSeconds, longest = 30, 600, 3600, 24 * 3600
	seconds := d.number("timeout")
	if seconds > longestInSeconds {
		seconds /= 1000
	} else if seconds >= 1000 {
		d.note(`its "timeout" was read as seconds, as Cline has it; change it in the manifest if it meant milliseconds`)
	}
	file := fields{values: d.root}
	seconds = cmp.Or(max(seconds, d.number("tool_timeout_sec"), 0), file.number("context_server_timeout"), usual)
	seconds = max(seconds, shortest, d.number("startup_timeout_sec"), d.number("startup_timeout_ms")/1000)
	timeout := time.Duration(min(seconds, longest)) * time.Second
	d.manifest.Timeout = strings.Replace(timeout.String(), "m0s", "m", 1)
}
