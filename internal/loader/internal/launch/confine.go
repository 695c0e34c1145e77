package launch

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
)

func (p Plugin) confined() bool { return p.Sandbox != nil && p.Sandbox.Access != nil }

// confine adds the plugin's code, a temp folder and the needs of its runtime to what it was granted.
func (p Plugin) confine(r *recipe) error {
	temp, err := os.MkdirTemp(p.Dir, ".tmp-") // in the copy, so that it goes with it
	if err != nil {
		return err
	}
	for _, dir := range r.write {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	granted := p.Sandbox.Access
	r.Sandbox = &sandbox.Sandbox{System: p.Sandbox.System, Memory: p.Sandbox.Memory, Access: &sandbox.Access{
		Network: granted.Network,
		Read:    slices.Concat(granted.Read, r.read, p.lendable(r.borrow), p.certificates(), []string{p.Dir}),
		Write:   slices.Concat(granted.Write, r.write, []string{temp}),
	}}
	r.Env = append(r.Env, "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp)
	return nil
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
