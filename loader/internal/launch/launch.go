// Package launch works out the command that runs a plugin. The languages are
// listed in runtimes.go, and each has a file of its own.
package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
)

// Plugin is a version of a plugin, ready to be run.
type Plugin struct {
	Entry        string   // a slash path below Dir, or
	Command      []string // a program and its arguments
	Env          []string // from the manifest
	Dir          string   // the working copy
	ReadOnly     bool     // Dir has links into the store, so a confined plugin must not write there
	BuiltVenv    bool     // the host has built the .venv in Dir
	TempDir      string   // for a confined process; deleted when that ends
	WorkDir      string   // where it runs; a relative path starts at Dir
	SourceDir    string   // the author's folder
	CacheDir     string   // kept as long as this version is
	VenvCacheDir string   // kept as long as its .venv is; "" without one
	SDKDir       string   // shared by all plugins
	// Modules has the versions that a Go program's modules must have, by path.
	Modules  map[string]string
	Progress func(text string)
	Debugger *Debugger // nil unless it is being debugged
	// Relocate turns the paths in a text that lead into SourceDir into paths into Dir.
	Relocate func(text string) string

	// Sandbox, if not nil, holds what the plugin was granted. What its runtime needs is added.
	Sandbox *sandbox.Sandbox
	// Private reports whether a path, free of links, must stay closed even to the runtime.
	Private func(path string) bool
}

// Launcher caches what plugins share: interpreters and unpacked SDKs.
type Launcher struct {
	extracting sync.Mutex

	finding      sync.Mutex
	interpreters map[string]string // their paths by name
}

func New() *Launcher { return &Launcher{interpreters: map[string]string{}} }

// command is a runtime's command, with the paths that it needs if it is confined.
type command struct {
	process.Command
	read, write []string // the host's own files
	readSystem  []string // files of the system, granted unless they are Private
	overrides   []string // variables that win over the manifest's
}

// Prepare returns a plugin's command. A [Compiled] plugin must have been built.
func (l *Launcher) Prepare(ctx context.Context, p Plugin) (process.Command, error) {
	p.Command, p.Env, p.WorkDir = p.relocated(p.Command), p.relocated(p.Env), p.Relocate(p.WorkDir)
	p.Env = append(p.Env, p.packageVariables()...)
	c, err := runtimeOf(p.Entry).command(l, ctx, p)
	if debug := runtimeOf(p.Entry).debug; err == nil && p.Debugger != nil && debug != nil {
		err = debug(p, &c)
	}
	c.Dir, c.Sandbox = p.workDir(), p.Sandbox
	if err == nil && !realpath.Exists(c.Dir+"/.") {
		err = fmt.Errorf(`there is no folder %s to run in: create it, or change "cwd"`, c.Dir)
	}
	if err == nil && p.confined() {
		err = p.confine(&c)
	}
	c.Env = slices.Concat(Inherited(), c.Env, p.Env, c.overrides) // the last value of a name wins
	// The host's own PATH leads into the author's folder if a virtual environment there is activated.
	c.Path = p.Relocate(c.Path)
	if err == nil && c.Sandbox != nil && c.Sandbox.Memory > 0 && runsOnNode(c.Path) {
		c.Sandbox = new(*c.Sandbox)
		c.Sandbox.Unused = l.codeRange(ctx)
	}
	for i, variable := range c.Env {
		if strings.HasPrefix(variable, "PATH=") {
			c.Env[i] = p.Relocate(variable)
		}
	}
	return c.Command, err
}

func (p Plugin) workDir() string {
	if filepath.IsAbs(p.WorkDir) {
		return p.WorkDir
	}
	return filepath.Join(p.Dir, p.WorkDir)
}

func (p Plugin) relocated(texts []string) (relocated []string) {
	for _, text := range texts {
		relocated = append(relocated, p.Relocate(text))
	}
	return relocated
}

// extract writes an SDK into dir, unless that was done before.
func (l *Launcher) extract(dir string, files func() map[string][]byte) error {
	l.extracting.Lock()
	defer l.extracting.Unlock()
	if realpath.Exists(dir) {
		return nil
	}
	partial := dir + ".partial"
	for name, content := range files() {
		path := filepath.Join(partial, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return fmt.Errorf("unpack the SDK: %w", err)
		}
	}
	return os.Rename(partial, dir)
}

// The host's variables that a plugin inherits, besides LC_*.
var (
	basicVariables       = []string{"PATH", "HOME", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TMP", "TEMP"}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
	proxyVariables       = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}
)

func Inherited() (env []string) {
	names := slices.Concat(basicVariables, certificateVariables, proxyVariables)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains(names, name) || strings.HasPrefix(name, "LC_") {
			env = append(env, variable)
		}
	}
	return env
}

// InheritedSecrets returns the passwords in the variables that plugins inherit.
func InheritedSecrets() (secrets []string) {
	for _, name := range proxyVariables {
		secrets = append(secrets, redact.Credentials(name, os.Getenv(name))...)
	}
	return secrets
}

// toolEnv is the environment of the host's own tools, such as a compiler: all but its tokens.
func toolEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "PLUGHOST_") || reference.HoldsCollectorKey(name)
	})
}
