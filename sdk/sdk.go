// Package sdk holds the source of the plugin SDKs, so that a host can run and
// build plugins whose authors have installed nothing. Plugins written in Go
// import the package plugin below it.
package sdk

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// GoModule is the path of the module that Go returns.
const GoModule = "github.com/plughost/plughost"

//go:embed plugin/*.go python/*.py python/plughost/*.py python/plughost/py.typed node/*.*
var source embed.FS

// Go returns the files, by slash path, of a module that holds only the Go SDK.
func Go() map[string][]byte {
	files := map[string][]byte{"go.mod": []byte("module " + GoModule + "\n\ngo 1.23\n")}
	collect(files, "sdk/plugin", source, "plugin")
	collect(files, "internal/wire", wire.Source, ".")
	return files
}

// Python returns the files, by slash path, of the plughost package and of
// run_plugin.py, which starts a plugin.
func Python() map[string][]byte {
	files := map[string][]byte{}
	collect(files, "", source, "python")
	collect(files, "plughost", source, "python/plughost")
	return files
}

// Node returns the files, by slash path, of the plughost package for Node. Its
// run_plugin.mjs starts a plugin, and speaks the protocol on descriptors 3 and 4.
func Node() map[string][]byte {
	files := map[string][]byte{}
	collect(files, "", source, "node")
	return files
}

// collect adds the files of one embedded folder, without tests, under prefix.
// Reading an embedded file cannot fail.
func collect(files map[string][]byte, prefix string, from embed.FS, dir string) {
	entries, _ := fs.ReadDir(from, dir)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
			files[path.Join(prefix, name)], _ = from.ReadFile(path.Join(dir, name))
		}
	}
}
