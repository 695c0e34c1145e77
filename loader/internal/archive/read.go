package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/snapshot"
)

// maxHeaders bounds what an archive holds beside the content of its files.
const maxHeaders = 512 << 20

// Checked is an archive that is whole, is within the limits, and has nothing that leads out of its folder.
type Checked struct {
	packed []byte
	sums   map[string]versions.Sum // of its files and links, by path
}

// Check reads an archive that anybody may have made, and writes nothing.
func Check(ctx context.Context, packed []byte) (*Checked, error) {
	if len(packed) > MaxSize {
		return nil, errTooLarge
	}
	a, check, buffer := &Checked{packed, map[string]versions.Sum{}}, newChecker(), make([]byte, 32<<10)
	return a, a.each(ctx, func(header *tar.Header, content io.Reader) error {
		if err := check.admit(header); err != nil {
			return err
		}
		switch kind := kindOf(header); kind {
		case versions.Link:
			a.sums[header.Name] = versions.SumOf(kind, sha256.Sum256([]byte(header.Linkname)))
		case versions.File, versions.Executable:
			hash := sha256.New()
			if _, err := io.CopyBuffer(hash, content, buffer); err != nil {
				return damaged(err)
			}
			a.sums[header.Name] = versions.SumOf(kind, [sha256.Size]byte(hash.Sum(nil)))
		}
		return nil
	})
}

func kindOf(header *tar.Header) versions.Kind {
	switch {
	case header.Typeflag == tar.TypeDir:
		return versions.Directory
	case header.Typeflag == tar.TypeSymlink:
		return versions.Link
	case header.Mode&0o111 != 0:
		return versions.Executable
	}
	return versions.File
}

// Holds reports whether the archive has the files and links of a version, and no others.
func (a *Checked) Holds(items []versions.Item) bool {
	items = versions.WithoutDirs(items)
	for _, item := range items {
		if a.sums[item.Path] != item.Sum {
			return false
		}
	}
	return len(items) == len(a.sums)
}

// Extract writes the archive into the empty folder dir.
func (a *Checked) Extract(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return a.each(ctx, func(header *tar.Header, content io.Reader) error {
		mode := fs.FileMode(0o600)
		switch kindOf(header) {
		case versions.Directory:
			return root.Mkdir(header.Name, 0o700)
		case versions.Link:
			return root.Symlink(header.Linkname, header.Name)
		case versions.Executable:
			mode = 0o700
		}
		file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

func damaged(err error) error { return fmt.Errorf("its archive is damaged or cut short (%v)", err) }

func (a *Checked) each(ctx context.Context, visit func(*tar.Header, io.Reader) error) error {
	expanded, err := gzip.NewReader(bytes.NewReader(a.packed))
	if err != nil {
		return damaged(err)
	}
	reader := tar.NewReader(io.LimitReader(expanded, snapshot.SourceLimits.Bytes+maxHeaders))
	for ctx.Err() == nil {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return checkEnd(expanded)
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the checker names that path
			return damaged(err)
		}
		if err := visit(header, reader); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// checkEnd reads on to gzip's checksum.
func checkEnd(rest io.Reader) error {
	const maxPadding = 1 << 20
	switch _, err := io.CopyN(io.Discard, rest, maxPadding); {
	case err == nil:
		return damaged(errors.New("it goes on after its end"))
	case !errors.Is(err, io.EOF):
		return damaged(err)
	}
	return nil
}
