package snapshot

import (
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// stamp changes when a file's content does. It needs ctime, because cp -p and
// rsync --inplace can keep all the rest.
type stamp struct {
	device, inode      uint64
	size, mtime, ctime int64
}

func stampOf(info *unix.Stat_t) stamp {
	return stamp{uint64(info.Dev), info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano()}
}

// reliable reports whether a write after now must change the stamp. A write within
// the same tick of the file system's clock would not.
func (s stamp) reliable(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.ctime%int64(time.Second) == 0 {
		tick = 2 * time.Second // the file system keeps no fractions
	}
	return now.Sub(time.Unix(0, s.ctime)) > tick
}

// A seenFile is a file or directory as a snapshot found it.
type seenFile struct {
	path   string
	follow bool // it stands for what a link there leads to
	stamp  stamp
}

func stat(path string, follow bool, info *unix.Stat_t) error {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if follow {
		flags = 0
	}
	for {
		switch err := unix.Fstatat(unix.AT_FDCWD, path, info, flags); err {
		case nil:
			return nil
		case unix.EINTR:
		default:
			return &fs.PathError{Op: "stat", Path: path, Err: err}
		}
	}
}

// Unchanged reports, without opening anything, whether the folder is known to
// be as it was, config.json and the names of what is left out included.
func (s *Snapshot) Unchanged() bool {
	var info unix.Stat_t
	changed := func(f seenFile) bool {
		return !f.stamp.reliable(s.began) || stat(f.path, f.follow, &info) != nil || stampOf(&info) != f.stamp
	}
	// The packages come last: they are many, and seldom what changed.
	return s.Tree != nil && !slices.ContainsFunc(s.seen.own, changed) && !slices.ContainsFunc(s.seen.packages, changed)
}
