package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/manifest"
)

// AddOptions say what to add.
type AddOptions struct {
	Source string `json:"source"`
	Name   string `json:"name,omitempty"`
	// Ref and Path are for a repository.
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
	// Args go to a package's program.
	Args []string `json:"args,omitempty"`
	PackageOptions
}

var pluginName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (o AddOptions) check(s source) error {
	switch {
	case o.Name != "" && !pluginName.MatchString(o.Name):
		return fmt.Errorf(`found the name %q, want 1 to 64 ASCII letters and digits, with any of "_-." after the first`, o.Name)
	case s.repository == "" && o.Ref+o.Path != "":
		return errors.New("--ref and --path are for a git URL; a package's version goes after its name, as in npm:PACKAGE@1.2.3 and pypi:PACKAGE==1.2.3")
	case s.registry == "" && len(o.Args) > 0:
		return errors.New("arguments are for a package; a plugin from a repository or a bundle takes its settings from config.json")
	}
	return nil
}

// Add writes a plugin's folder into the first of dirs. No plugin in any of them is replaced or shadowed.
func Add(ctx context.Context, dirs []string, o AddOptions) (*Report, error) {
	s, err := parseSource(o.Source)
	if err := cmp.Or(err, o.check(s)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dirs[0], 0o755); err != nil {
		return nil, err
	}
	stage, err := openStage(ctx, dirs[0])
	if err != nil {
		return nil, err
	}
	defer stage.close()
	o.Name = cmp.Or(o.Name, nameFor(s.registry.Name(s.spec)))
	if err := checkFree(o.Name, dirs); err != nil { // before the slow part, if the name is known
		return nil, err
	}
	d := newDraft(record{Source: s.String(), Ref: o.Ref, Path: o.Path}, stage.dir, stage.dir)
	if d.Source != o.Source && s.repository != "" && d.Source != s.repository {
		d.note("the login in its URL is not recorded; for updates, give git a credential helper")
	}
	if s.registry != "" {
		o.Name, err = d.addPackage(ctx, o)
	} else {
		o.Name, err = d.addFiles(ctx, s, o, dirs[0])
	}
	if err := cmp.Or(err, checkFree(o.Name, dirs)); err != nil {
		return nil, err
	}
	folder := filepath.Join(dirs[0], o.Name)
	report, err := d.report(folder, dirs)
	if err != nil {
		return nil, err
	}
	return report, stage.place(folder, len(d.Files))
}

func checkFree(name string, dirs []string) error {
	folder := filepath.Join(dirs[0], name)
	switch other := importer.PluginsIn(dirs)[name]; {
	case name == "":
	case disk.Exists(filepath.Join(folder, recordFile)):
		return fmt.Errorf("%s exists already; `plughost update %s` brings it up to date, and --name adds another", folder, name)
	case disk.Exists(folder):
		return fmt.Errorf("%s exists already; choose another name with --name", folder)
	case other != "":
		return fmt.Errorf("the plugin in %s is named %q already; choose another name with --name", other, name)
	}
	return nil
}

func (d *draft) addPackage(ctx context.Context, o AddOptions) (name string, err error) {
	if err := d.apply(o.PackageOptions); err != nil {
		return "", err
	}
	all, err := d.resolve(ctx)
	if err != nil {
		return "", err
	}
	lock := all[d.source().registry]
	if err := d.chooseProgram(ctx, lock, o.Program); err != nil {
		return "", err
	}
	name = cmp.Or(o.Name, nameFor(lock.Packages[0].Name))
	notes, err := importer.WriteServer(d.dir, name, manifestVersion(d.Version), d.Program, o.Args)
	if d.notes = append(d.notes, notes...); err != nil {
		return "", err
	}
	return name, errors.Join(d.pin(nil, all, false), d.saveRecord(all.fileNames()))
}

func (d *draft) addFiles(ctx context.Context, s source, o AddOptions, parent string) (name string, err error) {
	m, err := d.fetch(ctx, s, o.Name, parent)
	if err != nil {
		return "", err
	} else if !pluginName.MatchString(m.Name) { // no host would look into its folder
		return "", fmt.Errorf("a folder cannot be named %q; choose another name with --name", m.Name)
	}
	if err := d.pinFetched(ctx, o.PackageOptions, false); err != nil {
		return "", err
	}
	return m.Name, errors.Join(d.protectConfig(m), d.saveRecord(nil))
}

// protectConfig makes a shipped config private, as secrets are going to be written to it.
func (d *draft) protectConfig(m *manifest.Manifest) error {
	if text, err := d.read(manifest.ConfigFileName); err == nil && m.Configurable() {
		return d.write(manifest.ConfigFileName, text, 0o600)
	}
	return nil
}
