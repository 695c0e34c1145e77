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
	checkSyntax syntaxCheck
	// debug changes the command for a [Debugger]. Without it, the user attaches to the process.
	debug func(Plugin, *command) error
	// build is set for a compiled language, and binary says where it puts the program.
	build  func(*Launcher, context.Context, Plugin) error
	binary func(Plugin) string
}

// runtimeOf returns the runtime of a manifest's entry. A plugin without an entry names its own command.
func runtimeOf(entry string) runtime {
	switch path.Ext(entry) {
	case ".py":
		return runtime{command: (*Launcher).pythonCommand, checkSyntax: (*Launcher).checkPython, debug: debugPython}
	case ".js", ".mjs", ".cjs":
		return runtime{command: (*Launcher).nodeCommand, checkSyntax: (*Launcher).checkScripts, debug: debugNode}
	case ".ts", ".mts", ".cts":
		return runtime{command: (*Launcher).typeScriptCommand, checkSyntax: (*Launcher).checkScripts, debug: debugNode}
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
func Built(p Plugin) bool {
	program := runtimeOf(p.Entry).binary(p)
	return realpath.Exists(program) && p.checkModules(program) == nil
}
