// Package archive carries a version's files to another machine, as a tar file
// in gzip. Equal trees give equal bytes: it has no times, owners or modes but
// the executable bit.
package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// MaxSize bounds an archive, in bytes.
const MaxSize = 64 << 20

var errTooLarge = fmt.Errorf("packed, it is larger than the limit of %d MiB for an upload", MaxSize>>20)

// Write packs a tree. It fails with versions.ErrChanged if a file no longer matches its entry.
func Write(tree *versions.Tree) ([]byte, error) {
	entries, check := tree.AllEntries(), newChecker()
	for _, entry := range entries {
		if err := check.admit(headerOf(entry)); err != nil {
			return nil, err
		}
	}
	var packed boundedBuffer
	compressor := gzip.NewWriter(&packed)
	writer := tar.NewWriter(compressor)
	write := func(entry versions.Entry) error {
		if err := writer.WriteHeader(headerOf(entry)); err != nil || entry.Kind == versions.Directory || entry.Kind == versions.Link {
			return err
		}
		return writeContent(writer, filepath.Join(tree.Source, entry.Path), entry)
	}
	var err error
	for i := 0; err == nil && i < len(entries); i++ {
		err = write(entries[i])
	}
	switch err = cmp.Or(err, writer.Close(), compressor.Close()); {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf(`%w (the largest part is %s): move data out of the folder, or list it under "ignore" in the manifest`, err, largestPart(entries))
	case err != nil:
		return nil, err
	}
	return packed.Bytes(), nil
}

func largestPart(entries []versions.Entry) string {
	sizes, largest := map[string]int64{}, ""
	for _, entry := range entries {
		top, _, _ := strings.Cut(entry.Path, "/")
		if sizes[top] += entry.Size; sizes[top] > sizes[largest] {
			largest = top
		}
	}
	return fmt.Sprintf("%q, with %d MiB", largest, sizes[largest]>>20)
}

// headerOf uses GNU's format, in which a name is bytes of any length and encoding.
func headerOf(entry versions.Entry) *tar.Header {
	header := &tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Name: entry.Path, Mode: 0o755, Size: entry.Size}
	switch entry.Kind {
	case versions.Directory:
		header.Typeflag = tar.TypeDir
	case versions.Link:
		header.Typeflag, header.Linkname = tar.TypeSymlink, entry.Target
	case versions.File:
		header.Mode = 0o644
	}
	return header
}

func writeContent(to io.Writer, path string, entry versions.Entry) error {
	file, err := disk.OpenRegular(path)
	if disk.Vanished(err) || errors.Is(err, disk.ErrNotRegular) {
		return versions.ErrChanged
	} else if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(to, hash), file, entry.Size)
	if errors.Is(err, io.EOF) || err == nil && [sha256.Size]byte(hash.Sum(nil)) != entry.Sum {
		return versions.ErrChanged
	}
	return err
}

type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.Len()+len(p) > MaxSize {
		return 0, errTooLarge
	}
	return b.Buffer.Write(p)
}
