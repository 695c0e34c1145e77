package versions

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// Item is a file, link or folder of a version.
type Item struct {
	Path     string // relative, with slashes
	Kind     Kind
	Sum      Sum
	Packaged bool   // it is a package folder, or in one
	StoredAt string // for reading only
	Root     string // where the top folder of its version or package tree is stored
}

// listed is an entry of a listing file. That is gob, so the names of the fields are part of the format.
type listed struct {
	Path string
	Sum  Sum
}

func (t *Tree) listing() []listed {
	listing := make([]listed, len(t.Entries))
	for i, entry := range t.Entries {
		listing[i] = listed{entry.Path, SumOf(entry.Kind, entry.Sum)}
	}
	return listing
}

// appendItems adds those of the tree in root. packageDir is its path in the version, or "" if it is the version.
func appendItems(items []Item, listing []listed, root, packageDir string) []Item {
	prefix, packaged := "", packageDir != ""
	if items = slices.Grow(items, len(listing)+1); packaged {
		prefix, items = packageDir+"/", append(items, Item{packageDir, Directory, DirSum, true, root, root})
	}
	for _, entry := range listing {
		items = append(items, Item{prefix + entry.Path, Kind(entry.Sum[0]), entry.Sum, packaged, root + "/" + entry.Path, root})
	}
	return items
}

// Items returns what List would for the tree once stored, but with StoredAt in its own folder.
func (t *Tree) Items() []Item {
	items := appendItems(nil, t.listing(), t.Source, "")
	for _, path := range slices.Sorted(maps.Keys(t.Packages)) {
		items = appendItems(items, t.Packages[path].listing(), t.Packages[path].Source, path)
	}
	return items
}

// List returns all items of a version and its packages, each folder before what it holds.
func (s *Store) List(digest string) ([]Item, error) {
	packages, err := s.Packages(digest)
	if err != nil {
		return nil, err
	}
	items, err := s.appendStored(nil, s.dir.Path(statedir.Versions, digest), "")
	for _, path := range slices.Sorted(maps.Keys(packages)) {
		if err == nil {
			items, err = s.appendStored(items, s.dir.Path(statedir.Packages, packages[path]), path)
		}
	}
	return items, err
}

// Contents is List without the folders.
func (s *Store) Contents(digest string) ([]Item, error) {
	items, err := s.List(digest)
	return WithoutDirs(items), err
}

// WithoutDirs returns a new list of the files and links among items.
func WithoutDirs(items []Item) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.Kind == Directory })
}

// appendStored adds the items of a stored tree, and makes its listing anew if that is missing.
func (s *Store) appendStored(items []Item, tree, packageDir string) ([]Item, error) {
	var listing []listed
	file, root := filepath.Join(tree, listingFile), filepath.Join(tree, FilesDir)
	switch err := disk.ReadGob(file, &listing); {
	case disk.Unreadable(err):
		return nil, err // a new listing would take in what a linked copy has written here
	case err != nil:
		if listing, err = hashTree(root); err != nil {
			return nil, err
		}
		_ = disk.WriteGob(file, s.dir.Temp(), listing) // it only saves time
	}
	return appendItems(items, listing, root, packageDir), nil
}

func hashTree(root string) (listing []listed, err error) {
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		sum, err := ReadSum(path)
		listing = append(listing, listed{path[len(root)+1:], sum})
		return err
	})
	return listing, err
}
