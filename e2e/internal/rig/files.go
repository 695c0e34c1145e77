package rig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Path returns the absolute path of a name in the working folder.
func (h *Host) Path(name string) string { return filepath.Join(h.Dir, name) }

// Read returns a file's text, or "" if there is no such file.
func (h *Host) Read(name string) string {
	h.t.Helper()
	text, err := os.ReadFile(h.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		h.must(err)
	}
	return string(text)
}

// Write saves a file by rename, so that the host never sees half of it.
func (h *Host) Write(name, text string) {
	h.t.Helper()
	draft := filepath.Join(h.scratch(), "draft")
	h.must(os.WriteFile(draft, []byte(text), 0o644))
	h.must(os.MkdirAll(filepath.Dir(h.Path(name)), 0o755))
	h.must(os.Rename(draft, h.Path(name)))
}

// Edit replaces text that must be in the file.
func (h *Host) Edit(name, old, replacement string) {
	h.t.Helper()
	text := h.Read(name)
	Contains(h.t, text, old)
	h.Write(name, strings.ReplaceAll(text, old, replacement))
}

// Remove takes a file or folder away in one step, if it exists.
func (h *Host) Remove(name string) {
	h.t.Helper()
	if err := os.Rename(h.Path(name), filepath.Join(h.scratch(), "removed")); !errors.Is(err, fs.ErrNotExist) {
		h.must(err)
	}
}

// scratch returns a new folder that the host does not watch.
func (h *Host) scratch() string {
	h.t.Helper()
	dir, err := os.MkdirTemp(h.Path("scratch"), "")
	h.must(err)
	return dir
}
