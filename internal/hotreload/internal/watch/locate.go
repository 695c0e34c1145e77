package watch

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// everyName stands for all the entries of a directory.
const everyName = ""

// listener is one owner's interest in a directory, or in one name in it.
type listener struct {
	owner string
	dir   string // a path without links
	name  string
	shown string // with everyName: dir as the owner spells it
}

type identity struct{ device, inode uint64 }

func identify(path string) (id identity, isDir bool) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return identity{}, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino}, true
}

// wish is a listener, with the directory that its path named just now.
type wish struct {
	listener
	id identity
}

// locate lists what tells an owner of changes to dirs: their entries, their
// own names in their parents, and each link on the way to them.
func locate(owner string, dirs []string) (wishes []wish) {
	want := func(l listener) {
		if id, isDir := identify(l.dir); isDir {
			wishes = append(wishes, wish{l, id})
		}
	}
	for _, dir := range dirs {
		end, links := resolve(dir)
		for _, path := range append(links, end) {
			want(listener{owner: owner, dir: filepath.Dir(path), name: filepath.Base(path)})
		}
		want(listener{owner: owner, dir: end, name: everyName, shown: dir})
	}
	return wishes
}

// resolve follows an absolute path to its end, or to the first part that is
// missing or no directory, and also returns the links that it passed.
func resolve(path string) (end string, links []string) {
	const longestChain = 40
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
		if err != nil || len(links) == longestChain {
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
