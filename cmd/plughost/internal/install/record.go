// Package install writes plugin folders from packages, repositories and bundles, and
// brings them up to date. A folder appears, or is replaced, in one step.
package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/runner"
)

// recordFile is no part of a version, so a change of it alone reloads nothing.
const recordFile = "plughost-source.json"

// record says where a folder came from. docs/adding.md describes its fields.
type record struct {
	Source  string `json:"source"`
	Ref     string `json:"ref,omitempty"`
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	Commit  string `json:"commit,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Program string `json:"program,omitempty"`

	With     []string                   `json:"with,omitempty"`
	Build    bool                       `json:"build,omitempty"`
	Packages map[runner.Registry]wanted `json:"packages,omitempty"`

	// Files has the hash of each file that an update replaces. All others are the user's.
	Files map[string]string `json:"files"`
}

// wanted is what is asked of a registry beside the source.
type wanted struct {
	Specs []string `json:"specs,omitempty"`
	runner.Options
}

// readRecord returns an empty record for a folder that has none.
func readRecord(dir string) (r record, err error) {
	path := filepath.Join(dir, recordFile)
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	// It lists every file of a repository, and so may be larger than jsondoc allows.
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if text, err = hujson.Standardize(append(text, '\n')); err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&r)
	}
	if err == nil {
		_, err = parseSource(r.Source)
	}
	for name := range r.Files {
		if !fs.ValidPath(name) {
			err = fmt.Errorf("%q is no path inside the folder", name)
		}
	}
	if err != nil {
		return r, fmt.Errorf("%s: %s; restore that file, or add the plugin anew", path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return r, nil
}

func indented(value any) []byte {
	var text bytes.Buffer
	encoder := jsondoc.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // a record, or what was JSON
	return text.Bytes()
}

func readFile(path string) ([]byte, error) {
	file, err := disk.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// hashOf covers what a version's digest does: the content, and whether it is a link or can be run.
// It is "" if nothing is there.
func hashOf(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case disk.Vanished(err):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return "link " + target, err
	case !info.Mode().IsRegular():
		return "no file", nil
	}
	file, err := disk.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err = io.Copy(sum, file); info.Mode()&0o100 != 0 {
		return fmt.Sprintf("executable %x", sum.Sum(nil)), err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// hashTree returns the hash of each file in dir, by its slash path.
func hashTree(dir string) (map[string]string, error) {
	hashes := map[string]string{}
	return hashes, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != recordFile {
			hashes[path], err = hashOf(filepath.Join(dir, path))
		}
		return err
	})
}
