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

	"github.com/plughost/plughost/loader/internal/process"
)

// Plugin is a version of a plugin, ready to be run.
type Plugin struct {
	Entry     string   // a slash path below Dir, or
	Command   []string // a program and its arguments
	Env       []string // from the manifest
	Dir       string   // the private copy
	SourceDir string   // the author's folder
	CacheDir  string   // kept as long as this version is
	SDKDir    string   // shared by all plugins
	Progress  func(text string)
}

// Launcher remembers what plugins share. Its zero value is ready to use.
type Launcher struct {
	python     pythonFinder
	extracting sync.Mutex
}

// Prepare builds the plugin if need be, and returns its command.
func (l *Launcher) Prepare(ctx context.Context, p Plugin) (command process.Command, err error) {
	switch extension := filepath.Ext(p.Entry); {
	case len(p.Command) > 0:
		command, err = anyCommand(p)
	case extension == ".py":
		command, err = l.pythonCommand(ctx, p)
	case extension == ".go":
		command, err = l.goCommand(ctx, p)
	default:
		err = fmt.Errorf("entry %q is neither a .py nor a .go file: use \"command\" for other programs", p.Entry)
	}
	command.Dir = p.Dir
	command.Env = slices.Concat(inherited(), command.Env, p.Env) // the last of a name counts
	return command, err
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
		"http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS":
		return true
	}
	return strings.HasPrefix(name, "LC_")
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
