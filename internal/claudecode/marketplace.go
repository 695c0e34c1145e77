package claudecode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/plughost/plughost/internal/jsondoc"
)

// maxDepth is how far below its marketplace a plugin is known to be listed.
const maxDepth = 4

// An Entry is a plugin that a marketplace lists.
type Entry struct {
	// Path is the plugin's folder in the marketplace, which may be ".". It is "" for a plugin that is elsewhere.
	Path string

	text, file []byte
}

// ReadMarketplace returns the entries of the marketplace in dir, and none if dir is no marketplace.
// It is read for each of its plugins, so it makes no nodes.
func ReadMarketplace(dir string) (entries []Entry, err error) {
	file := filepath.Join(dir, MarketplaceFile)
	source, err := jsondoc.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	const want = `an object whose "plugins" are a list`
	var list struct {
		Metadata struct{ PluginRoot string }
		Plugins  []json.RawMessage
	}
	if json.Unmarshal(source, &list) != nil { // it may have comments, or a BOM
		root, faults := jsondoc.ParseRequired(source, want)
		if root == nil {
			return nil, fmt.Errorf("%s:%d: %s", file, max(faults[0].Line, 1), faults[0].Message)
		} else if json.Unmarshal(root.JSON(), &list) != nil {
			return nil, fmt.Errorf("%s: want %s", file, want)
		}
	}
	for _, text := range list.Plugins {
		var entry struct{ Source string }
		_ = json.Unmarshal(text, &entry) // any other source is elsewhere
		entries = append(entries, Entry{pathOf(entry.Source, list.Metadata.PluginRoot), text, source})
	}
	return entries, nil
}

// node returns the entry with the lines that it has in its file, or nil.
func (e Entry) node() *jsondoc.Node {
	above := bytes.Count(e.file[:max(bytes.Index(e.file, e.text), 0)], []byte("\n"))
	node, _ := jsondoc.Parse(append(bytes.Repeat([]byte("\n"), above), e.text...))
	return node
}

func pathOf(written, base string) string {
	if written != "" && written != "." && !strings.Contains(written, "/") {
		written = path.Join(base, written)
	}
	if !filepath.IsLocal(written) || strings.Contains(written, ":") { // a colon is that of a URL
		return ""
	}
	return path.Clean(written)
}

// EntryFor returns the entry that a marketplace in or around dir has for that folder, and the
// marketplace's own folder. It is nil if there is none, or if several plugins share the folder.
func EntryFor(dir string) (entry *jsondoc.Node, home string) {
	home, _ = filepath.Abs(dir) // no marketplace is at ""
	relative := "."
	for range maxDepth + 1 {
		entries, _ := ReadMarketplace(home) // whoever scans the marketplace reports that
		for _, e := range entries {
			if e.Path == relative && entry != nil {
				return nil, ""
			} else if e.Path == relative {
				entry = e.node()
			}
		}
		if entry != nil {
			return entry, home
		}
		home, relative = filepath.Dir(home), path.Join(filepath.Base(home), relative)
	}
	return nil, ""
}
