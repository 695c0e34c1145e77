package bundle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/userconfig"
	"github.com/plughost/plughost/manifest"
)

// filesDir is what a manifest has for a bundle's ${__dirname}.
const filesDir = "${" + reference.PluginDir + "/" + filesFolder

// plugin is the manifest that a bundle gets.
type plugin struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description,omitempty"`
	MCP         struct {
		Command string   `json:"command"`
		Args    []string `json:"args,omitempty"`
		Dir     string   `json:"cwd"`
	} `json:"mcp"`
	Env          map[string]string `json:"env,omitempty"`
	Reload       string            `json:"reload"`
	Timeout      string            `json:"timeout"`
	ConfigSchema json.RawMessage   `json:"config_schema,omitempty"`
}

// A conversion makes a plugin's manifest from a bundle's.
type conversion struct {
	jsondoc.Reader
	entries []entry

	plugin      plugin
	lifted      []string // the bundle's files of requirements, which the plugin gets a copy of
	linked      []string // those that it gets a link to
	needsPython bool
	program     string // the bundle's file that is the command, or ""
	notes       []string
}

var notInNames = regexp.MustCompile(`[^\w.-]+`)

func convert(entries []entry, name string) (*conversion, error) {
	source, err := manifestOf(entries)
	if err != nil {
		return nil, err
	}
	var problems manifest.Problems
	c := &conversion{entries: entries}
	c.Report = func(f jsondoc.Fault) {
		problems = append(problems, manifest.Problem{File: manifest.FileName, Line: f.Line, Field: f.Field, Message: f.Message})
	}
	const want = `an object with "name", "version" and "server"`
	root, faults := jsondoc.ParseRequired(source, want)
	for _, fault := range faults {
		c.Report(fault)
	}
	top := c.Object(root, want)
	// A client runs one process of a server, and waits long for its answers.
	c.plugin = plugin{Description: c.Text(top.Field("description")), Reload: "restart", Timeout: "10m"}
	own := notInNames.ReplaceAllString(c.Text(top.Required("name", "weather")), "-")
	c.plugin.Name = cmp.Or(name, strings.Trim(own, "-."))
	c.version(c.Text(top.Required("version", "1.0.0")))
	c.platforms(root.Find("compatibility", "platforms"))
	c.server(top.RequiredWith("server", "and says what to run"), c.options(top.Field("user_config")))
	if prompts := root.Find("prompts"); prompts != nil && len(prompts.Children) > 0 {
		c.note("the prompts in its manifest are offered only if its server lists them")
	}
	return c, problems.Err()
}

func (c *conversion) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

func (c *conversion) version(text string) {
	version, err := depgraph.ParseVersion(text)
	if c.plugin.Version = version.String(); err != nil {
		c.note("its version, %s, counts as 0.0.0", jsondoc.Describe(text))
	}
}

func (c *conversion) platforms(node *jsondoc.Node) {
	var names []string
	for _, item := range c.List(node, `a list such as ["darwin", "linux"]`) {
		names = append(names, c.Text(item))
	}
	if names != nil && !slices.Contains(names, runtime.GOOS) {
		c.note("its author made it for %s, so it may not work on %s", jsondoc.Shorten(strings.Join(names, " and ")), runtime.GOOS)
	}
}

// options sets the plugin's schema.
func (c *conversion) options(node *jsondoc.Node) userconfig.Options {
	options := userconfig.Read(c.Reader, node, func(text string) string {
		return reference.Escape(anyVariable.ReplaceAllStringFunc(text, func(written string) string {
			value, _ := variable(written[2 : len(written)-1])
			return cmp.Or(value, written)
		}))
	})
	var required []string
	for i, o := range options {
		if !o.Required {
			continue
		}
		// The format has the user confirm such a default, which is often a folder to give away.
		required, options[i].Default, options[i].Example = append(required, o.Key), nil, o.Default
		if o.Default != nil && !o.Sensitive {
			c.note("%q must be set; its author suggests %s", o.Key, jsondoc.Encode(o.Default))
		}
	}
	if options != nil {
		c.plugin.ConfigSchema = options.Schema(required)
	}
	return options
}

var anyVariable = regexp.MustCompile(`\$\{[^{}]+\}`)

// variable gives the value of one of the format's variables. Those of the user are written in,
// since what a plugin reads from the host's environment counts as a secret.
func variable(name string) (value string, known bool) {
	home, err := os.UserHomeDir()
	switch name {
	case "__dirname":
		return filesDir, true
	case "/", "pathSeparator":
		return "/", true
	case "HOME":
		return home, err == nil
	case "DESKTOP", "DOCUMENTS", "DOWNLOADS":
		return filepath.Join(home, name[:1]+strings.ToLower(name[1:])), err == nil
	}
	return "", false
}
