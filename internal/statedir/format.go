package statedir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
)

// MarkerFile holds the format version. Its presence makes a folder a state folder.
const MarkerFile = "plughost-state.json"

const formatVersion = 1

type marker struct {
	Format int `json:"format"`
}

func (d *Dir) checkFormat() error {
	// Listed first: a host that starts at this moment writes its marker before all else.
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	var found marker
	switch err := disk.ReadJSON(d.Path(MarkerFile), &found); {
	case errors.Is(err, fs.ErrNotExist):
		if i := slices.IndexFunc(entries, isForeign); i >= 0 {
			return fmt.Errorf("it holds %q but no %s, so it is not a state folder: choose a new or empty folder",
				entries[i].Name(), MarkerFile)
		}
	case disk.Unreadable(err):
		return err
	case err != nil, found.Format < 1:
		return fmt.Errorf(`%s is damaged: restore it, or write {"format": %d} to it if this plughost made the folder`,
			MarkerFile, formatVersion)
	case found.Format > formatVersion:
		return fmt.Errorf("it has format %d, and this plughost reads up to format %d: upgrade plughost, or choose another folder",
			found.Format, formatVersion)
	}
	return nil
}

// isForeign is false for what a fresh volume, a repository, an operator who
// provides tokens or an interrupted first Open may put in a new state folder.
func isForeign(entry fs.DirEntry) bool {
	switch entry.Name() {
	case lockFile, string(Token), string(CallToken), "lost+found", ".DS_Store", ".gitignore", ".gitkeep", ".keep":
		return false
	}
	return !strings.HasPrefix(entry.Name(), "."+MarkerFile)
}

func (d *Dir) writeMarker() error {
	if disk.Exists(d.Path(MarkerFile)) {
		return nil
	}
	// A mounted volume may belong to another user. All that is put in it is private anyway.
	_ = os.Chmod(d.path, 0o700)
	if err := disk.WriteJSON(d.Path(MarkerFile), d.path, marker{formatVersion}); err != nil {
		return err
	}
	if disk.Exists(d.Path(".gitignore")) {
		return nil
	}
	return os.WriteFile(d.Path(".gitignore"), []byte("*\n"), 0o600)
}

// FileName gives each plugin name a file name of its own, also where the file system ignores case.
func FileName(name string) string {
	const longest = 200
	var escaped strings.Builder
	for i, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_', c == '.' && i > 0:
			escaped.WriteByte(c)
		case 'A' <= c && c <= 'Z':
			escaped.WriteString("+" + strings.ToLower(string(c)))
		default:
			fmt.Fprintf(&escaped, "%%%02x", c)
		}
	}
	if name == "" || escaped.Len() > longest {
		return fmt.Sprintf("=%x", sha256.Sum256([]byte(name)))
	}
	return escaped.String()
}

// CheckDigest refuses what is not a SHA-256 in hex, and so is not safe as a folder's name.
func CheckDigest(digest string) error {
	if len(digest) != 2*sha256.Size || strings.Trim(digest, "0123456789abcdef") != "" {
		return fmt.Errorf("%q is not a digest", digest)
	}
	return nil
}
