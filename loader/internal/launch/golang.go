package launch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/sdkfiles"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
)

// defaultModule is the module path of a plugin that has no go.mod.
const defaultModule = "local/plugin"

var sdkFingerprint = sync.OnceValue(func() string {
	files, sum := sdkfiles.Go(), sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%s %d\n%s", name, len(files[name]), files[name])
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
})

const confinedSuffix = "-confined"

// goBinary returns where a plugin's program is kept. There is one for each version of the plugin and of the SDK.
func goBinary(p Plugin) string {
	path := filepath.Join(p.CacheDir, "plugin-"+sdkFingerprint())
	if p.confined() {
		path += confinedSuffix // an unconfined build may embed files that this plugin must not read
	}
	if p.Debugger != nil {
		path += "-debug"
	}
	return path
}

func (l *Launcher) goCommand(_ context.Context, p Plugin) (c command, _ error) {
	c.Path = goBinary(p)
	c.read = []string{c.Path}
	if target := p.heapTarget(); target > 0 {
		c.Env = []string{fmt.Sprint("GOMEMLIMIT=", target)}
	}
	return c, nil
}

func (l *Launcher) buildGo(ctx context.Context, p Plugin) error {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return errors.New(`go is not on PATH: install Go (https://go.dev/dl/), or build the plugin elsewhere and name the program in "command"`)
	}
	b := goBuild{Plugin: p, sdk: filepath.Join(p.SDKDir, "go"), module: moduleRoot(p)}
	if err := l.extract(b.sdk, sdkfiles.Go); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(p.CacheDir, "build-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	b.tool = process.Command{Path: goTool, Env: append(toolEnv(), "GOWORK=off", "GO111MODULE=on", "GOOS=", "GOARCH=", "GOTMPDIR="+b.scratch)}

	p.Progress("building with go build")
	defer p.Progress("")
	if p.confined() {
		err = b.confineTool(ctx)
	}
	if err == nil {
		err = b.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("go build failed: %w", err)
	}
	return nil
}

