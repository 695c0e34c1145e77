package loader_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/loader"
)

// This starts a plugin that is written in Python, and shows that the version
// that was captured runs, whatever has become of its folder.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	root, err := os.MkdirTemp("", "loader-example")
	check(err)
	defer os.RemoveAll(root)
	dir := filepath.Join(root, "plugins", "greeter")
	check(os.MkdirAll(dir, 0o755))
	check(os.WriteFile(filepath.Join(dir, "manifest.json"),
		[]byte(`{"name": "greeter", "version": "1.0.0", "entry": "plugin.py", "tools": [{"name": "greet"}]}`), 0o644))
	check(os.WriteFile(filepath.Join(dir, "plugin.py"), []byte(`def greet(ctx, args): return "hello"`), 0o644))

	l, err := loader.Open(filepath.Join(root, "state"))
	check(err)
	defer l.Close()

	found, _, _ := loader.Scan([]string{filepath.Join(root, "plugins")}, nil)
	folder := loader.ReadFolder(found[0], nil)
	check(folder.Err)
	fmt.Println("found", folder.Manifest.Name, folder.Manifest.Version)

	ctx := context.Background()
	check(l.Capture(ctx, folder))
	check(os.RemoveAll(dir))

	instance, err := l.Start(ctx, loader.Spec{Manifest: folder.Manifest, Digest: folder.Digest, SourceDir: folder.Dir})
	check(err)
	defer instance.Close()
	fmt.Println("it runs, with the handlers", slices.Sorted(maps.Keys(instance.Handlers)))

	// Output:
	// found greeter 1.0.0
	// it runs, with the handlers [tool/greet]
}
