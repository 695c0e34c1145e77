package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/versions"
)

// archiveOf writes no content, so a file that should have some must come last.
func archiveOf(headers ...tar.Header) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	writer := tar.NewWriter(compressor)
	for _, header := range headers {
		writer.WriteHeader(&header)
	}
	writer.Close()
	compressor.Close()
	return packed.Bytes()
}

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func TestCheckRefuses(t *testing.T) {
	for _, c := range []struct {
		want   string
		packed []byte
	}{
		{"no plain path", archiveOf(tar.Header{Name: "../a"})},
		{"no plain path", archiveOf(tar.Header{Name: "/a"})},
		{"no plain path", archiveOf(tar.Header{Name: "a/../b"})},
		{"same path", archiveOf(tar.Header{Name: "a"}, link("a", "b"))},
		{"same path", archiveOf(link(".", "b"))},
		{"in no folder", archiveOf(link("a", "."), tar.Header{Name: "a/b"})},
		{"leads out", archiveOf(link("a", "/b"))},
		{"leads out", archiveOf(link("a", ".."))},
		{"leads out", archiveOf(link("a", "."), link("b", "a/.."))},
		{"no file, folder or link", archiveOf(tar.Header{Typeflag: tar.TypeLink, Name: "a", Linkname: "b"})},
		{"no file, folder or link", archiveOf(tar.Header{Typeflag: tar.TypeFifo, Name: "a"})},
		{"a name of more than 255", archiveOf(tar.Header{Name: strings.Repeat("a", 256)})},
		{"more than the limit of 1 GiB", archiveOf(tar.Header{Name: "a", Size: 1<<30 + 1})},
		{"cut short", archiveOf(tar.Header{Name: "a", Size: 1})},
		{"cut short", nil},
		{"limit of 64 MiB", make([]byte, MaxSize+1)},
	} {
		if _, err := Check(t.Context(), c.packed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestWriteFindsAFileChanged(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/a", []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, entry := range []versions.Entry{{Path: "a", Size: 3}, {Path: "a", Size: 4}, {Path: "gone"}} {
		entry.Kind = versions.File
		if _, err := Write(&versions.Tree{Source: dir, Entries: []versions.Entry{entry}}); !errors.Is(err, versions.ErrChanged) {
			t.Errorf("%s of %d bytes: got %v", entry.Path, entry.Size, err)
		}
	}
}
