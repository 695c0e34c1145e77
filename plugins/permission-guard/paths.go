package main

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Past these limits the system refuses a path.
const (
	maxPath  = 4096
	maxLinks = 40
)

var percentEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// leadsInto reports whether file may be, or be inside, a path that one of the patterns matches.
func leadsInto(file string, patterns []string) bool {
	files := resolvedPaths(file)
	for _, named := range pathsInURI(file) {
		files = append(files, resolvedPaths(named)...)
	}
	return slices.ContainsFunc(files, func(file string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return inside(file, pattern) })
	})
}

// pathsInURI lists the paths that a tool may take a file: URI for. One that just
// drops the scheme keeps the host, the query and the escapes.
func pathsInURI(uri string) (paths []string) {
	scheme, rest, _ := strings.Cut(uri, ":")
	if !strings.EqualFold(strings.TrimSpace(scheme), "file") {
		return nil
	}
	whole := strings.TrimPrefix(rest, "//")
	uriPath := strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(rest)
	uriPath, _, _ = strings.Cut(uriPath, "#")
	uriPath, _, _ = strings.Cut(uriPath, "?")
	if afterSlashes, hasHost := strings.CutPrefix(uriPath, "//"); hasHost {
		_, uriPath, _ = strings.Cut(afterSlashes, "/")
		uriPath = "/" + uriPath
	}
	return []string{whole, unescape(whole), unescape(uriPath)}
}

// unescape goes on past a stray %, as most tools do.
func unescape(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		plain, _ := url.PathUnescape(escape)
		return plain
	})
}

// resolvedPaths lists where a path can lead: tools take ".." out before or after they follow links.
func resolvedPaths(file string) []string {
	if home, err := os.UserHomeDir(); err == nil && (file == "~" || strings.HasPrefix(file, "~/")) {
		file = home + file[1:]
	}
	clean := path.Clean(file)
	found := []string{clean, followLinks(clean)}
	if file != clean {
		found = append(found, followLinks(file))
	}
	return slices.Compact(found)
}

// followLinks resolves an absolute path. Unlike filepath.EvalSymlinks, it also
// follows a link to a file that a write would create.
func followLinks(file string) string {
	if !path.IsAbs(file) || len(file) > maxPath {
		return path.Clean(file)
	}
	resolved, rest := "/", strings.Split(file, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if errors.Is(err, fs.ErrNotExist) && !slices.Contains(rest, "..") {
			return path.Join(next, path.Join(rest...))
		}
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
		links++
	}
	return resolved
}

// inside reports whether file is at or below a path that pattern matches.
func inside(file, pattern string) bool {
	names, globs := segments(file), segments(pattern)
	if !path.IsAbs(pattern) {
		for i := range names {
			if beginsWith(names[i:], globs) {
				return true
			}
		}
	}
	if !path.IsAbs(file) {
		// Only the tool knows where a relative path starts, so it could be any
		// folder on the way to the pattern.
		for i := range globs {
			if beginsWith(names, globs[i:]) {
				return true
			}
		}
	}
	return beginsWith(names, globs)
}

// segments splits a path into at most maxPath names, in lower case since macOS ignores case.
func segments(file string) (names []string) {
	for name := range strings.SplitSeq(strings.ToLower(file), "/") {
		if len(names) == maxPath {
			break
		}
		if name != "" && name != "." && name != ".." {
			names = append(names, name)
		}
	}
	return names
}

func beginsWith(names, globs []string) bool {
	return len(names) >= len(globs) && slices.EqualFunc(globs, names[:len(globs)], func(glob, name string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}
