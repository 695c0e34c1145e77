package workcopy

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// pythonPackages is a virtual environment, or a folder that pip installed into.
// Each package lists its files in a RECORD.
type pythonPackages struct {
	*workCopy
	root   string
	isVenv bool
	lists  []string // the RECORD files, relative to root
	files  map[string]packageFile
}

// packageFile is a line of a RECORD, with that file's time.
type packageFile struct {
	hash, size string
	mtime      int64
}

func (p *pythonPackages) isMetadata(relative string) bool {
	return strings.Contains(relative+"/", ".dist-info/") || relative == p.root+"/pyvenv.cfg"
}

// An uninstall removes only what the RECORD lists.
func (p *pythonPackages) wouldDelete(string) bool { return false }

func (p *pythonPackages) installed(relative string, now stamp) bool {
	if p.isMetadata(relative) || p.isScaffold(relative, now) {
		return true
	}
	if p.files == nil {
		p.readLists()
	}
	file := p.files[relative]
	if file.size != strconv.FormatInt(now.Size, 10) {
		return false
	}
	if now.Mtime < file.mtime && !p.fromBackup() {
		return true // the RECORD is written last
	}
	found, err := versions.ReadSum(p.path(relative))
	return err == nil && len(found) > sha256.Size && file.hash == "sha256="+base64.RawURLEncoding.EncodeToString([]byte(found[1:]))
}

// isScaffold reports whether a file is one that an environment has without any package, or a program in it.
func (p *pythonPackages) isScaffold(relative string, now stamp) bool {
	dir, name := path.Split(strings.TrimPrefix(relative, p.root+"/"))
	switch dir {
	case "":
		return slices.Contains([]string{".gitignore", ".lock", "CACHEDIR.TAG", "lib64"}, name)
	case "bin/":
		return now.Kind != versions.File || strings.Contains(strings.ToLower(name), "activate") || name == "pydoc.bat"
	}
	return p.isVenv && (name == "_virtualenv.py" || name == "_virtualenv.pth")
}

func (p *pythonPackages) readLists() {
	p.files = map[string]packageFile{}
	for _, list := range p.lists {
		list = p.root + "/" + list
		file, err := disk.OpenRegular(p.path(list))
		if err != nil {
			continue
		}
		lines, _ := csv.NewReader(file).ReadAll() // the files of a broken one count as data
		file.Close()
		site, mtime := path.Dir(path.Dir(list)), p.stamp(list).Mtime
		for _, line := range lines {
			if len(line) == 3 {
				p.files[path.Join(site, line[0])] = packageFile{line[1], line[2], mtime}
			}
		}
	}
}
