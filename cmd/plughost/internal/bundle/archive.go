package bundle

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	// maxBytes bounds the archive, and what it expands to.
	maxBytes   = 1 << 30
	maxEntries = 100_000
	// maxDirectory bounds the archive's list of entries, which is held in memory.
	maxDirectory = 32 << 20
	// maxPath is the longest that Linux takes.
	maxPath = 4096
)

// An entry is a file, a folder or a link of an archive, under a name that stays inside it.
type entry struct {
	*zip.File
	path string
}

func readArchive(source *os.File) ([]entry, error) {
	info, err := source.Stat()
	if err := jsondoc.CheckRegular(info, err); err != nil {
		return nil, err
	}
	if info.Size() > maxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d GiB", maxBytes>>30)
	}
	reader := &rationedReader{source, maxDirectory}
	archive, err := zip.NewReader(reader, info.Size())
	switch {
	case reader.left < 0:
		return nil, tooManyEntries()
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // entriesOf names that path
		return nil, errors.New("it is no zip archive, or only part of one; download the bundle again")
	}
	reader.left = 2 * maxBytes // entries may overlap, and so be read many times
	return entriesOf(archive)
}

func tooManyEntries() error {
	return fmt.Errorf("it holds more than the limit of %d files and folders, or %d MiB of their names", maxEntries, maxDirectory>>20)
}

// A rationedReader fails once it has been asked for more bytes than were left.
type rationedReader struct {
	io.ReaderAt
	left int64
}

func (r *rationedReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errors.New("the archive's entries overlap")
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// entriesOf checks all that the archive's directory says, before anything is written.
func entriesOf(archive *zip.Reader) (entries []entry, _ error) {
	var size uint64
	paths := map[string]bool{} // of the entries, and of the folders that they imply
	for _, file := range archive.File {
		name := strings.ReplaceAll(file.Name, `\`, "/") // as some programs for Windows write it
		e := entry{file, path.Clean(name)}
		switch {
		case !filepath.IsLocal(name):
			return nil, e.errorf("leads out of the bundle's folder")
		case len(name) > maxPath:
			return nil, e.errorf("has a name of more than %d bytes", maxPath)
		case file.Flags&1 != 0:
			return nil, e.errorf("is encrypted")
		case file.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil, e.errorf("is no file, folder or link")
		}
		// Reading an entry fails as soon as it yields more than this size.
		if size += min(file.UncompressedSize64, maxBytes+1); size > maxBytes {
			return nil, fmt.Errorf("it expands to more than the limit of %d GiB", maxBytes>>30)
		}
		for at := e.path; at != "." && !paths[at]; at = path.Dir(at) {
			paths[at] = true
		}
		if len(entries) >= maxEntries || len(paths) > maxEntries {
			return nil, tooManyEntries()
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("its entry %s %s", jsondoc.Describe(e.Name), fmt.Sprintf(format, args...))
}

func (e entry) isLink() bool { return e.Mode()&fs.ModeSymlink != 0 }

// extract writes the entries into dir. Links come last, so no file is written through one.
func extract(entries []entry, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, links := range []bool{false, true} {
		for _, e := range entries {
			if e.isLink() != links {
				continue
			}
			if err := e.write(root); errors.Is(err, fs.ErrExist) {
				return e.errorf("has the same path as another")
			} else if err != nil {
				return e.errorf("cannot be unpacked: %v", jsondoc.WithoutPath(err))
			}
		}
	}
	for _, e := range entries {
		if e.isLink() && !staysInside(root, e.path) {
			return e.errorf("is a link that leads out of the bundle's folder, or in a circle")
		}
	}
	return nil
}

// staysInside follows a link, which may lead to nothing, as those to a pruned package do.
func staysInside(root *os.Root, link string) bool {
	target, _ := root.Readlink(link)
	_, err := root.Stat(link)
	return err == nil || errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(path.Join(path.Dir(link), target))
}

func (e entry) write(root *os.Root) error {
	if e.Mode().IsDir() || strings.HasSuffix(e.Name, `\`) {
		return root.MkdirAll(e.path, 0o755)
	}
	if err := root.MkdirAll(path.Dir(e.path), 0o755); err != nil {
		return err
	}
	if e.isLink() {
		target, err := e.read(maxPath)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), e.path)
	}
	content, err := e.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := root.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|e.Mode()&0o111)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// read returns the content, up to one byte past the limit.
func (e entry) read(limit int64) ([]byte, error) {
	content, err := e.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit+1))
}
