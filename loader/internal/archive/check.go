package archive

import (
	"archive/tar"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/snapshot"
)

const (
	maxName = 255
	// maxPath leaves room for that of a state folder.
	maxPath = 2048
	// maxNames bounds all paths together, which are held in memory.
	maxNames = 32 << 20
)

// A checker admits only what Write could have made.
type checker struct {
	isDir map[string]bool // by the path of each entry so far
	bytes int64
	names int
}

func newChecker() *checker { return &checker{isDir: map[string]bool{".": true}} }

func (c *checker) admit(header *tar.Header) error {
	limits := snapshot.SourceLimits
	if fault := c.fault(header); fault != "" {
		return fmt.Errorf("its entry %s %s", jsondoc.Describe(header.Name), fault)
	}
	if c.names += len(header.Name) + len(header.Linkname); len(c.isDir) > limits.Entries || c.names > maxNames {
		return fmt.Errorf("it holds more than the limit of %d files and folders, or %d MiB of their names", limits.Entries, maxNames>>20)
	}
	if c.bytes += min(header.Size, limits.Bytes+1); c.bytes > limits.Bytes {
		return fmt.Errorf("it expands to more than the limit of %d GiB", limits.Bytes>>30)
	}
	c.isDir[header.Name] = header.Typeflag == tar.TypeDir
	return nil
}

func (c *checker) fault(header *tar.Header) string {
	name, target := header.Name, header.Linkname
	_, taken := c.isDir[name]
	switch {
	case !filepath.IsLocal(name) || path.Clean(name) != name || strings.ContainsRune(name+target, 0):
		return "is no plain path inside the folder"
	case len(name) > maxPath || len(target) > maxPath || len(path.Base(name)) > maxName:
		return fmt.Sprintf("has a path of more than %d bytes, or a name of more than %d", maxPath, maxName)
	case taken:
		return "has the same path as another"
	case !c.isDir[path.Dir(name)]:
		return "is in no folder of the archive"
	case header.Typeflag == tar.TypeSymlink:
		// A clean target climbs only at its start, through real folders. So no chain of links leads out either.
		if path.IsAbs(target) || path.Clean(target) != target || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
			return "is a link that leads out of the folder"
		}
	case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir || header.Size < 0:
		return "is no file, folder or link"
	}
	if header.Typeflag != tar.TypeReg && header.Size != 0 {
		return "has content, and is no file"
	}
	return ""
}
