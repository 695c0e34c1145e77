package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/resolve"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/runner"
	"github.com/plughost/plughost/manifest"
)

// floating is a server that a runner fetches, and where it is written.
type floating struct {
	runner.Command
	file    string
	path    jsondoc.Path // of the object with its "command" and "args"
	homes   []string     // its own HOME, if it has one
	workDir string
	// hasReference says that a ${...} takes part in choosing its packages.
	hasReference bool
}

func (f floating) name() string {
	return cmp.Or(f.Registry.Name(f.Packages[0]), resolve.WithoutLogins(f.Packages[0]))
}

// floatingServers reads the files themselves, since a pin has to edit them.
func (d *draft) floatingServers() (servers []floating) {
	add := func(file string, path jsondoc.Path, server, env *jsondoc.Node) {
		if f, ok := d.readServer(server, env); ok && valueOf(server.Find("disabled")) != true && valueOf(server.Find("enabled")) != false {
			f.file, f.path = file, path
			servers = append(servers, f)
		}
	}
	files := []string{".mcp.json", manifest.Detect(d.base)}
	switch files[1] {
	case manifest.FileName:
		root := d.document(manifest.FileName)
		add(manifest.FileName, jsondoc.Path{"mcp"}, root.Find("mcp"), root.Find("env"))
		return servers
	case manifest.SkillFileName:
		return nil
	case manifest.AgentPluginFileName:
		files = []string{"mcp.json"}
	default: // Claude Code's may name further files
		jsondoc.Walk(valueOf(d.document(files[1]).Find("mcpServers")), func(at jsondoc.Path, value any) {
			if name, ok := value.(string); ok && len(at) < 2 && filepath.IsLocal(name) {
				files = append(files, filepath.Clean(name))
			}
		})
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		list, path := d.document(file), jsondoc.Path{}
		if list.Find("mcpServers") != nil {
			list, path = list.Find("mcpServers"), path.To("mcpServers")
		}
		for _, server := range childrenOf(list) {
			add(file, path.To(server.Key), server, server.Find("env"))
		}
	}
	return servers
}

func valueOf(node *jsondoc.Node) any { return cmp.Or(node, &jsondoc.Node{}).Value }

func childrenOf(node *jsondoc.Node) []*jsondoc.Node { return cmp.Or(node, &jsondoc.Node{}).Children }

func (d *draft) readServer(server, env *jsondoc.Node) (f floating, floats bool) {
	config := d.document(manifest.ConfigFileName)
	parse := func(text func(*jsondoc.Node) string) (runner.Command, bool) {
		words := []string{d.expand(server.Find("command"), config)}
		for _, arg := range childrenOf(server.Find("args")) {
			words = append(words, text(arg))
		}
		var variables []string
		for _, variable := range childrenOf(env) {
			variables = append(variables, variable.Key+"="+text(variable))
		}
		command, ok := runner.Parse(words)
		command.ReadEnv(variables)
		return command, ok
	}
	expanded, _ := parse(func(node *jsondoc.Node) string { return d.expand(node, config) })
	if f.Command, floats = parse(func(node *jsondoc.Node) string { return d.expandOnly(node, config, reference.Config) }); !floats {
		return f, false
	}
	// A variable of the host is neither sent to a registry that the plugin names, nor written to a lock.
	f.Caches, f.hasReference = expanded.Caches, strings.Contains(fmt.Sprint(f.Packages, f.Options), "${")
	f.homes = []string{d.expand(env.Find("HOME"), config)}
	if f.workDir = d.expand(server.Find("cwd"), config); strings.HasPrefix(f.workDir, "${") {
		f.workDir = d.base
	} else if !filepath.IsAbs(f.workDir) {
		f.workDir = filepath.Join(d.base, f.workDir)
	}
	return f, f.Floats() && !f.RunsOwnPackage(f.workDir)
}

// expand leaves a text as it is if one of its references has no value. That matters only among the runner's own words.
func (d *draft) expand(node, config *jsondoc.Node) string {
	return d.expandOnly(node, config, reference.Env, reference.Config, reference.DataDir)
}

func (d *draft) expandOnly(node, config *jsondoc.Node, kinds ...string) string {
	unset := reference.Unset("")
	references := reference.Expander{Fallbacks: true, Lookups: reference.Lookups{
		reference.Env: func(name string) (string, error) {
			if value, ok := os.LookupEnv(name); ok {
				return value, nil
			}
			return "", unset
		},
		reference.DataDir: func(string) (string, error) { return cmp.Or(d.dataDir, "${data_dir}"), nil },
		reference.Config: func(key string) (string, error) {
			if value := config.Find(key); value != nil {
				return d.expandOnly(value, nil, kinds...), nil
			}
			return "", unset
		},
	}}
	written := jsondoc.TextOf(valueOf(node))
	if text, errs := references.Expand(written, kinds...); len(errs) == 0 {
		return text
	}
	return written
}

// obstacle says why a server cannot be pinned, before any registry is asked.
func (d *draft) obstacle(f floating) error {
	if f.Unknown != "" {
		return fmt.Errorf("it has %s, and what that does to %s is not known", f.Unknown, f.Runner)
	}
	if f.hasReference {
		return errors.New("its package or its index is written with a ${...}, which may be a secret; write it out, and put any password in your own settings for npm, uv or git")
	}
	own := append(resolve.FileNames(f.Registry), map[runner.Registry]string{runner.NPM: "node_modules", runner.PyPI: ".venv"}[f.Registry])
	for _, name := range own {
		if disk.Exists(filepath.Join(d.base, name)) && (d.Files[name] == "" || d.base == d.dir) {
			return fmt.Errorf("the plugin has its own %s; add the package there, and make its program the command", name)
		}
	}
	settings := filepath.Join(f.workDir, ".npmrc")
	home, _ := os.UserHomeDir()
	if text, _ := readFile(settings); f.Registry == runner.NPM && f.workDir != home && strings.Contains(string(text), "registry") {
		return fmt.Errorf("%s chooses its registry; move that setting to ~/.npmrc", settings)
	}
	if slices.ContainsFunc(f.FindLinks, func(links string) bool { return !filepath.IsAbs(links) && !strings.Contains(links, "://") }) {
		return errors.New("its --find-links is a relative path; make it absolute")
	}
	return nil
}
