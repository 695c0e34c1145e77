package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/sdkfiles"
	"github.com/plughost/plughost/loader/internal/realpath"
)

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
	edits = append(edits, "-require="+sdkfiles.GoModule+"@v0.0.0", "-replace="+sdkfiles.GoModule+"="+b.sdk)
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
