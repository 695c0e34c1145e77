package store

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// listingFile lies beside the files of a stored tree, and gives each one's hash.
const listingFile = "listing"

// sum is equal for items of the same kind and content. It is "" for no item.
type sum string

const dirSum = sum(Directory)

func sumOf(kind Kind, hash [sha256.Size]byte) sum {
	if kind == Directory {
		return dirSum
	}
	return sum(kind) + sum(hash[:])
}

// item is an entry of a listing.
type item struct {
	Path string
	Sum  sum

	source   string // the stored file
	tree     string // the folder of the version or package tree that holds it
	packaged bool
}

func (i item) kind() Kind { return Kind(i.Sum[0]) }

func listingOf(tree *Tree) []item {
	items := make([]item, len(tree.Entries))
	for i, entry := range tree.Entries {
		items[i] = item{Path: entry.Path, Sum: sumOf(entry.Kind, entry.Sum)}
	}
	return items
}

// list returns all items of a version, each folder before what it holds.
func (s *Store) list(digest string) ([]item, error) {
	packages, err := s.Packages(digest)
	if err != nil {
		return nil, err
	}
	all, err := s.readListing(s.path(versionsDir, digest))
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(packages)) {
		tree := s.path(packagesDir, packages[path])
		items, err := s.readListing(tree)
		if err != nil {
			return nil, err
		}
		all = append(all, item{Path: path, Sum: dirSum, source: tree + "/" + filesDir, tree: tree, packaged: true})
		for _, item := range items {
			item.Path, item.packaged = path+"/"+item.Path, true
			all = append(all, item)
		}
	}
	return all, nil
}

// readListing makes the listing anew if the tree lacks it.
func (s *Store) readListing(tree string) (items []item, err error) {
	file, files := filepath.Join(tree, listingFile), filepath.Join(tree, filesDir)
	if readGob(file, &items) != nil {
		if items, err = hashTree(files); err != nil {
			return nil, err
		}
		_ = writeGob(file, s.path(tempDir), items) // it only saves time
	}
	for i := range items {
		items[i].source, items[i].tree = files+"/"+items[i].Path, tree
	}
	return items, nil
}

func hashTree(root string) (items []item, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		found, err := hashItem(path, info)
		items = append(items, item{Path: path[len(root)+1:], Sum: found})
		return err
	})
	return items, err
}

func hashItem(path string, info fs.FileInfo) (sum, error) {
	switch kindOf(info) {
	case Directory:
		return dirSum, nil
	case Link:
		target, err := os.Readlink(path)
		return sumOf(Link, sha256.Sum256([]byte(target))), err
	}
	file, err := OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return sumOf(kindOf(info), [sha256.Size]byte(hash.Sum(nil))), err
}

// kindOf is 0 for a pipe, a socket or a device.
func kindOf(info fs.FileInfo) Kind {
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

// StoredDirs returns the folders that hold a version's files and its packages, for reading only.
func (s *Store) StoredDirs(digest string) ([]string, error) {
	packages, err := s.Packages(digest)
	dirs := []string{s.path(versionsDir, digest, filesDir)}
	for _, tree := range packages {
		dirs = append(dirs, s.path(packagesDir, tree, filesDir))
	}
	return dirs, err
}

// Content is a file or a link of a stored version.
type Content struct {
	Path     string
	Kind     Kind
	Packaged bool   // it is in a package folder
	StoredAt string // for reading only
}

// Contents lists the files and links of a version, those of its packages included.
func (s *Store) Contents(digest string) ([]Content, error) {
	items, err := s.list(digest)
	return contentsOf(items), err
}

func contentsOf(items []item) []Content {
	contents := make([]Content, 0, len(items))
	for _, item := range items {
		if item.kind() != Directory {
			contents = append(contents, Content{item.Path, item.kind(), item.packaged, item.source})
		}
	}
	return contents
}
