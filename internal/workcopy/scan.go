package workcopy

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// compareLimit is the size above which a file with a new time counts as changed, without being read.
const compareLimit = 1 << 20

// writes is how a working copy differs from its baseline.
type writes struct {
	written []string // sorted; a new folder stands for all that it holds
	deleted []string // sorted
	// stale says that the copy differs also in ways that are no writes, so that it is not to run again.
	stale bool

	// installs and uninstalls hold what a package manager did, which written and deleted leave out.
	installs, uninstalls []string
	// mixed holds the environments that count as written whole, because their packages cannot be separated from the data in them.
	mixed []string
	// amongPackages holds the files of the plugin's own in all environments.
	amongPackages []string
}

func (w writes) installed() bool { return len(w.installs)+len(w.uninstalls) > 0 }

// isDisposable is true only for what is never a plugin's data. A name such as
// x.tmp or .git may well be, when it is the plugin that chose it.
func isDisposable(name string) bool { return name == "__pycache__" || name == ".DS_Store" }

// scan compares a copy with its baseline. It follows no links.
func (c *workCopy) scan() (writes, error) {
	s := scanner{workCopy: c, seen: make(map[string]bool, len(c.Files)), fromBackup: c.fromBackup()}
	if err := s.visitDir("."); err != nil {
		return writes{}, err
	}
	for path := range c.Files {
		switch {
		case s.seen[path]:
		case slices.ContainsFunc(sidecarSuffixes(), func(suffix string) bool { return c.stamp(path+suffix).Kind == versions.File }):
			s.stale = true // a kill came between the move of a log and that of its database
		default:
			s.deleted = append(s.deleted, path)
		}
	}
	for _, path := range s.written {
		// A database whose changes are all in its log has changed, too.
		if main, ok := databaseOf(path); ok && s.seen[main] && c.stamp(main).Kind == versions.File {
			s.written = append(s.written, main)
		}
	}
	slices.Sort(s.written)
	slices.Sort(s.deleted)
	s.written, s.stale = slices.Compact(s.written), s.stale || s.fromBackup
	c.separateInstalls(&s.writes)
	return s.writes, nil
}

type scanner struct {
	*workCopy
	writes
	seen       map[string]bool
	fromBackup bool
}

func (s *scanner) visitDir(dir string) error {
	children, err := s.children(dir)
	if err != nil {
		return err
	}
	for _, relative := range children {
		info, err := os.Lstat(s.path(relative))
		if err == nil {
			err = s.visit(relative, info)
		}
		if err != nil && !disk.Vanished(err) {
			return err
		}
	}
	return nil
}

func (s *scanner) visit(relative string, info fs.FileInfo) error {
	file, known := s.Files[relative]
	now := stampOf(info)
	switch {
	case now.Kind == 0:
		s.stale = true // a socket that is left behind would keep the next process from listening
	case !known, (now.Kind == versions.Directory) != (file.Content == versions.DirSum):
		s.written = append(s.written, relative)
	case now.Kind == versions.Directory:
		s.seen[relative] = true
		return s.visitDir(relative)
	case now == file.Stamp:
		s.seen[relative] = true
	case s.unchanged(relative, now, file):
		s.seen[relative], s.stale = true, true
	default:
		s.seen[relative], s.written = true, append(s.written, relative)
	}
	return nil
}

// unchanged reports whether a file has not been written, although its stamp is new.
func (s *scanner) unchanged(relative string, now stamp, file placed) bool {
	then := file.Stamp
	if now.Inode == then.Inode && now.Mtime == then.Mtime && now.Size < then.Size {
		return true // a write would have set the time: a power cut came before the file was on the disk
	}
	if now.Size != then.Size || now.Size > compareLimit && !s.fromBackup {
		return false
	}
	content, err := versions.ReadSum(s.path(relative))
	return err == nil && content == file.Content
}

// walk calls visit for each file, link and empty folder at or below paths, until that returns false.
func (c *workCopy) walk(paths []string, visit func(relative string, now stamp) bool) bool {
	for _, relative := range paths {
		now := c.stamp(relative)
		var children []string
		if now.Kind == versions.Directory {
			children, _ = c.children(relative) // a folder that cannot be read is visited itself
		}
		if len(children) > 0 && !c.walk(children, visit) || len(children) == 0 && now.Kind != 0 && !visit(relative, now) {
			return false
		}
	}
	return true
}

// children returns the paths in a folder of the copy, except the disposable ones. A folder that has vanished has none.
func (c *workCopy) children(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(c.path(dir))
	if disk.Vanished(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if !isDisposable(entry.Name()) {
			paths = append(paths, path.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// hasAllWrites reports whether c holds all that was written in other, so that nothing is lost with that copy.
func (c *workCopy) hasAllWrites(other *workCopy, w writes) bool {
	deleted := slices.Clone(w.deleted)
	for _, pair := range [][2]*workCopy{{c, other}, {other, c}} {
		for path, shared := range pair[0].Shared {
			if shared.From == pair[1].Serial && other.stamp(path) == (stamp{}) {
				deleted = append(deleted, path)
			}
		}
	}
	if slices.ContainsFunc(deleted, func(path string) bool { return c.stamp(path) != stamp{} && !slices.Contains(w.written, path) }) {
		return false
	}
	return other.walk(w.written, func(path string, now stamp) bool {
		ours := c.stamp(path)
		return ours.Inode == now.Inode || ours.Kind == versions.Directory && now.Kind == versions.Directory ||
			c.Shared[path].Theirs == now || other.Shared[path].Ours == now && other.Shared[path].From == c.Serial
	})
}
