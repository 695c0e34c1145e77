package versions

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"

	"github.com/plughost/plughost/internal/disk"
)

// Kind tells files, links and folders apart.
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

// Entry is a file, link or folder of a Tree.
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

// Sum is equal for items of the same kind and content. It is "" for no item.
type Sum string

// DirSum is the Sum of every folder.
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
