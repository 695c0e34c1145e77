package snapshot

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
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

// file is an entry that waits for its hash.
type file struct {
	tree  *versions.Tree
	index int
	stamp stamp
}

// hashFiles fills in each file's sum, and returns the sums that the next call
// may trust. The stamps were taken after began.
func hashFiles(files []file, known map[stamp][sha256.Size]byte, began time.Time) (map[stamp][sha256.Size]byte, error) {
	sums := make(map[stamp][sha256.Size]byte, len(files))
	buffer := make([]byte, 32<<10)
	var failure error
	for _, f := range files {
		entry := &f.tree.Entries[f.index]
		sum, ok := known[f.stamp]
		if !ok {
			var err error
			if sum, err = hashFile(f.tree.Source+"/"+entry.Path, entry.Size, buffer); err != nil {
				// A file that has just gone keeps a sum that no copy can match.
				if failure == nil && !disk.Vanished(err) && !errors.Is(err, disk.ErrNotRegular) {
					failure = err
				}
				continue
			}
		}
		entry.Sum = sum
		if f.stamp.reliable(began) {
			sums[f.stamp] = sum
		}
	}
	return sums, failure
}

func hashFile(path string, size int64, buffer []byte) (sum [sha256.Size]byte, err error) {
	file, err := disk.OpenRegular(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, io.LimitReader(file, size), buffer)
	return [sha256.Size]byte(hash.Sum(nil)), err
}
