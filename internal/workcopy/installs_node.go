package workcopy

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/versions"
)

// unpackLimit is how long after its package.json a file may count as part of a package.
const unpackLimit = time.Minute

// nodeModules has no list of each package's files, so times must tell.
type nodeModules struct {
	*workCopy
	root string
	// finished is when the last installation ended, or 0 if that is not known.
	finished int64
}

// nodeMarkers are the files that npm, pnpm and Yarn write when they are done.
func nodeMarkers() []string {
	return []string{".package-lock.json", ".modules.yaml", ".pnpm-workspace-state-v1.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml"}
}

func (c *workCopy) nodeModules(root string) *nodeModules {
	n := &nodeModules{workCopy: c, root: root}
	for _, marker := range nodeMarkers() {
		if marker = root + "/" + marker; !c.untouched(marker) && !c.fromBackup() {
			n.finished = max(n.finished, c.stamp(marker).Mtime)
		}
	}
	return n
}

func (n *nodeModules) isMetadata(relative string) bool {
	return slices.Contains(nodeMarkers(), strings.TrimPrefix(relative, n.root+"/")) || relative == packageOf(relative)+"/package.json"
}

func (n *nodeModules) installed(relative string, now stamp) bool {
	if n.isMetadata(relative) || path.Base(path.Dir(relative)) == ".bin" || now.Kind == versions.Link && relative == packageOf(relative) {
		return true
	}
	unpacked := n.stamp(packageOf(relative) + "/package.json").Mtime
	return n.wouldDelete(relative) && now.Mtime <= min(n.finished, unpacked+int64(unpackLimit))
}

// A package that was installed in this copy will be again in the next, and its folder is then emptied.
func (n *nodeModules) wouldDelete(relative string) bool {
	return !n.untouched(packageOf(relative) + "/package.json")
}

// packageOf returns the folder of the innermost package that a path in node_modules belongs to.
func packageOf(relative string) string {
	names := strings.Split(relative, "/")
	for i, name := range slices.Backward(names[:len(names)-1]) {
		if name == "node_modules" {
			if strings.HasPrefix(names[i+1], "@") {
				i++
			}
			return path.Join(names[:min(i+2, len(names))]...)
		}
	}
	return relative
}
