package workcopy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// builder puts the files of a version in a new working copy.
type builder struct {
	*workCopy
	adapted map[string][]byte
	// replaced holds the paths that the plugin's own files are about to take.
	replaced map[string]bool
	// siblings are the plugin's other copies. A link to a file of theirs is much
	// cheaper than a copy, and unlike a link into the store it may be written.
	siblings []*workCopy

	room   int64           // what a linked copy may still take of the disk
	needed map[string]bool // the folders that even a linked copy must have of its own
}

// build fills the folder staged with a copy that is to run in dir.
func (m *Manager) build(ctx context.Context, req Request, staged, dir string, copies []scanned) (*workCopy, error) {
	items, err := m.versions.List(req.Digest)
	if err != nil {
		return nil, err
	}
	b := builder{replaced: map[string]bool{}, needed: map[string]bool{}, workCopy: &workCopy{dir: staged, program: req.Program, baseline: baseline{
		Digest: req.Digest, Built: req.built, Made: time.Now(), Dir: dir, Source: req.SourceDir, Earlier: map[string]edit{}, Shared: map[string]sharedFile{},
	}}}
	items, b.Strays = withoutStrays(items, copies, req.Program)
	if req.Adapt != nil {
		b.adapted = req.Adapt(filepath.Join(dir, versions.FilesDir), versions.WithoutDirs(items))
	}
	b.plan(items, copies)
	attempt := func() error {
		if err := errors.Join(disk.RemoveTree(b.files()), b.placeAll(ctx, items)); err != nil {
			return err
		}
		return m.restoreInstall(b.workCopy, copies)
	}
	if err = attempt(); disk.Full(err) {
		b.Linked = true
		err = m.dir.WithReserve(attempt)
	}
	if err != nil {
		return nil, fmt.Errorf("copy version %.12s: %w", req.Digest, err)
	}
	return b.workCopy, nil
}

// plan notes which files the plugin's own will replace, and which folders those and the adapted ones need.
func (b *builder) plan(items []versions.Item, copies []scanned) {
	bases := map[string]versions.Sum{}
	for _, from := range copies {
		b.siblings = append(b.siblings, from.workCopy)
		for _, path := range from.written {
			b.need(path)
			if len(copies) == 1 && len(from.Shared) == 0 && !from.isSidecar(path) {
				bases[path] = from.base(path)
			}
		}
	}
	for _, item := range items {
		if bases[item.Path] == item.Sum && !slices.Contains(b.program, item.Path) {
			b.replaced[item.Path] = true
		}
	}
	for path := range b.adapted {
		b.need(path)
	}
}

func (b *builder) placeAll(ctx context.Context, items []versions.Item) error {
	if err := os.Mkdir(b.files(), 0o700); err != nil {
		return err
	}
	b.Inode, b.Files, b.room = b.stamp(".").Inode, make(map[string]placed, len(items)), linkedRoom
	linkedDir := "\x00" // the last folder that is a link into the store; at first, a prefix of no path
	for _, item := range items {
		if strings.HasPrefix(item.Path, linkedDir) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := b.place(item)
		if err != nil {
			return err
		}
		b.Files[item.Path], b.Packaged = file, b.Packaged || item.Packaged
		if file.isLinkedDir() {
			linkedDir = item.Path + "/"
		}
	}
	return nil
}

func (b *builder) place(item versions.Item) (file placed, err error) {
	file, to := placed{Shipped: item.Sum, Content: item.Sum}, b.path(item.Path)
	content, adapted := b.adapted[item.Path]
	switch {
	case item.Kind == versions.Directory && (!item.Packaged || b.needed[item.Path] || b.affords(0)):
		return file, os.Mkdir(to, 0o755)
	case item.Kind == versions.Directory:
		file.Content, err = versions.SumOf(versions.Link, sha256.Sum256([]byte(item.StoredAt))), linkStoredDir(item, to)
	case b.replaced[item.Path]:
		return file, nil
	case item.Kind == versions.Link:
		err = copyLink(item.StoredAt, to)
	case adapted:
		file.Content = versions.SumOf(item.Kind, sha256.Sum256(content))
		err = copyFile(item.StoredAt, to, bytes.NewReader(content))
	case b.linkToSibling(item):
	case b.Linked && !b.affordsFile(item) && os.Link(item.StoredAt, to) == nil: // without hard links it is copied after all
	default:
		err = copyFile(item.StoredAt, to, nil)
	}
	file.Stamp = b.stamp(item.Path)
	return file, err
}

func (b *builder) linkToSibling(item versions.Item) bool {
	for _, sibling := range b.siblings {
		// Two running processes share only packages: a plugin's own files may be databases.
		file := sibling.Files[item.Path]
		if file.Content != item.Sum || sibling.Linked || sibling.running && !item.Packaged || os.Link(sibling.path(item.Path), b.path(item.Path)) != nil {
			continue
		}
		if b.stamp(item.Path) == file.Stamp {
			return true
		}
		_ = os.Remove(b.path(item.Path)) // if it stays, the copy fails
	}
	return false
}
