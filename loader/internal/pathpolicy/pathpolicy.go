// Package pathpolicy decides which paths a confined plugin may be granted: none
// that reaches the state folder, a token, a private file, or the files of another plugin.
package pathpolicy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
	"github.com/plughost/plughost/manifest"
)

// Policy is the path policy for one plugin. Its paths are free of links, except sourceDir.
type Policy struct {
	sourceDir, own string // the plugin's folder
	state          string
	tokens         []string // they may be links that leave the state folder
	privateFiles   []string
	directories    []string
}

// New returns the Policy for the plugin in sourceDir, given the directories that hold plugins.
func New(sourceDir, stateDir string, directories []string, privateFiles ...string) Policy {
	p := Policy{sourceDir: sourceDir, own: realpath.Of(sourceDir), state: realpath.Of(stateDir)}
	for _, token := range []statedir.AccessFile{statedir.Token, statedir.CallToken} {
		p.tokens = append(p.tokens, realpath.Of(filepath.Join(p.state, string(token))))
	}
	for _, file := range privateFiles {
		if file, err := filepath.Abs(file); err == nil {
			p.privateFiles = append(p.privateFiles, realpath.Of(file))
		}
	}
	for _, dir := range append([]string{filepath.Dir(sourceDir)}, directories...) {
		if dir, err := filepath.Abs(dir); err == nil {
			p.directories = append(p.directories, realpath.Of(dir))
		}
	}
	return p
}

// Private reports whether a path, free of links, must not even be read.
func (p Policy) Private(path string) bool { return p.objection(path, false) != "" }

// isDeployed reports whether the plugin's folder is the one that the state folder has for it.
func (p Policy) isDeployed() bool {
	return filepath.Dir(p.own) == filepath.Join(p.state, statedir.Deployed)
}

// objection says why a path, free of links, cannot be granted, or is "".
func (p Policy) objection(path string, write bool) string {
	covers := func(inner string) bool { return realpath.Within(inner, path) }
	switch {
	case covers(p.state):
		return "contains the state folder, " + p.state
	case realpath.Within(path, p.state) && !(p.isDeployed() && realpath.Within(path, p.own)):
		return "is in the state folder"
	case slices.ContainsFunc(p.tokens, covers):
		return "contains a token"
	case slices.ContainsFunc(p.privateFiles, covers):
		return "contains the host's private file " + p.privateFiles[slices.IndexFunc(p.privateFiles, covers)]
	case write && covers(p.own):
		return "would let the plugin rewrite its own manifest"
	case realpath.Within(path, p.own):
		return ""
	}
	for _, dir := range p.directories {
		// Names that start with "_" hold no plugins, so that is where shared files go.
		shared := !write && strings.HasPrefix(path, filepath.Join(dir, "_"))
		if covers(dir) || realpath.Within(path, dir) && !shared {
			return "reaches other plugins' files in " + dir
		}
	}
	return ""
}

// Resolve returns where paths lead, if all of them can be granted.
func (p Policy) Resolve(network bool, readable, writable []string) (access sandbox.Access, err error) {
	for _, open := range sandbox.SystemFiles() {
		if realpath.Within(p.state, open) {
			return access, fmt.Errorf("the state folder is in %s, which every confined plugin can read: move it", open)
		}
		for _, file := range p.privateFiles {
			if realpath.Within(file, open) {
				return access, fmt.Errorf("the host's private file %s is in %s, which every confined plugin can read: move it", file, open)
			}
		}
	}
	covered := p.Absolute(writable)
	for i, written := range slices.Concat(writable, readable) {
		path, write := p.absolute(written), i < len(writable)
		if realpath.Within(filepath.Dir(path), covered...) && path != "/" {
			continue // covered already, and the plugin could have made it a link
		}
		real := realpath.Of(path)
		objection := p.objection(real, write)
		switch {
		case !filepath.IsAbs(path):
			objection = "cannot be found, since HOME is not set"
		case objection == "" && realpath.Within(path, p.sourceDir, p.own) && !realpath.Within(real, p.own):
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
	access.Network = network
	return access, nil
}

// Absolute returns the paths that a manifest or a grant means. It follows no links.
func (p Policy) Absolute(written []string) (paths []string) {
	for _, path := range written {
		paths = append(paths, p.absolute(path))
	}
	return paths
}

func (p Policy) absolute(written string) string {
	if written == "~" || strings.HasPrefix(written, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, written[1:])
		}
		return written
	}
	if filepath.IsAbs(written) {
		return filepath.Clean(written)
	}
	return filepath.Join(p.sourceDir, written)
}

// CheckLinks checks the two files that the host reads for a plugin. Neither
// may be under its control, and the config may show it only what it could read.
func (p Policy) CheckLinks(access sandbox.Access) error {
	for _, name := range []string{manifest.FileName, manifest.ConfigFileName} {
		file := filepath.Join(p.sourceDir, name)
		for _, hop := range append(realpath.Hops(file), file) {
			for ; hop != filepath.Dir(hop); hop = filepath.Dir(hop) {
				if realpath.Within(realpath.Of(hop), access.Write...) {
					return fmt.Errorf("%s leads through %s, which the plugin may write to: keep the two apart", file, hop)
				}
			}
		}
	}
	config := filepath.Join(p.sourceDir, manifest.ConfigFileName)
	target := realpath.Of(config)
	if objection := p.objection(target, false); objection != "" {
		return fmt.Errorf("%s is a link to a file that %s: remove the link", config, objection)
	}
	if !realpath.Within(target, p.own) && !realpath.Within(target, access.Read...) {
		return fmt.Errorf(`%s is a link to %s, which the plugin may not read: add that path to "read" in its permissions, or replace the link with a file`, config, target)
	}
	return nil
}