// moduleRoot returns the folder with the entry's go.mod, or the plugin's own.
func moduleRoot(p Plugin) string {
	dir := filepath.Dir(filepath.Join(p.Dir, p.Entry))
	for len(dir) > len(p.Dir) && !realpath.Exists(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// goBuild is one run of the compiler. It works in a throwaway copy of the plugin.
type goBuild struct {
	Plugin
	tool                 process.Command
	sdk, module, scratch string
}

// confineTool lets the go command read only what the plugin may, and Go's own
// folders. It runs none of the plugin's code, so it can share their caches.
// Cgo is off, since C code could embed any cached file in the program.
func (b *goBuild) confineTool(ctx context.Context) error {
	var env struct{ GOROOT, GOENV, GOPATH, GOCACHE, GOMODCACHE string }
	query := b.tool
	query.Args = []string{"env", "-json"}
	answer, err := process.Output(ctx, query)
	if err := cmp.Or(err, json.Unmarshal(answer, &env)); err != nil {
		return err
	}
	caches := []string{env.GOCACHE, env.GOMODCACHE}
	if paths := filepath.SplitList(env.GOPATH); len(paths) > 0 {
		caches = append(caches, filepath.Join(paths[0], "pkg", "sumdb"))
	}
	caches = slices.DeleteFunc(caches, func(dir string) bool { return !filepath.IsAbs(dir) || os.MkdirAll(dir, 0o777) != nil })
	// Some systems make the folders of GOROOT links.
	parts, _ := filepath.Glob(filepath.Join(env.GOROOT, "*"))
	granted := b.Sandbox.Access
	b.tool.Sandbox = &sandbox.Sandbox{System: b.Sandbox.System, Access: &sandbox.Access{
		Network: granted.Network,
		Read:    slices.Concat(granted.Read, granted.Write, b.grantable(append(parts, env.GOROOT, env.GOENV)), b.certificates(), []string{b.sdk}),
		Write:   append(b.grantable(caches), b.Dir, b.scratch),
	}}
	b.tool.Path = filepath.Join(env.GOROOT, "bin", "go")
	b.tool.Env = append(b.tool.Env, "GOROOT="+env.GOROOT, "CGO_ENABLED=0", "TMPDIR="+b.scratch)
	if !granted.Network {
		b.tool.Env = append(b.tool.Env, "GOPROXY=off")
	}
	return nil
}

func (b goBuild) run(ctx context.Context) error {
	mode := "-mod=vendor" // a vendor folder brings its own copy of the SDK
	if !realpath.Exists(filepath.Join(b.module, "vendor", "modules.txt")) {
		mode = "-mod=mod"
		if err := b.linkSDK(ctx); err != nil {
			return err
		}
	}
	built := filepath.Join(b.scratch, "plugin")
	entryDir := filepath.Dir(filepath.Join(b.Dir, b.Entry))
	flavour := "-ldflags=-s -w"
	if b.Debugger != nil {
		flavour = "-gcflags=all=-N -l"
	}
	if _, err := b.goIn(ctx, entryDir, "build", mode, "-trimpath", "-buildvcs=false", flavour, "-o", built, "."); err != nil {
		return err
	}
	if info, err := os.Stat(built); err != nil || info.Mode()&0o100 == 0 {
		return fmt.Errorf("%s must be in package main, with a main function that calls plugin.Serve", filepath.Join(b.Dir, b.Entry))
	}
	if err := b.checkModules(built); err != nil {
		return err
	}
	return os.Rename(built, goBinary(b.Plugin))
}

// goIn runs the go command in dir. The positions in its error are absolute.
func (b goBuild) goIn(ctx context.Context, dir string, args ...string) ([]byte, error) {
	tool := b.tool
	tool.Dir, tool.Args, tool.Env = dir, args, append(slices.Clip(tool.Env), "PWD="+dir)
	output, err := process.Output(ctx, tool)
	if err == nil || ctx.Err() != nil {
		return output, err
	}
	text := regexp.MustCompile(`(?m)^# .*\n`).ReplaceAllString(err.Error(), "")
	position := regexp.MustCompile(`(?m)^[^\s/:][^:\n]*(\.go|go\.mod):\d+`)
	return nil, errors.New(position.ReplaceAllStringFunc(text, func(relative string) string {
		return filepath.Join(dir, relative)
	}))
}

// linkSDK has the copy's go.mod take the SDK from disk, so that no network is needed.
func (b goBuild) linkSDK(ctx context.Context) error {
	for _, name := range []string{"go.mod", "go.sum"} {
		if err := b.detach(filepath.Join(b.module, name)); err != nil {
			return err
		}
	}
	if !realpath.Exists(filepath.Join(b.module, "go.mod")) {
		if _, err := b.goIn(ctx, b.module, "mod", "init", defaultModule); err != nil {
			return err
		}
	}
	edits, err := b.replacements(ctx)
	if err != nil {
		return err
	}
	// Go's cache goes by this path too. A relative one is the same in every state folder.
	sdk, err := filepath.Rel(b.module, b.sdk)
	if err != nil {
		return err
	}
	edits = append(edits, b.requireModules()...)
	edits = append(edits, "-require="+sdkfiles.GoModule+"@v0.0.0", "-replace="+sdkfiles.GoModule+"="+sdk)
	_, err = b.goIn(ctx, b.module, append([]string{"mod", "edit"}, edits...)...)
	return err
}

// detach makes path a writable regular file, so that an edit cannot reach
// the author's file through a link.
func (b goBuild) detach(path string) error {
	// This runs in the host, outside any sandbox.
	inCopy := func(path string) bool { return realpath.Within(realpath.Of(path), realpath.Of(b.Dir)) }
	if b.confined() && !(inCopy(filepath.Dir(path)) && inCopy(path)) {
		return fmt.Errorf("%s leads out of the folder of a confined plugin: replace the link with a copy", path)
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return os.RemoveAll(path)
	} else if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// replacements returns the edits that keep each replace directive working: one into
// the plugin's folder leads into the copy, and any other to where it led before.
func (b goBuild) replacements(ctx context.Context) (edits []string, err error) {
	type module struct{ Path, Version string }
	var goMod struct{ Replace []struct{ Old, New module } }
	description, err := b.goIn(ctx, b.module, "mod", "edit", "-json")
	if err := cmp.Or(err, json.Unmarshal(description, &goMod)); err != nil {
		return nil, err
	}
	for _, r := range goMod.Replace {
		target := r.New.Path
		if relative, _ := filepath.Rel(b.Dir, filepath.Join(b.module, target)); !filepath.IsAbs(target) && !filepath.IsLocal(relative) {
			target = filepath.Join(b.SourceDir, relative)
		}
		if target = b.Relocate(target); r.New.Version == "" && target != r.New.Path {
			old := strings.TrimSuffix(r.Old.Path+"@"+r.Old.Version, "@")
			edits = append(edits, "-replace="+old+"="+target)
		}
	}
	return edits, nil
}
