package workcopy

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
)

const databaseHeader = "SQLite format 3\x00"

func (c *workCopy) isDatabase(path string) bool {
	return string(readStart(c.path(path), len(databaseHeader))) == databaseHeader
}

// sidecarSuffixes name the files that SQLite keeps beside a database. Beside
// another database they would corrupt it, so they go where theirs goes.
func sidecarSuffixes() []string { return []string{"-wal", "-shm", "-journal"} }

// databaseOf returns the database that a path would be a sidecar of, or else the path.
func databaseOf(path string) (main string, isSidecar bool) {
	for _, suffix := range sidecarSuffixes() {
		if main, ok := strings.CutSuffix(path, suffix); ok && !strings.HasSuffix("/"+main, "/") {
			return main, true
		}
	}
	return path, false
}

// withSidecars returns the sidecars that a path has in the copy, and then the path.
func (c *workCopy) withSidecars(path string) (group []string) {
	if c.stamp(path).Kind == versions.File {
		for _, suffix := range sidecarSuffixes() {
			if c.stamp(path+suffix).Kind == versions.File {
				group = append(group, path+suffix)
			}
		}
	}
	return append(group, path)
}

// isSidecar reports whether a path is in the group of another.
func (c *workCopy) isSidecar(path string) bool {
	main, ok := databaseOf(path)
	return ok && c.stamp(main).Kind == versions.File && c.stamp(path).Kind == versions.File && !c.isSidecar(main)
}

// isEmptyDatabase reports whether a whole file is an SQLite database without a row.
func isEmptyDatabase(content []byte) bool {
	const pageSizeAt, leafOfTable, leafOfIndex = 16, 13, 10
	if len(content) < 512 || !bytes.HasPrefix(content, []byte(databaseHeader)) {
		return false
	}
	size := int(binary.BigEndian.Uint16(content[pageSizeAt:]))
	if size < 512 || len(content)%size != 0 {
		return false
	}
	// The first page has the schema. Each other must be a leaf with no cells.
	for page := range slices.Chunk(content[size:], size) {
		if page[0] != leafOfTable && page[0] != leafOfIndex || binary.BigEndian.Uint16(page[3:]) != 0 {
			return false
		}
	}
	return true
}
