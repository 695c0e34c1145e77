package watch

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const allEntries = ""

// listener subscribes a key to the events of one entry of a directory, or of all.
type listener struct {
	key   string
	dir   string // a path without links
	name  string
	alias string // with allEntries: dir as Target.Dirs has it, links included
}

// fileID identifies a directory, whatever its path.
type fileID struct{ device, inode uint64 }

func statDir(path string) (id fileID, isDir bool) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return fileID{}, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino}, true
}

// watchRequest is a listener to add, with the directory that is now at its path.
type watchRequest struct {
	listener
	id fileID
}

// requestsFor lists the listeners that a key needs to see every change to dirs: on
// their entries, on their own names in their parents, and on each link in their paths.
func requestsFor(key string, dirs []string) (requests []watchRequest) {
	add := func(l listener) {
		if id, isDir := statDir(l.dir); isDir {
			requests = append(requests, watchRequest{l, id})
		}
	}
	for _, dir := range dirs {
		end, links := resolve(dir)
		for _, path := range append(links, end) {
			add(listener{key: key, dir: filepath.Dir(path), name: filepath.Base(path)})
		}
		add(listener{key: key, dir: end, name: allEntries, alias: dir})
	}
	return requests
}

// resolve follows an absolute path to its end, or to the first part that is
// missing or no directory, and also returns the links that it passed.
func resolve(path string) (end string, links []string) {
	const maxLinks = 40
	end = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		end = filepath.Join(end, name)
		info, err := os.Lstat(end)
		if err == nil && info.IsDir() {
			continue
		}
		target, err := os.Readlink(end)
		if err != nil || len(links) == maxLinks {
			break
		}
		links = append(links, end)
		end, rest = filepath.Dir(end), target+"/"+rest
		if filepath.IsAbs(target) {
			end = "/"
		}
	}
	return end, links
}
