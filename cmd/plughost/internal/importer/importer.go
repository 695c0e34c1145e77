// Package importer turns the MCP servers in a client's configuration into plugin folders.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/depgraph"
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

// Finish may change a plugin's files, in dir, before they appear. It returns notes for the report.
type Finish func(dir, plugin string) (notes []string, err error)

// Run writes a folder in the first of dirs for each server in file. No plugin in
// any of them is replaced or shadowed.
func Run(file string, dirs []string, finish Finish) (*Report, error) {
	dir := dirs[0]
	entries, err := readEntries(file)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	report, taken := &Report{Imported: []Imported{}, Skipped: []Skipped{}}, PluginsIn(dirs)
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
			err = d.write(folder, finish)
		}
		if err != nil {
			report.Skipped = append(report.Skipped, Skipped{e.name, err.Error()})
		} else {
			report.Imported = append(report.Imported, d.summary(folder))
		}
	}
	return report, nil
}

// PluginsIn returns the folders of the plugins in dirs, by name. As in a host, the highest
// version has a name, and a plugin whose manifest is broken goes by that of its folder.
func PluginsIn(dirs []string) map[string]string {
	plugins, versions := map[string]string{}, map[string]depgraph.Version{}
	folders, _, _ := loader.Scan(dirs, nil) // what cannot be listed claims no name
	for _, folder := range folders {
		m, err := manifest.Read(folder)
		if err != nil {
			m = &manifest.Manifest{Name: filepath.Base(folder)}
		}
		if plugins[m.Name] == "" || m.Version.Compare(versions[m.Name]) > 0 {
			plugins[m.Name], versions[m.Name] = folder, m.Version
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
func (d *draft) write(folder string, finish Finish) error {
	temp, err := os.MkdirTemp(filepath.Dir(folder), ".import-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := errors.Join(os.Chmod(temp, 0o755), d.writeFiles(temp)); err != nil {
		return err
	}
	notes, err := finish(temp, d.manifest.Name)
	if d.notes = append(d.notes, notes...); err != nil {
		return err
	}
	return os.Rename(temp, folder) // which does not replace a folder, nor a file by one
}

func (d *draft) writeFiles(dir string) error {
	config := map[string]string{}
	for key, s := range d.settings {
		config[key] = s.value
	}
	err := os.WriteFile(filepath.Join(dir, manifest.FileName), indented(d.manifest), 0o644)
	if len(config) > 0 {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, manifest.ConfigFileName), indented(config), 0o600),
			os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/"+manifest.ConfigFileName+"\n"), 0o644))
	}
	if err != nil {
		return err
	}
	return d.verify(dir, indented(config))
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
