package workcopy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// baselineFile lies beside the files of a working copy, out of its process's reach.
const baselineFile = "baseline"

// baseline says what the host put in a working copy. All that differs from it
// was written by the plugin.
//
// It is stored as gob, so the names of its fields, and of theirs, are part of the format.
type baseline struct {
	Digest string
	Serial int // higher for a later copy of the same name
	Made   time.Time
	// Dir and Source are the paths that the files were adapted to.
	Dir, Source string
	// Inode is that of the folder. It tells the copy from one that a backup has restored.
	Inode uint64
	// Linked says that the disk was full, so that files and folders may be links into the store.
	Linked bool
	// Packaged says that the version has package folders.
	Packaged bool
	// Built names the environments that the host had built for the version.
	Built string

	// Files holds, by path, all that the host put there.
	Files map[string]placed
	// Earlier remembers, for a rollback, what the plugin did to files that only other versions ship.
	Earlier map[string]edit
	// Shared holds the files that came from a copy whose process was still running.
	Shared map[string]sharedFile

	// Data holds the files among packages that were the plugin's own when it last started.
	// An installation since then must not make them look like its work.
	Data []string
	// Strays holds the version's files that are left out, in favour of the plugin's.
	Strays []string
	// Had holds, by digest, the first of the plugin's files as they were when that version last ran.
	Had map[string][]string
	// Borrowed holds the links that the host made to databases in another running copy.
	Borrowed []string
}

// placed is an item as the host put it in a copy.
type placed struct {
	Shipped versions.Sum // as the author made it
	Content versions.Sum // differs if the host adapted it
	Stamp   stamp
}

// edit is a change or a deletion of a file that the author shipped.
type edit struct {
	Base    versions.Sum // what was shipped
	Deleted bool
}

// sharedFile is a file as it was in both copies when the new one got it.
type sharedFile struct {
	From         int   // the serial of the running copy
	Theirs, Ours stamp // there, and here
}

// stamp changes when a file is written or replaced. It leaves out ctime, which a new hard link changes.
type stamp struct {
	Kind        versions.Kind
	Inode       uint64
	Size, Mtime int64
}

// stampOf is zero for nil, which stands for a missing file.
func stampOf(info fs.FileInfo) stamp {
	if info == nil {
		return stamp{}
	}
	return stamp{versions.KindOf(info), info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()}
}

// workCopy is a folder that holds a baseline and the files that it describes.
type workCopy struct {
	baseline
	dir          string
	running      bool     // a process may be writing in it
	program      []string // see Request
	acceptsLinks bool     // see Copy.ShareDatabases
}

// isProgram reports whether a path must stay as the author shipped it.
func (c *workCopy) isProgram(path string) bool {
	shipped := c.Files[path].Shipped
	return slices.Contains(c.program, path) && shipped != "" && shipped != versions.DirSum
}

func readCopy(dir string) (*workCopy, error) {
	c := &workCopy{dir: dir}
	return c, disk.ReadGob(filepath.Join(dir, baselineFile), &c.baseline)
}

func (m *Manager) saveBaseline(c *workCopy) error {
	return m.dir.WithReserve(func() error { return disk.WriteGob(filepath.Join(c.dir, baselineFile), m.dir.Temp(), c.baseline) })
}

func (c *workCopy) files() string { return c.dir + "/" + versions.FilesDir }

func (c *workCopy) path(relative string) string { return c.files() + "/" + relative }

func (c *workCopy) stamp(relative string) stamp {
	info, _ := os.Lstat(c.path(relative))
	return stampOf(info)
}

// base returns the author's file from which the plugin's own at that path descends.
func (c *workCopy) base(relative string) versions.Sum {
	if file, ok := c.Files[relative]; ok {
		return file.Shipped
	}
	return c.Earlier[relative].Base
}

// untouched reports whether a path is missing, or is what the host put there.
func (c *workCopy) untouched(relative string) bool {
	now := c.stamp(relative)
	return now == stamp{} || now == c.Files[relative].Stamp
}

// asShipped reports whether a path is missing, or has the content that the version gave it.
func (c *workCopy) asShipped(relative string) bool {
	content, err := versions.ReadSum(c.path(relative))
	return disk.Vanished(err) || err == nil && content == c.Files[relative].Content
}

// fromBackup reports whether the folder is not the one that the host made, but a copy of it.
func (c *workCopy) fromBackup() bool { return c.stamp(".").Inode != c.Inode }
