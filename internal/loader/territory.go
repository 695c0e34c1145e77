package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

// territory knows what one confined plugin must be kept from. Its paths are
// free of links, but for sourceDir.
type territory struct {
	sourceDir, own string
	state          string
	tokens         []string // they may be links that leave the state folder
	directories    []string
}

func (l *Loader) territory(policy Sandbox, sourceDir string) territory {
	t := territory{sourceDir: sourceDir, own: realpath.Of(sourceDir), state: realpath.Of(l.store.Dir())}
	for _, token := range []store.AccessFile{store.Token, store.CallToken} {
		t.tokens = append(t.tokens, realpath.Of(filepath.Join(t.state, string(token))))
	}
	for _, dir := range append([]string{filepath.Dir(sourceDir)}, policy.Directories...) {
		if dir, err := filepath.Abs(dir); err == nil {
			t.directories = append(t.directories, realpath.Of(dir))
		}
	}
	return t
}

// objection says why a path, free of links, cannot be granted, or is "".
func (t territory) objection(path string, write bool) string {
	covers := func(inner string) bool { return realpath.Within(inner, path) }
	switch {
	case covers(t.state):
		return "contains the state folder, " + t.state
	case realpath.Within(path, t.state):
		return "is in the state folder"
	case slices.ContainsFunc(t.tokens, covers):
		return "contains a token"
	case write && covers(t.own):
		return "would let the plugin rewrite its own manifest"
	case realpath.Within(path, t.own):
		return ""
	}
	for _, dir := range t.directories {
		// Names that start with "_" hold no plugins, so that is where shared files go.
		shared := !write && strings.HasPrefix(path, filepath.Join(dir, "_"))
		if covers(dir) || realpath.Within(path, dir) && !shared {
			return "reaches other plugins' files in " + dir
		}
	}
	return ""
}

// resolve returns where the paths of a grant lead, if all of them can be granted.
func (t territory) resolve(g Grant) (access sandbox.Access, err error) {
	for _, open := range sandbox.SystemFiles() {
		if realpath.Within(t.state, open) {
			return access, fmt.Errorf("the state folder is in %s, which every confined plugin can read: move it", open)
		}
	}
	var writable []string
	for _, written := range g.Write {
		writable = append(writable, t.absolute(written))
	}
	for i, written := range slices.Concat(g.Write, g.Read) {
		path, write := t.absolute(written), i < len(g.Write)
		if realpath.Within(filepath.Dir(path), writable...) && path != "/" {
			continue // covered already, and the plugin could have made it a link
		}
		real := realpath.Of(path)
		objection := t.objection(real, write)
		switch {
		case !filepath.IsAbs(path):
			objection = "cannot be found, since HOME is not set"
		case objection == "" && realpath.Within(path, t.sourceDir, t.own) && !realpath.Within(real, t.own):
			objection = "is a link that leaves the plugin's folder"
		}
		if objection != "" {
			return access, fmt.Errorf("the path %q cannot be granted, because it %s: name a narrower or another path", written, objection)
		}
		if write {
			access.Write = append(access.Write, real)
		} else {
			access.Read = append(access.Read, real)
		}
	}
	access.Network = g.Network
	return access, nil
}

func (t territory) absolute(written string) string {
	if written == "~" || strings.HasPrefix(written, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, written[1:])
		}
		return written
	}
	if filepath.IsAbs(written) {
		return filepath.Clean(written)
	}
	return filepath.Join(t.sourceDir, written)
}

// checkLinks looks at the two files that the host reads for a plugin. Neither
// may be under its control, and the config may show it only what it could read.
func (t territory) checkLinks(access sandbox.Access) error {
	for _, name := range []string{manifest.FileName, manifest.ConfigFileName} {
		file := filepath.Join(t.sourceDir, name)
		for _, hop := range append(linkHops(file), file) {
			for ; hop != filepath.Dir(hop); hop = filepath.Dir(hop) {
				if realpath.Within(realpath.Of(hop), access.Write...) {
					return fmt.Errorf("%s leads through %s, which the plugin may write to: keep the two apart", file, hop)
				}
			}
		}
	}
	config := filepath.Join(t.sourceDir, manifest.ConfigFileName)
	target := realpath.Of(config)
	if objection := t.objection(target, false); objection != "" {
		return fmt.Errorf("%s is a link to a file that %s: remove the link", config, objection)
	}
	if !realpath.Within(target, t.own) && !realpath.Within(target, access.Read...) {
		return fmt.Errorf(`%s is a link to %s, which the plugin may not read: add that path to "read" in its permissions, or replace the link with a file`, config, target)
	}
	return nil
}

// missing returns the paths that do not exist.
func missing(paths []string) (absent []string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			absent = append(absent, path)
		}
	}
	return absent
}
