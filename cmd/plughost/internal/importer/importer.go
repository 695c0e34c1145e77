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

// Servers are those of a client's file, as plugins that are yet to be written.
type Servers struct {
	Servers []Server `json:"servers"`
}

// Server is one plugin's files, or else the Problem that keeps it from being one.
type Server struct {
	Name     string            `json:"name"`
	Problem  string            `json:"problem,omitempty"`
	Manifest manifestFile      `json:"manifest,omitzero"`
	Config   map[string]string `json:"config,omitempty"`
	Secrets  []string          `json:"secrets,omitempty"`
	Notes    []string          `json:"notes,omitempty"`
	// Incomplete says that a value has yet to be set, so not all can be checked.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Read converts the servers in file. With portable they are for a host on another machine.
func Read(file string, portable bool) (servers Servers, err error) {
	entries, err := readEntries(file)
	for _, e := range entries {
		e.portable, e.isProject = portable, e.isProject && !portable
		d, problem := convert(e)
		if problem == nil && portable {
			problem = d.checkPortable()
		}
		server := d.server()
		if problem != nil {
			server = Server{Name: e.name, Problem: problem.Error()}
		}
		servers.Servers = append(servers.Servers, server)
	}
	return servers, err
}

// Write writes a folder for each server in the first of dirs. No plugin in any of them is replaced or shadowed.
func (all Servers) Write(dirs []string, finish Finish) (*Report, error) {
	if err := os.MkdirAll(dirs[0], 0o755); err != nil {
		return nil, err
	}
	report, taken := &Report{Imported: []Imported{}, Skipped: []Skipped{}}, PluginsIn(dirs)
	for _, s := range all.Servers {
		var err error
		name := s.Manifest.Name
		folder := filepath.Join(dirs[0], name)
		switch {
		case s.Problem != "":
			err = errors.New(s.Problem)
		case name == "" || name != pluginName(name):
			err = fmt.Errorf("a folder cannot be named %q", name)
		case disk.Exists(folder):
			err = fmt.Errorf("%s exists already", folder)
		case taken[name] != "":
			err = fmt.Errorf("the plugin in %s has that name already", taken[name])
		default:
			err = s.write(folder, finish)
		}
		if err != nil {
			report.Skipped = append(report.Skipped, Skipped{s.Name, err.Error()})
			continue
		}
		report.Imported = append(report.Imported, Imported{
			Server: s.Name, Plugin: name, Dir: folder, Enabled: s.Manifest.Enabled == nil,
			Secrets: append([]string{}, s.Secrets...), Notes: append([]string{}, s.Notes...),
		})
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

func (d *draft) server() Server {
	s := Server{Name: d.name, Manifest: d.manifest, Config: map[string]string{}, Notes: d.notes, Incomplete: d.incomplete}
	for _, key := range keys(d.settings) {
		if s.Config[key] = d.settings[key].value; d.settings[key].secret {
			s.Secrets = append(s.Secrets, key)
		}
	}
	return s
}

// write makes the folder under a name that no host loads, and then moves it into place.
func (s *Server) write(folder string, finish Finish) error {
	temp, err := os.MkdirTemp(filepath.Dir(folder), ".import-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := errors.Join(os.Chmod(temp, 0o755), s.writeFiles(temp)); err != nil {
		return err
	}
	notes, err := finish(temp, s.Manifest.Name)
	if s.Notes = append(s.Notes, notes...); err != nil {
		return err
	}
	return os.Rename(temp, folder) // which does not replace a folder, nor a file by one
}

func (s *Server) writeFiles(dir string) error {
	err := os.WriteFile(filepath.Join(dir, manifest.FileName), indented(s.Manifest), 0o644)
	if len(s.Config) > 0 {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, manifest.ConfigFileName), indented(s.Config), 0o600),
			os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/"+manifest.ConfigFileName+"\n"), 0o644))
	}
	if err != nil {
		return err
	}
	return s.verify(dir)
}

// verify reads the folder as a host would.
func (s *Server) verify(dir string) error {
	m, err := manifest.ReadAs(dir, "")
	if err == nil && !s.Incomplete {
		var config *manifest.Config
		configSource, _ := jsondoc.ReadFile(filepath.Join(dir, manifest.ConfigFileName)) // it may have none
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
