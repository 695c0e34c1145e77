package store

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// pythonPackages is a virtual environment, or a folder that pip installed into.
// Each package lists its files in a RECORD.
type pythonPackages struct {
	*workCopy
	root    string
	isVenv  bool
	records []string // relative to root
	files   map[string]recorded
}

// recorded is a line of a RECORD, with that file's time.
type recorded struct {
	hash, size string
	mtime      int64
}

func (p *pythonPackages) isRecord(relative string) bool {
	return strings.Contains(relative+"/", ".dist-info/") || relative == p.root+"/pyvenv.cfg"
}

// An uninstall removes only what the RECORD lists.
func (p *pythonPackages) endangers(string) bool { return false }

func (p *pythonPackages) installed(relative string, now stamp) bool {
	if p.isRecord(relative) || p.isScaffold(relative, now) {
		return true
	}
	if p.files == nil {
		p.readRecords()
	}
	file := p.files[relative]
	if file.size != strconv.FormatInt(now.Size, 10) {
		return false
	}
	if now.Mtime < file.mtime && !p.restored() {
		return true // the RECORD is written last
	}
	info, err := os.Lstat(p.path(relative))
	if err != nil {
		return false
	}
	found, err := hashItem(p.path(relative), info)
	return err == nil && len(found) > sha256.Size && file.hash == "sha256="+base64.RawURLEncoding.EncodeToString([]byte(found[1:]))
}

// isScaffold reports whether a file is one that an environment has without any package, or a program in it.
func (p *pythonPackages) isScaffold(relative string, now stamp) bool {
	dir, name := path.Split(strings.TrimPrefix(relative, p.root+"/"))
	switch dir {
	case "":
		return slices.Contains([]string{".gitignore", ".lock", "CACHEDIR.TAG", "lib64"}, name)
	case "bin/":
		return now.Kind != File || strings.Contains(strings.ToLower(name), "activate") || name == "pydoc.bat"
	}
	return p.isVenv && (name == "_virtualenv.py" || name == "_virtualenv.pth")
}

func (p *pythonPackages) readRecords() {
	p.files = map[string]recorded{}
	for _, record := range p.records {
		record = p.root + "/" + record
		file, err := OpenRegular(p.path(record))
		if err != nil {
			continue
		}
		lines, _ := csv.NewReader(file).ReadAll() // the files of a broken one count as data
		file.Close()
		site, mtime := path.Dir(path.Dir(record)), p.stamp(record).Mtime
		for _, line := range lines {
			if len(line) == 3 {
				p.files[path.Join(site, line[0])] = recorded{line[1], line[2], mtime}
			}
		}
	}
}
