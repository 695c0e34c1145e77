// Package sdkfiles gives the files of each plugin SDK, by slash path, so that a
// host can run and build plugins whose authors have installed nothing.
package sdkfiles

import (
	"io/fs"
	"path"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/sdk"
)

// GoModule is the path of the module that Go returns.
const GoModule = "github.com/plughost/plughost"

// Go returns a module that holds only the Go SDK.
func Go() map[string][]byte {
	files := map[string][]byte{"go.mod": []byte("module " + GoModule + "\n\ngo 1.23\n")}
	collect(files, "sdk/plugin", sdk.Source(), "plugin")
	return collect(files, "internal/protocol", protocol.Source, ".")
}

// Python returns the plughost package, and run_plugin.py, which starts a plugin.
func Python() map[string][]byte { return collect(map[string][]byte{}, "", sdk.Source(), "python") }

// Node returns the plughost package for Node. Its run_plugin.mjs starts a
// plugin, and speaks the protocol on descriptors 3 and 4.
func Node() map[string][]byte { return collect(map[string][]byte{}, "", sdk.Source(), "node") }

// collect adds what is below an embedded folder to files, under prefix.
// Reading an embedded file cannot fail.
func collect(files map[string][]byte, prefix string, source fs.FS, dir string) map[string][]byte {
	entries, _ := fs.ReadDir(source, dir)
	for _, entry := range entries {
		from, to := path.Join(dir, entry.Name()), path.Join(prefix, entry.Name())
		if entry.IsDir() {
			collect(files, to, source, from)
		} else {
			files[to], _ = fs.ReadFile(source, from)
		}
	}
	return files
}
