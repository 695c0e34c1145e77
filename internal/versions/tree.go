package versions

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

type Kind byte

// The values are part of every digest.
const (
	Directory  Kind = 'd'
	File       Kind = 'f'
	Executable Kind = 'x'
	Link       Kind = 'l'
)

// KindOf is 0 for a pipe, a socket or a device.
func KindOf(info fs.FileInfo) Kind {
	switch mode := info.Mode(); {
	case mode.IsDir():
		return Directory
	case mode.Type() == fs.ModeSymlink:
		return Link
	case !mode.IsRegular():
		return 0
	case mode&0o111 != 0:
		return Executable
	}
	return File
}

type Entry struct {
	Path   string // relative, with slashes
	Kind   Kind
	Size   int64
	Sum    [sha256.Size]byte // of a file's content or a link's target
	Target string            // of a link
}

// Fingerprint is equal for entries of the same kind and content. Unlike a Sum it is text, for JSON.
func (e *Entry) Fingerprint() string { return string(e.Kind) + ":" + hex.EncodeToString(e.Sum[:]) }

// Tree lists a folder to be stored.
type Tree struct {
	Digest   string
	Source   string           // the folder
	Entries  []Entry          // each directory comes before what it holds
	Packages map[string]*Tree // by path; these are stored once for all versions
}

// AllEntries lists a tree with its packages.
func (t *Tree) AllEntries() []Entry {
	entries := slices.Clone(t.Entries)
	for _, dir := range slices.Sorted(maps.Keys(t.Packages)) {
		entries = append(entries, Entry{Path: dir, Kind: Directory})
		for _, entry := range t.Packages[dir].Entries {
			entry.Path = dir + "/" + entry.Path
			entries = append(entries, entry)
		}
	}
	return entries
}

// Sum is equal for items of the same kind and content. It is "" for no item.
type Sum string

const DirSum = Sum(Directory)

// SumOf returns the Sum for the hash of a file's content or a link's target.
func SumOf(kind Kind, hash [sha256.Size]byte) Sum {
	if kind == Directory {
		return DirSum
	}
	return Sum(kind) + Sum(hash[:])
}

// ReadSum returns the Sum of what is at path. It does not follow a link.
func ReadSum(path string) (Sum, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	switch KindOf(info) {
	case Directory:
		return DirSum, nil
	case Link:
		target, err := os.Readlink(path)
		return SumOf(Link, sha256.Sum256([]byte(target))), err
	}
	file, err := disk.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return SumOf(KindOf(info), [sha256.Size]byte(hash.Sum(nil))), err
}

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

// Tree returns a stored version, and reads none of its files. So the entries lack
// Size and Target, and its package trees have only their Digest and Source.
func (s *Store) Tree(digest string) (*Tree, error) {
	packages, err := s.shippedPackages(digest)
	if err != nil {
		return nil, err
	}
	dir := s.dir.Path(statedir.Versions, digest)
	items, err := s.appendStored(nil, dir, "")
	tree := &Tree{Digest: digest, Source: filepath.Join(dir, FilesDir), Entries: make([]Entry, len(items)), Packages: map[string]*Tree{}}
	for i, item := range items {
		tree.Entries[i] = Entry{Path: item.Path, Kind: item.Kind}
		copy(tree.Entries[i].Sum[:], item.Sum[1:])
	}
	for path, digest := range packages {
		tree.Packages[path] = &Tree{Digest: digest, Source: s.PackageDir(digest)}
	}
	return tree, err
}

// List returns all items of a version and its packages, each folder before what it holds.
func (s *Store) List(digest string) ([]Item, error) { return s.list(digest, s.Packages) }

// Shipped is List without the environments that were built.
func (s *Store) Shipped(digest string) ([]Item, error) { return s.list(digest, s.shippedPackages) }

func (s *Store) list(digest string, packagesOf func(string) (map[string]string, error)) ([]Item, error) {
	packages, err := packagesOf(digest)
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
