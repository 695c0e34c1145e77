package packages

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A distribution is an installed Python package. The exported fields are those of its
// direct_url.json, which it has if it came from no index.
type distribution struct {
	version, infoDir string

	URL, Subdirectory string
	VCSInfo           struct {
		VCS      string
		CommitID string `json:"commit_id"`
	} `json:"vcs_info"`
	DirInfo struct{ Editable bool } `json:"dir_info"`
}

var versionHeader = regexp.MustCompile(`(?m)^Version: *(\S+)`)

// distributions returns those of a virtual environment, by name.
func distributions(venv string) map[string]distribution {
	all := map[string]distribution{}
	found, _ := fs.Glob(os.DirFS(venv), "lib*/*/site-packages/*.*-info")
	for _, info := range found {
		name, rest, _ := strings.Cut(strings.TrimSuffix(path.Base(info), path.Ext(info)), "-")
		d := distribution{infoDir: filepath.Join(venv, info)}
		if d.version, _, _ = strings.Cut(rest, "-"); strings.Contains(d.version, "_") { // it stands for "+" or "!"
			text, _ := readText(filepath.Join(d.infoDir, "METADATA"))
			if match := versionHeader.FindSubmatch(text); match != nil {
				d.version = string(match[1])
			}
		}
		text, _ := readText(filepath.Join(d.infoDir, "direct_url.json"))
		_ = json.Unmarshal(text, &d) // most have none
		all[normalName(name)] = d
	}
	return all
}

// codeSum is equal for distributions with the same Python files, whichever installer wrote their RECORD.
func (d distribution) codeSum() string {
	text, _ := readText(filepath.Join(d.infoDir, "RECORD"))
	rows, _ := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	var files []string
	for _, row := range rows {
		if len(row) > 1 && path.Ext(row[0]) == ".py" && filepath.IsLocal(row[0]) {
			files = append(files, row[0]+" "+row[1])
		}
	}
	slices.Sort(files)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(files, "\n"))))
}
