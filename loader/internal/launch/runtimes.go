package launch

import (
	"context"
	"path"

	"github.com/plughost/plughost/loader/internal/realpath"
)

// A runtime runs the plugins of one language. To add a language, give it a file
// like python.go and a case in runtimeOf, and let package manifest and its JSON
// Schema accept its extension in "entry".
type runtime struct {
	command func(*Launcher, context.Context, Plugin) (command, error)
	// checkSyntax is optional. See [Launcher.CheckSyntax].
	checkSyntax func(l *Launcher, ctx context.Context, dir, entry string, trusted bool) error
	// build is set for a compiled language, and binary says where it puts the program.
	build  func(*Launcher, context.Context, Plugin) error
	binary func(Plugin) string
}

// runtimeOf returns the runtime of a manifest's entry. A plugin without an entry names its own command.
func runtimeOf(entry string) runtime {
	switch path.Ext(entry) {
	case ".py":
		return runtime{command: (*Launcher).pythonCommand, checkSyntax: (*Launcher).checkPython}
	case ".js", ".mjs", ".cjs":
		return runtime{command: (*Launcher).nodeCommand, checkSyntax: (*Launcher).checkNode}
	case ".ts", ".mts", ".cts":
		return runtime{command: (*Launcher).typeScriptCommand, checkSyntax: (*Launcher).checkNode}
	case ".go":
		return runtime{command: (*Launcher).goCommand, checkSyntax: (*Launcher).checkGo, build: (*Launcher).buildGo, binary: goBinary}
	}
	return runtime{command: (*Launcher).ownCommand}
}

// Compiled reports whether a plugin with that entry must be built before it runs.
func Compiled(entry string) bool { return runtimeOf(entry).build != nil }

// Build compiles a [Compiled] plugin into its CacheDir. It may change the files in Dir.
func (l *Launcher) Build(ctx context.Context, p Plugin) error {
	return runtimeOf(p.Entry).build(l, ctx, p)
}

// Built reports whether Build has been done for a [Compiled] plugin. It needs no Dir.
func Built(p Plugin) bool { return realpath.Exists(runtimeOf(p.Entry).binary(p)) }

// CheckSyntax returns the first syntax error in the entry of the plugin in dir,
// or in a file of dir that it imports. It runs none of the plugin's code, and an
// interpreter from dir only if the plugin is trusted. What cannot be checked passes.
func (l *Launcher) CheckSyntax(ctx context.Context, dir, entry string, trusted bool) error {
	check := runtimeOf(entry).checkSyntax
	if check == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	return check(l, ctx, dir, entry, trusted)
}
