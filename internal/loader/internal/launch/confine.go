package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/internal/redact"
)

func (p Plugin) confined() bool { return p.Sandbox != nil && p.Sandbox.Access != nil }

// confine adds the plugin's code, a temp folder and the needs of its runtime to what it was granted.
func (p Plugin) confine(r *recipe) error {
	for _, dir := range r.write {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	granted, own := p.Sandbox.Access, []string{p.TempDir}
	if !p.ReadOnly {
		own = append(own, p.Dir)
	}
	r.Sandbox = &sandbox.Sandbox{System: p.Sandbox.System, Memory: p.Sandbox.Memory, Access: &sandbox.Access{
		Network: granted.Network,
		Read:    slices.Concat(granted.Read, r.read, p.lendable(r.borrow), p.certificates(), []string{p.Dir}),
		Write:   slices.Concat(granted.Write, r.write, own),
	}}
	r.Env = append(r.Env, "TMPDIR="+p.TempDir, "TMP="+p.TempDir, "TEMP="+p.TempDir)
	if !granted.Network {
		r.Env = append(r.Env, withoutProxies()...)
	}
	return nil
}

// withoutProxies empties the inherited addresses of proxies, which may hold passwords.
func withoutProxies() (env []string) {
	for _, variable := range inherited() {
		if name, _, _ := strings.Cut(variable, "="); isProxy(name) {
			env = append(env, name+"=")
		}
	}
	return env
}

func isProxy(name string) bool { return strings.HasSuffix(strings.ToUpper(name), "_PROXY") }

// InheritedSecrets returns the passwords in the variables that plugins inherit.
func InheritedSecrets() (secrets []string) {
	for _, variable := range inherited() {
		if name, value, _ := strings.Cut(variable, "="); isProxy(name) {
			secrets = append(secrets, redact.Credentials(name, value)...)
		}
	}
	return secrets
}

// lendable returns where paths lead, less what is private.
func (p Plugin) lendable(paths []string) (resolved []string) {
	for _, path := range paths {
		if real := realpath.Of(path); filepath.IsAbs(real) && !p.Private(real) {
			resolved = append(resolved, real)
		}
	}
	return resolved
}

// certificates returns the files that the inherited variables name.
func (p Plugin) certificates() []string {
	var paths []string
	for _, name := range certificateVariables() {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}
	return p.lendable(paths)
}

// holds reports whether path leads to a place in the plugin's copy.
func (p Plugin) holds(path string) bool {
	return realpath.Within(realpath.Of(path), realpath.Of(p.Dir))
}

// heapTarget is the size by which a garbage collector must get to work, or 0.
// Left alone it would run into the memory limit with a heap full of garbage.
func (p Plugin) heapTarget() int64 {
	if p.Sandbox == nil {
		return 0
	}
	return p.Sandbox.Memory / 2
}
