package hotreload_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/registry"
)

// This upgrades a plugin from its folder, has a broken edit refused, and rolls back.
// The plugin is a skill, which needs no interpreter.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "hotreload-example")
	check(err)
	defer os.RemoveAll(dir)
	save := func(version string) {
		check(os.MkdirAll(filepath.Join(dir, "greeter"), 0o755))
		skill := "---\nname: greeter\ndescription: Greets people.\nmetadata: {version: " + version + "}\n---\nSay hello.\n"
		check(os.WriteFile(filepath.Join(dir, "greeter", "SKILL.md"), []byte(skill), 0o644))
	}

	save("1.0.0")
	ctx := context.Background()
	r, err := hotreload.New(registry.New(nil, nil), hotreload.Options{Settings: hotreload.Settings{Dirs: []string{dir}, ManualScan: true}})
	check(err)
	r.Run()
	defer r.Close(ctx)
	show := func(event string, err error) {
		status, _ := r.Plugin("greeter")
		fmt.Printf("%s: refused %t, %s is %s, pinned %t\n", event, err != nil, status.Version, status.State, status.Pinned)
	}
	show("start", r.Settle(ctx))

	save("2.0.0")
	show("upgrade", r.Reload(ctx, "greeter", false))
	check(os.WriteFile(filepath.Join(dir, "greeter", "SKILL.md"), []byte("---\nname: ["), 0o644))
	show("broken edit", r.Reload(ctx, "greeter", false))
	show("rollback", r.Rollback(ctx, "greeter", hotreload.RollbackOptions{}))

	// Output:
	// start: refused false, 1.0.0 is active, pinned false
	// upgrade: refused false, 2.0.0 is active, pinned false
	// broken edit: refused true, 2.0.0 is active, pinned false
	// rollback: refused false, 1.0.0 is active, pinned true
}
