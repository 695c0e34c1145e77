package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/snapshot"
)

const (
	maxName = 255
	maxPath = 2048
	// maxHeaders bounds what an archive holds beside the content of its files.
	maxHeaders = 512 << 20
)

// Invalid says what is wrong with an archive, as opposed to the disk.
type Invalid struct{ error }

func invalid(format string, args ...any) error { return Invalid{fmt.Errorf(format, args...)} }

// Extract writes an archive that anybody may have made into the empty folder dir.
// It reads all of it once before it writes anything.
func Extract(ctx context.Context, packed []byte, dir string) error {
	if len(packed) > MaxSize {
		return Invalid{ErrTooLarge}
	}
	check := checker{isDir: map[string]bool{".": true}}
	if err := each(ctx, packed, check.entry); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return each(ctx, packed, func(header *tar.Header, content io.Reader) error {
		err := create(root, header, content)
		if errors.Is(err, fs.ErrExist) {
			return invalid("its entry %s has the same path as another on this file system", jsondoc.Describe(header.Name))
		}
		return err
	})
}

func each(ctx context.Context, packed []byte, visit func(*tar.Header, io.Reader) error) error {
	damaged := func(err error) error { return invalid("its archive is damaged or cut short: %v", err) }
	expanded, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return damaged(err)
	}
	stream := io.LimitReader(expanded, snapshot.SourceLimits.Bytes+maxHeaders)
	for reader := tar.NewReader(stream); ctx.Err() == nil; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			if _, err := io.Copy(io.Discard, stream); err != nil { // the checksum comes last
				return damaged(err)
			}
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the checker names that path
			return damaged(err)
		}
		if err := visit(header, reader); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// A checker admits only what Write could have made.
type checker struct {
	isDir map[string]bool // by the path of each entry so far
	bytes int64
	names int
}

func (c *checker) entry(header *tar.Header, _ io.Reader) error {
	const maxNames = 32 << 20 // they are held in memory
	limits := snapshot.SourceLimits
	if fault := c.fault(header); fault != "" {
		return invalid("its entry %s %s", jsondoc.Describe(header.Name), fault)
	}
	if c.names += len(header.Name) + len(header.Linkname); len(c.isDir) > limits.Entries || c.names > maxNames {
		return invalid("it holds more than the limit of %d files and folders, or %d MiB of their names", limits.Entries, maxNames>>20)
	}
	if c.bytes += min(header.Size, limits.Bytes+1); c.bytes > limits.Bytes {
		return invalid("it expands to more than the limit of %d GiB", limits.Bytes>>30)
	}
	c.isDir[header.Name] = header.Typeflag == tar.TypeDir
	return nil
}

func (c *checker) fault(header *tar.Header) string {
	name, target := header.Name, header.Linkname
	_, taken := c.isDir[name]
	switch {
	case !filepath.IsLocal(name) || path.Clean(name) != name || strings.ContainsRune(name+target, 0):
		return "is no plain path inside the folder"
	case len(name) > maxPath || len(target) > maxPath || len(path.Base(name)) > maxName:
		return fmt.Sprintf("has a path of more than %d bytes, or a name of more than %d", maxPath, maxName)
	case taken:
		return "has the same path as another"
	case !c.isDir[path.Dir(name)]:
		return "is in no folder of the archive"
	case header.Typeflag == tar.TypeSymlink:
		// A clean target climbs only at its start, through real folders. So no chain of links leads out either.
		if path.IsAbs(target) || path.Clean(target) != target || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
			return "is a link that leads out of the folder"
		}
	case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir || header.Size < 0:
		return "is no file, folder or link"
	}
	if header.Typeflag != tar.TypeReg && header.Size != 0 {
		return "has content, and is no file"
	}
	return ""
}

func create(root *os.Root, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(header.Name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(header.Mode&0o100))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
