// Package importer turns the MCP servers in a client's configuration into plugin folders.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// Report says what became of each server. It holds none of their values.
type Report struct {
	Imported []Imported `json:"imported"`
	Skipped  []Skipped  `json:"skipped"`
}

type Imported struct {
	Server  string `json:"server"`
	Plugin  string `json:"plugin"`
	Dir     string `json:"dir"`
	Enabled bool   `json:"enabled"`
	// Secrets are keys of its config.
	Secrets []string `json:"secrets"`
	Notes   []string `json:"notes"`
}

// Skipped is a server for which nothing was written.
type Skipped struct {
	Server string `json:"server"`
	Reason string `json:"reason"`
}

// Run writes a folder in dir for each server in file. No plugin in dir or in
// otherDirs is replaced or shadowed.
func Run(file, dir string, otherDirs []string) (*Report, error) {
	entries, err := readEntries(file)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	report, taken := &Report{Imported: []Imported{}, Skipped: []Skipped{}}, pluginsIn(append([]string{dir}, otherDirs...))
	for _, e := range entries {
		d, err := convert(e)
		folder := filepath.Join(dir, d.manifest.Name)
		switch other := taken[d.manifest.Name]; {
		case err != nil:
		case disk.Exists(folder):
			err = fmt.Errorf("%s exists already", folder)
		case other != "":
			err = fmt.Errorf("the plugin in %s has that name already", other)
		default:
			err = d.write(folder)
		}
		if err != nil {
			report.Skipped = append(report.Skipped, Skipped{e.name, err.Error()})
		} else {
			report.Imported = append(report.Imported, d.summary(folder))
		}
	}
	return report, nil
}

func pluginsIn(dirs []string) map[string]string {
	plugins := map[string]string{}
	folders, _, _ := loader.Scan(dirs, nil) // what cannot be read claims no name
	for _, folder := range folders {
		if m, err := manifest.Read(folder); err == nil {
			plugins[m.Name] = folder
		}
	}
	return plugins
}

func (d *draft) summary(folder string) Imported {
	done := Imported{
		Server: d.name, Plugin: d.manifest.Name, Dir: folder, Enabled: d.manifest.Enabled == nil,
		Secrets: []string{}, Notes: append([]string{}, d.notes...),
	}
	for _, key := range keys(d.settings) {
		if d.settings[key].secret {
			done.Secrets = append(done.Secrets, key)
		}
	}
	return done
}

// write makes the folder under a name that no host loads, and then moves it into place.
func (d *draft) write(folder string) error {
	temp, err := os.MkdirTemp(filepath.Dir(folder), ".import-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	config := map[string]string{}
	for key, s := range d.settings {
		config[key] = s.value
	}
	err = errors.Join(os.Chmod(temp, 0o755), os.WriteFile(filepath.Join(temp, manifest.FileName), indented(d.manifest), 0o644))
	if len(config) > 0 {
		err = errors.Join(err, os.WriteFile(filepath.Join(temp, manifest.ConfigFileName), indented(config), 0o600),
			os.WriteFile(filepath.Join(temp, ".gitignore"), []byte("/"+manifest.ConfigFileName+"\n"), 0o644))
	}
	if err == nil {
		err = d.verify(temp, indented(config))
	}
	if err != nil {
		return err
	}
	return os.Rename(temp, folder) // which does not replace a folder, nor a file by one
}

// verify reads the folder as a host would.
func (d *draft) verify(dir string, configSource []byte) error {
	m, err := manifest.ReadAs(dir, "")
	if err == nil && !d.incomplete {
		var config *manifest.Config
		if config, err = m.ParseConfig("", configSource, os.LookupEnv); err == nil {
			_, err = m.Expand(config, os.LookupEnv, "")
		}
	}
	problems, ok := errors.AsType[manifest.Problems](err)
	if !ok {
		return err
	}
	for i := range problems {
		problems[i].File = "" // the user never gets to see that file
	}
	return problems
}

func indented(value any) []byte {
	var text bytes.Buffer
	encoder := jsondoc.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // strings, and lists and objects of them
	return text.Bytes()
}
