package launch

import (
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
	"time"

	"github.com/plughost/plughost/internal/loader/internal/process"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/sdk"
)

const (
	buildLimit = 10 * time.Minute
	// looseModule is the module path of a plugin that has no go.mod.
	looseModule = "local/plugin"
)

// Compiled reports whether a plugin with that entry must be built before it runs.
func Compiled(entry string) bool { return filepath.Ext(entry) == ".go" }

// binary is where a plugin's program is kept. There is one for each version of it and of the SDK.
func (l *Launcher) binary(p Plugin) string {
	l.goSDK.once.Do(func() { l.goSDK.fingerprint = fingerprint(sdk.Go()) })
	path := filepath.Join(p.CacheDir, "plugin-"+l.goSDK.fingerprint)
	if p.confined() {
		path += "-confined" // another build may have taken in what this one cannot read
	}
	return path
}

// Built reports whether Build has nothing left to do.
func (l *Launcher) Built(p Plugin) bool { return exists(l.binary(p)) }

func (l *Launcher) golang(p Plugin) (r recipe) {
	r.Path = l.binary(p)
	r.read = []string{r.Path}
	if target := p.heapTarget(); target > 0 {
		r.Env = []string{fmt.Sprint("GOMEMLIMIT=", target)}
	}
	return r
}

// Build compiles the entry's package. It changes the copy.
func (l *Launcher) Build(ctx context.Context, p Plugin) error {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return errors.New(`go is not on PATH: install Go (https://go.dev/dl/), or build the plugin elsewhere and name the program in "command"`)
	}
	b := build{Plugin: p, sdk: filepath.Join(p.SDKDir, "go"), module: moduleRoot(p)}
	if err := l.extract(b.sdk, sdk.Go); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(p.CacheDir, "build-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	b.tool = process.Command{Path: goTool, Env: append(toolEnv(), "GOWORK=off", "GO111MODULE=on", "GOOS=", "GOARCH=", "GOTMPDIR="+b.scratch)}

	p.Progress("building with go build")
	defer p.Progress("")
	ctx, cancel := context.WithTimeoutCause(ctx, buildLimit, fmt.Errorf("it did not finish within %v", buildLimit))
	defer cancel()
	if p.confined() {
		err = b.confineTool(ctx)
	}
	if err == nil {
		err = b.run(ctx, l.binary(p))
	}
	if err != nil {
		return fmt.Errorf("go build failed: %w", err)
	}
	return nil
}

func fingerprint(files map[string][]byte) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%s %d\n%s", name, len(files[name]), files[name])
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// moduleRoot returns the folder with the entry's go.mod, or the plugin's own.
func moduleRoot(p Plugin) string {
	dir := filepath.Dir(filepath.Join(p.Dir, p.Entry))
	for len(dir) > len(p.Dir) && !exists(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// build is one run of the compiler. It works in the plugin's disposable copy.
type build struct {
	Plugin
	tool                 process.Command
	sdk, module, scratch string
}

// confineTool lets the go command read only what the plugin may, and Go's own
// folders. It runs none of the plugin's code, so it can share their caches.
// C could take any cached file into the program, so cgo is off.
func (b *build) confineTool(ctx context.Context) error {
	var env struct{ GOROOT, GOENV, GOPATH, GOCACHE, GOMODCACHE string }
	query := b.tool
	query.Args = []string{"env", "-json"}
	answer, err := process.Output(ctx, query)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(answer, &env); err != nil {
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
		Read:    slices.Concat(granted.Read, granted.Write, b.lendable(append(parts, env.GOROOT, env.GOENV)), b.certificates(), []string{b.sdk}),
		Write:   append(b.lendable(caches), b.Dir, b.scratch),
	}}
	b.tool.Path = filepath.Join(env.GOROOT, "bin", "go")
	b.tool.Env = append(b.tool.Env, "GOROOT="+env.GOROOT, "CGO_ENABLED=0", "TMPDIR="+b.scratch)
	if !granted.Network {
		b.tool.Env = append(b.tool.Env, "GOPROXY=off")
	}
	return nil
}

func (b build) run(ctx context.Context, binary string) error {
	mode := "-mod=vendor" // a vendor folder brings its own copy of the SDK
	if !exists(filepath.Join(b.module, "vendor", "modules.txt")) {
		mode = "-mod=mod"
		if err := b.linkSDK(ctx); err != nil {
			return err
		}
	}
	built := filepath.Join(b.scratch, "plugin")
	entryDir := filepath.Dir(filepath.Join(b.Dir, b.Entry))
	if _, err := b.goIn(ctx, entryDir, "build", mode, "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", built, "."); err != nil {
		return err
	}
	if info, err := os.Stat(built); err != nil || info.Mode()&0o100 == 0 {
		return fmt.Errorf("%s must be in package main, with a main function that calls plugin.Serve", filepath.Join(b.Dir, b.Entry))
	}
	return os.Rename(built, binary)
}

// linkSDK has the copy's go.mod take the SDK from disk, so that no network is needed.
func (b build) linkSDK(ctx context.Context) error {
	for _, name := range []string{"go.mod", "go.sum"} {
		if err := b.unlink(filepath.Join(b.module, name)); err != nil {
			return err
		}
	}
	if !exists(filepath.Join(b.module, "go.mod")) {
		if _, err := b.goIn(ctx, b.module, "mod", "init", looseModule); err != nil {
			return err
		}
	}
	edits, err := b.replacements(ctx)
	if err != nil {
		return err
	}
	edits = append(edits, "-require="+sdk.GoModule+"@v0.0.0", "-replace="+sdk.GoModule+"="+b.sdk)
	_, err = b.goIn(ctx, b.module, append([]string{"mod", "edit"}, edits...)...)
	return err
}

// unlink makes path a writable file of its own, so that an edit cannot reach
// through a link to the author's.
func (b build) unlink(path string) error {
	// This runs in the host, which no sandbox holds back.
	if b.confined() && !(b.holds(filepath.Dir(path)) && b.holds(path)) {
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

// replacements returns the edits that have each replace directive lead into
// the copy if it names the plugin's folder, and else where it did.
func (b build) replacements(ctx context.Context) (edits []string, err error) {
	type module struct{ Path, Version string }
	var goMod struct{ Replace []struct{ Old, New module } }
	description, err := b.goIn(ctx, b.module, "mod", "edit", "-json")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(description, &goMod); err != nil {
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

// goIn runs the go command in dir. The positions in its error are absolute.
func (b build) goIn(ctx context.Context, dir string, args ...string) ([]byte, error) {
	command := b.tool
	command.Dir, command.Args, command.Env = dir, args, append(slices.Clip(command.Env), "PWD="+dir)
	output, err := process.Output(ctx, command)
	if err == nil || ctx.Err() != nil {
		return output, err
	}
	text := regexp.MustCompile(`(?m)^# .*\n`).ReplaceAllString(err.Error(), "")
	position := regexp.MustCompile(`(?m)^[^\s/:][^:\n]*(\.go|go\.mod):\d+`)
	return nil, errors.New(position.ReplaceAllStringFunc(text, func(relative string) string {
		return filepath.Join(dir, relative)
	}))
}
