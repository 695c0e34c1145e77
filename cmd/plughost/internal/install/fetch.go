package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/bundle"
	"github.com/plughost/plughost/cmd/plughost/internal/resolve"
	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// fetch fills the draft with the files of a bundle or a repository. The plugin is
// to be in the directory parent, under its own name if name is "".
func (d *draft) fetch(ctx context.Context, s source, name, parent string) (*manifest.Manifest, error) {
	if s.bundle != "" {
		info, err := bundle.Unpack(s.bundle, d.dir, name)
		if err != nil {
			return nil, err
		}
		d.SHA256, d.notes = info.SHA256, append(d.notes, info.Notes...)
	} else if err := d.fetchCommit(ctx, s.repository); err != nil {
		return nil, err
	}
	// Its faults are told by the paths that its author knows.
	m, err := manifest.ReadAs(d.dir, cmp.Or(d.Path, nameFor(s.String())))
	if err != nil {
		return nil, fmt.Errorf("%s holds no valid plugin:\n%w", s, err)
	}
	name, d.Version = cmp.Or(name, m.Name), m.Version.String()
	return d.rename(name, filepath.Join(parent, name))
}

func (d *draft) fetchCommit(ctx context.Context, url string) error {
	if d.Path = path.Join(".", d.Path); !filepath.IsLocal(d.Path) {
		return fmt.Errorf("--path %q is not inside the repository", d.Path)
	}
	checkout, err := resolve.Git(ctx, url, d.Ref)
	if err != nil {
		return err
	}
	defer checkout.Close()
	if err := checkout.FetchSubmodules(ctx, d.Path); err != nil {
		return err
	}
	dir, err := d.pluginIn(checkout)
	if err != nil {
		return err
	}
	if d.Commit = checkout.Commit; d.Path == "." {
		d.Path = ""
	}
	notes, err := checkout.Export(dir, d.dir)
	if d.notes = append(d.notes, notes...); err != nil || !lacksManifest(dir) {
		return err
	}
	entry, _ := claudecode.EntryFor(dir)
	return d.writeClaudeManifest(entry, nameFor(cmp.Or(d.Path, d.Source)))
}

// lacksManifest is true for a Claude Code plugin that is known only by what it holds, or by a
// marketplace's entry. In another place, or with more files, it might no longer be.
func lacksManifest(dir string) bool {
	return manifest.Detect(dir) == manifest.ClaudePluginFileName && !disk.Exists(filepath.Join(dir, manifest.ClaudePluginFileName))
}

// writeClaudeManifest writes what a marketplace's entry, which may be nil, says of the plugin.
func (d *draft) writeClaudeManifest(entry *jsondoc.Node, name string) error {
	fields := map[string]any{"name": name}
	for _, field := range childrenOf(entry) {
		if !slices.Contains([]string{"source", "strict", "category", "tags"}, field.Key) {
			fields[field.Key] = field.JSON()
		}
	}
	return d.write(manifest.ClaudePluginFileName, indented(fields), 0o644)
}

// pluginIn returns the folder at the draft's Path, or the only plugin below that, which then becomes the Path.
func (d *draft) pluginIn(checkout *resolve.Checkout) (string, error) {
	dir, err := checkout.Folder(d.Path)
	if info, _ := os.Stat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%q is a file; --path takes the plugin's folder", d.Path)
	} else if err == nil && manifest.Detect(dir) != "" {
		return dir, nil
	}
	folders, _, _ := loader.Scan([]string{cmp.Or(dir, checkout.Dir)}, nil)
	var paths []string
	for _, folder := range folders {
		paths = append(paths, strings.TrimPrefix(strings.Replace(folder, checkout.Dir, ".", 1), "./"))
	}
	choices := "choose one with --path:\n" + strings.Join(paths, "\n")
	switch {
	case err != nil && len(paths) > 0:
		return "", fmt.Errorf("%w; of its plugins, %s", err, choices)
	case err != nil:
		return "", err
	case len(paths) > 1:
		return "", fmt.Errorf("the repository has %d plugins there; %s", len(paths), choices)
	case len(paths) == 1 && d.Commit == "": // an update is not to turn to another plugin
		d.Path = paths[0]
		return checkout.Folder(d.Path)
	case disk.Exists(filepath.Join(dir, "package.json")), disk.Exists(filepath.Join(dir, "pyproject.toml")):
		return "", fmt.Errorf("the repository has no plugin in %q, but a package; if that is an MCP server, add npm:PACKAGE or pypi:PACKAGE, where PACKAGE may be git+URL", d.Path)
	}
	return "", fmt.Errorf("the repository has no plugin in %q, such as a folder with a %s or a %s; name its folder with --path", d.Path, manifest.FileName, manifest.SkillFileName)
}
