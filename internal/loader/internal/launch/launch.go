// Package launch works out the command that runs a plugin. Each runtime is one
// method of Launcher, in a file of its own.
package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/loader/internal/process"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
)

// Plugin is a version of a plugin, ready to be run.
type Plugin struct {
	Entry     string   // a slash path below Dir, or
	Command   []string // a program and its arguments
	Env       []string // from the manifest
	Dir       string   // the private copy
	ReadOnly  bool     // Dir has links into the store, so a confined plugin must not write there
	TempDir   string   // for a confined process; it goes when that ends
	WorkDir   string   // where it runs; a relative path starts at Dir
	SourceDir string   // the author's folder
	CacheDir  string   // kept as long as this version is
	SDKDir    string   // shared by all plugins
	Progress  func(text string)
	// Relocate turns the paths in a text that lead into SourceDir into paths into Dir.
	Relocate func(text string) string

	// Sandbox, if not nil, holds what the plugin was granted. What its runtime needs is added.
	Sandbox *sandbox.Sandbox
	// Private reports whether a path, free of links, must stay closed even to the runtime.
	Private func(path string) bool
}

// Launcher remembers what plugins share. Its zero value is ready to use.
type Launcher struct {
	interpreters finder
	extracting   sync.Mutex
	goSDK        struct {
		once        sync.Once
		fingerprint string
	}
}

// recipe is a runtime's command, and what that needs if it is confined.
type recipe struct {
	process.Command
	read, write []string // the host's own files
	borrow      []string // files of the system, to be read
}

// Prepare returns a plugin's command. One that is Compiled must be Built.
func (l *Launcher) Prepare(ctx context.Context, p Plugin) (_ process.Command, err error) {
	p.Command, p.Env, p.WorkDir = p.relocated(p.Command), p.relocated(p.Env), p.Relocate(p.WorkDir)
	var r recipe
	switch extension := filepath.Ext(p.Entry); {
	case len(p.Command) > 0:
		r, err = l.anyCommand(ctx, p)
	case extension == ".py":
		r, err = l.python(ctx, p)
	case Compiled(p.Entry):
		r = l.golang(p)
	default:
		r, err = l.node(ctx, p)
	}
	if r.Dir, r.Sandbox = p.WorkDir, p.Sandbox; !filepath.IsAbs(r.Dir) {
		r.Dir = filepath.Join(p.Dir, r.Dir)
	}
	if err == nil && !exists(r.Dir+"/.") {
		err = fmt.Errorf(`there is no folder %s to run in: create it, or change "cwd"`, r.Dir)
	}
	if err == nil && p.confined() {
		err = p.confine(&r)
	}
	r.Env = slices.Concat(inherited(), r.Env, p.Env) // the last of a name counts
	// The host's own PATH leads into the author's folder if a virtual environment there is activated.
	r.Path = p.Relocate(r.Path)
	for i, variable := range r.Env {
		if strings.HasPrefix(variable, "PATH=") {
			r.Env[i] = p.Relocate(variable)
		}
	}
	return r.Command, err
}

func (p Plugin) relocated(texts []string) (relocated []string) {
	for _, text := range texts {
		relocated = append(relocated, p.Relocate(text))
	}
	return relocated
}

// inherited returns the few variables that a plugin gets from the host.
func inherited() []string {
	env := []string{}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); isInherited(name) {
			env = append(env, variable)
		}
	}
	return env
}

func isInherited(name string) bool {
	switch name {
	case "PATH", "HOME", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TMP", "TEMP",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"http_proxy", "https_proxy", "all_proxy", "no_proxy":
		return true
	}
	return strings.HasPrefix(name, "LC_") || slices.Contains(certificateVariables(), name)
}

func certificateVariables() []string {
	return []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
}

// toolEnv is the environment of the host's own tools, such as a compiler: all but its tokens.
func toolEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PLUGHOST_") })
}

// extract writes an SDK into dir, unless that was done before.
func (l *Launcher) extract(dir string, files func() map[string][]byte) error {
	l.extracting.Lock()
	defer l.extracting.Unlock()
	if exists(dir) {
		return nil
	}
	partial := dir + ".partial"
	for name, content := range files() {
		path := filepath.Join(partial, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil {
			err = os.WriteFile(path, content, 0o600)
		}
		if err != nil {
			return fmt.Errorf("unpack the SDK: %w", err)
		}
	}
	return os.Rename(partial, dir)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
