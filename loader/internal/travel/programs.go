package travel

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/packages"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/relocate"
	"github.com/plughost/plughost/manifest"
)

// programs looks at what the manifest says to run.
func (c *checker) programs() {
	file := manifest.Detect(c.dir)
	c.program(file, c.Manifest, nil)
	for _, part := range c.Manifest.Parts {
		if part.Server != nil {
			c.program(".", part.Server, part.Env)
		}
	}
}

// program quotes no argument or variable, since those may hold secrets.
func (c *checker) program(file string, m *manifest.Manifest, env []string) {
	command, dir := m.Command, ""
	if m.MCP != nil && m.MCP.URL == "" {
		command, dir = append([]string{m.MCP.Command}, m.MCP.Args...), m.MCP.Dir
	}
	own := relocate.New("\x00", func(string) bool { return false }, c.dir, realpath.Of(c.dir))
	for _, text := range slices.Concat(command, []string{dir}, m.Env, env) {
		if own.Text(text) != text {
			c.report(file, 0, "names the folder by its path on this machine: write %s in place of %q", c.folderVariable(), c.dir)
		}
		for _, environment := range c.Snapshot.Environments {
			if mentions(text, environment) && !slices.ContainsFunc(c.Recipes, func(r *packages.Recipe) bool { return r.Name == environment }) {
				c.report(file, 0, "names %q, which is not uploaded: give the program's bare name, such as python3. The hosts put the packages that the folder lists first on its PATH", environment)
			}
		}
	}
	if strings.HasPrefix(dir, "../") || dir == ".." {
		c.checkPath(file, ".", dir)
	}
	for i, word := range command {
		if strings.HasPrefix(word, "../") && (i == 0 || workcopy.IsScript(word)) && (dir == "" || filepath.IsLocal(dir) && dir[0] != '$') {
			c.checkPath(file, path.Clean(dir), word)
		}
	}
}

func (c *checker) folderVariable() string {
	switch manifest.Detect(c.dir) {
	case manifest.ClaudePluginFileName:
		return "${CLAUDE_PLUGIN_ROOT}"
	case manifest.AgentPluginFileName:
		return "${PLUGIN_ROOT}"
	}
	return "${plugin_dir}"
}

// mentions reports whether a text has a path into a folder of the plugin.
func mentions(text, dir string) bool {
	return regexp.MustCompile(`(?:^|[\s=:"']|\}/)(?:\./)?` + regexp.QuoteMeta(strings.ToValidUTF8(dir, "?")) + `/`).MatchString(text)
}
