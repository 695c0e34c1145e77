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

	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/sdk"
)

const (
	buildLimit = 10 * time.Minute
	// looseModule is the module path of a plugin that has no go.mod.
	looseModule = "local/plugin"
)

// goCommand builds the entry's package, once for each version of it and of the SDK.
func (l *Launcher) goCommand(ctx context.Context, p Plugin) (process.Command, error) {
	command := process.Command{Path: filepath.Join(p.CacheDir, "plugin-"+fingerprint(sdk.Go()))}
	if exists(command.Path) {
		return command, nil
	}
	goTool, err := exec.LookPath("go")
	if err != nil {
		return command, errors.New(`go is not on PATH: install Go (https://go.dev/dl/), or build the plugin elsewhere and name the program in "command"`)
	}
	b := build{Plugin: p, goTool: goTool, sdk: filepath.Join(p.SDKDir, "go"), module: moduleRoot(p)}
	if err := l.extract(b.sdk, sdk.Go); err != nil {
		return command, err
	}
	if b.scratch, err = os.MkdirTemp(p.CacheDir, "build-"); err != nil {
		return command, err
	}
	defer os.RemoveAll(b.scratch)

	p.Progress("building with go build")
	defer p.Progress("")
	ctx, cancel := context.WithTimeoutCause(ctx, buildLimit, fmt.Errorf("it did not finish within %v", buildLimit))
	defer cancel()
	if err := b.run(ctx, command.Path); err != nil {
		return command, fmt.Errorf("go build failed: %w", err)
	}
	return command, nil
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
	goTool, sdk, module, scratch string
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
		if err := unlink(filepath.Join(b.module, name)); err != nil {
			return err
		}
	}
	if !exists(filepath.Join(b.module, "go.mod")) {
		if _, err := b.goIn(ctx, b.module, "mod", "init", looseModule); err != nil {
			return err
		}
	}
	edits, err := b.outsideReplacements(ctx)
	if err != nil {
		return err
	}
	edits = append(edits, "-require="+sdk.GoModule+"@v0.0.0", "-replace="+sdk.GoModule+"="+b.sdk)
	_, err = b.goIn(ctx, b.module, append([]string{"mod", "edit"}, edits...)...)
	return err
}

// unlink makes path a writable file of its own, so that an edit cannot reach
// through a link to the author's.
func unlink(path string) error {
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

// outsideReplacements returns the edits that keep a relative replace directive
// pointing where it did, if that is outside the plugin's folder.
func (b build) outsideReplacements(ctx context.Context) (edits []string, err error) {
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
		target, _ := filepath.Rel(b.Dir, filepath.Join(b.module, r.New.Path))
		if r.New.Version == "" && !filepath.IsAbs(r.New.Path) && !filepath.IsLocal(target) {
			old := strings.TrimSuffix(r.Old.Path+"@"+r.Old.Version, "@")
			edits = append(edits, "-replace="+old+"="+filepath.Join(b.SourceDir, target))
		}
	}
	return edits, nil
}

// goIn runs the go command in dir. The positions in its error are absolute.
func (b build) goIn(ctx context.Context, dir string, args ...string) ([]byte, error) {
	env := []string{"GOWORK=off", "GO111MODULE=on", "GOOS=", "GOARCH=", "GOTMPDIR=" + b.scratch, "PWD=" + dir}
	output, err := runTool(ctx, dir, env, b.goTool, args...)
	if err == nil || ctx.Err() != nil {
		return output, err
	}
	text := regexp.MustCompile(`(?m)^# .*\n`).ReplaceAllString(err.Error(), "")
	position := regexp.MustCompile(`(?m)^[^\s/:][^:\n]*(\.go|go\.mod):\d+`)
	return nil, errors.New(position.ReplaceAllStringFunc(text, func(relative string) string {
		return filepath.Join(dir, relative)
	}))
}
