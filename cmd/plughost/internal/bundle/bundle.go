// Package bundle turns an MCP bundle, a .mcpb or .dxt file, into a plugin folder.
//
// The bundle's files go unchanged into a folder of their own, where the server runs.
// So it finds its own manifest.json and config.json, and not the plugin's.
package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// filesFolder is the folder of the plugin that holds the bundle's files.
const filesFolder = "bundle"

// Info says what was unpacked.
type Info struct {
	// Name and Version are the plugin's.
	Name, Version string
	// SHA256 is that of the file, in hex.
	SHA256 string
	// Notes are for the user. They may quote the bundle, and so hold any character.
	Notes []string
}

// Unpack writes the bundle in file into the empty folder dir, as a plugin called name,
// or by the bundle's name if that is "". After a failure dir is empty again.
func Unpack(file, dir, name string) (Info, error) {
	if found, err := os.ReadDir(dir); err != nil {
		return Info{}, err
	} else if len(found) > 0 {
		return Info{}, fmt.Errorf("%s is not empty", dir)
	}
	info, err := unpack(file, dir, name)
	if err == nil {
		return info, nil
	}
	written, _ := os.ReadDir(dir)
	for _, entry := range written {
		_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // the first error says more
	}
	return Info{}, fmt.Errorf("%s: %w", file, err)
}

func unpack(file, dir, name string) (Info, error) {
	source, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe is not to block
	if err != nil {
		return Info{}, jsondoc.WithoutPath(err)
	}
	defer source.Close()
	entries, err := readArchive(source)
	if err != nil {
		return Info{}, err
	}
	c, err := convert(entries, name)
	if err != nil {
		return Info{}, err
	}
	sum, files := sha256.New(), filepath.Join(dir, filesFolder)
	if _, err := io.Copy(sum, source); err != nil {
		return Info{}, err
	}
	if err := os.Mkdir(files, 0o755); err != nil {
		return Info{}, err
	}
	if err := extract(entries, files); err != nil {
		return Info{}, err
	}
	if err := c.write(dir); err != nil {
		return Info{}, err
	}
	m, err := manifest.ReadAs(dir, "")
	if err != nil {
		return Info{}, fmt.Errorf("it makes no valid plugin: %w", err)
	}
	return Info{Name: m.Name, Version: m.Version.String(), SHA256: fmt.Sprintf("%x", sum.Sum(nil)), Notes: c.notes}, nil
}

// manifestOf returns the text of the bundle's own manifest.
func manifestOf(entries []entry) ([]byte, error) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.path == manifest.FileName })
	if i < 0 {
		return nil, errors.New("it has no manifest.json at its top; make the bundle with `mcpb pack`")
	}
	text, err := entries[i].read(manifest.MaxFileSize)
	if err != nil {
		return nil, entries[i].errorf("cannot be unpacked: %v", err)
	}
	return text, nil
}

// write puts the plugin's own files beside the bundle's.
func (c *conversion) write(dir string) error {
	for _, name := range c.lifted {
		text, err := os.ReadFile(filepath.Join(dir, filesFolder, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range c.linked {
		if err := os.Symlink(filepath.Join(filesFolder, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if c.program != "" { // an archive made on Windows has no modes
		if err := os.Chmod(filepath.Join(dir, filesFolder, c.program), 0o755); err != nil {
			return err
		}
	}
	if c.plugin.ConfigSchema != nil { // its options may be secrets
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/"+manifest.ConfigFileName+"\n"), 0o644); err != nil {
			return err
		}
	}
	file, err := os.Create(filepath.Join(dir, manifest.FileName))
	if err != nil {
		return err
	}
	encoder := jsondoc.NewEncoder(file)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(c.plugin), file.Close())
}
