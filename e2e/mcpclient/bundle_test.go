package mcpclient

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/plughost/plughost/testdata/peers"
)

// bundle is the one build that all tests of a run share.
var bundle struct {
	once sync.Once
	api.BuildResult
}

// bundledClient returns a file with testdata/client.mjs and its libraries. Dozens of
// clients start, and Node takes over twice as long if it has to find each module.
func bundledClient(t *testing.T) string {
	t.Helper()
	modules := peers.Modules(t)
	bundle.once.Do(func() {
		bundle.BuildResult = api.Build(api.BuildOptions{
			EntryPoints: []string{"testdata/client.mjs"}, NodePaths: []string{modules},
			Bundle: true, Platform: api.PlatformNode, Format: api.FormatESModule,
			// For the libraries that are CommonJS.
			Banner: map[string]string{"js": `const require = (await import("node:module")).createRequire(import.meta.url);`},
		})
	})
	if len(bundle.Errors) > 0 {
		t.Fatal(api.FormatMessages(bundle.Errors, api.FormatMessagesOptions{}))
	}
	path := filepath.Join(t.TempDir(), "client.mjs")
	must(t, os.WriteFile(path, bundle.OutputFiles[0].Contents, 0o644))
	return path
}
