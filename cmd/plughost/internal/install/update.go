package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/manifest"
)

// UpdateOptions say how far to update.
type UpdateOptions struct {
	// To is a package's version or "latest", or another bundle. Ref is for a repository.
	To  string `json:"to,omitempty"`
	Ref string `json:"ref,omitempty"`
	PackageOptions
	// Force goes past local edits and data that would be left behind, and keeps copies of them.
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
	// StateDir is that of the host which runs the plugin.
	StateDir string `json:"-"`
}

// update is the work on one folder.
type update struct {
	*draft
	UpdateOptions
	name, folder string
	was          record
	leftBehind   []string // data in a runner's cache
}

// Update resolves the source of the plugin in folder again, and pins its floating servers.
// dirs are the plugin directories.
func Update(ctx context.Context, name, folder string, dirs []string, o UpdateOptions) (*Report, error) {
	shown := folder
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, err
	}
	stage, err := openStage(ctx, filepath.Dir(folder))
	if err != nil {
		return nil, err
	}
	defer stage.close()
	u := &update{UpdateOptions: o, name: name, folder: folder}
	if u.was, err = readRecord(folder); err != nil {
		return nil, err
	}
	u.draft = newDraft(u.was, stage.dir, folder)
	u.dataDir, _ = filepath.Abs(statedir.DataPath(o.StateDir, name))
	if err := u.prepare(ctx); err != nil {
		return nil, fmt.Errorf("%s was not updated: %w", name, err)
	}
	report, err := u.finish(stage, shown, dirs)
	if err != nil {
		return nil, fmt.Errorf("%s was not updated: %w", name, err)
	}
	return report, nil
}

// prepare writes the new version, without the user's files, to the stage.
func (u *update) prepare(ctx context.Context) error {
	servers := u.floatingServers()
	if u.Source == "" && len(servers) == 0 {
		return fmt.Errorf("%s has no %s, so it did not come from `plughost add`, and it has no server that floats", u.folder, recordFile)
	}
	if u.leftBehind = u.cachedData(ctx, servers); u.leftBehind != nil && !u.Force {
		return errDataLeft(u.name, u.leftBehind)
	}
	if u.Source == "" || u.source().registry != "" {
		return u.preparePackages(ctx, servers)
	}
	if err := u.move(); err != nil {
		return err
	}
	u.base = u.dir
	m, err := u.fetch(ctx, u.source(), u.name, filepath.Dir(u.folder))
	if err == nil {
		err = u.pinFetched(ctx, u.PackageOptions, u.was.Packages != nil && !u.Force)
	}
	if err != nil {
		return err
	}
	if m.Configurable() && disk.Exists(filepath.Join(u.folder, manifest.ConfigFileName)) {
		err = os.RemoveAll(filepath.Join(u.dir, manifest.ConfigFileName))
	}
	return errors.Join(err, u.protectConfig(m), u.saveRecord(nil))
}

// move changes the source as --to and --ref ask.
func (u *update) move() error {
	if u.UpdateOptions.Ref != "" && u.source().repository == "" {
		return errors.New("--ref is for a plugin from a repository; move this one with --to")
	}
	u.record.Ref = cmp.Or(u.UpdateOptions.Ref, u.record.Ref)
	if u.To == "" {
		return nil
	}
	s, err := u.source().at(u.To)
	u.Source = s.String()
	return err
}

func (u *update) preparePackages(ctx context.Context, servers []floating) error {
	if _, err := manifest.Read(u.folder); err != nil {
		return err
	}
	servers, err := u.adopt(servers)
	if err != nil && u.Source == "" {
		return err
	} else if err != nil {
		u.note("%v", err)
	}
	if lacksManifest(u.folder) {
		entry, home := claudecode.EntryFor(u.folder)
		if home != u.folder { // no other has counted so far
			entry = nil
		}
		if err := u.writeClaudeManifest(entry, u.name); err != nil {
			return err
		}
	}
	first := u.source().spec
	if err := cmp.Or(u.move(), u.apply(u.PackageOptions)); err != nil {
		return err
	}
	if len(servers) > 0 && servers[0].Packages[0] == first {
		servers[0].Packages[0], servers[0].Program = u.source().spec, cmp.Or(u.PackageOptions.Program, servers[0].Program)
	}
	all, err := u.resolveServers(ctx, servers)
	if err == nil && len(servers) == 0 {
		err = u.followPackage(ctx, all[u.source().registry])
	}
	if err != nil {
		return err
	}
	return errors.Join(u.pin(servers, all, true), u.saveRecord(all.fileNames()))
}

// followPackage takes the package's new version and program into the manifest, unless the user has written others there.
func (u *update) followPackage(ctx context.Context, lock *resolved) (err error) {
	asked := u.PackageOptions.Program
	if u.record.Program != "" || asked != "" {
		err = u.chooseProgram(ctx, lock, asked)
	}
	follow := func(old, next string, always bool, path ...string) {
		written := u.document(manifest.FileName).Find(path...)
		if text := jsondoc.TextOf(valueOf(written)); err == nil && written != nil && text != next && (always || text == old) {
			err = u.set(manifest.FileName, path, next)
		}
	}
	follow(manifestVersion(u.was.Version), manifestVersion(u.Version), false, "version")
	follow(u.was.Program, u.record.Program, asked != "", "mcp", "command")
	return err
}

func (u *update) errEdited(files []string) error {
	advice := "undo those, or use --force, which keeps copies of them"
	if u.source().registry != "" {
		advice += "; to add a package or limit its version, use --with"
	}
	return fmt.Errorf("these files in %s have local edits:\n%s\n%s", u.folder, listOf(files, "\n"), advice)
}

// finish puts the new version in the folder's place, if it is one.
func (u *update) finish(stage *stage, shown string, dirs []string) (*Report, error) {
	next, err := hashTree(u.dir)
	if err != nil {
		return nil, err
	}
	r := replacement{folder: u.folder, stage: u.dir, old: map[string]string{}, next: next}
	maps.Copy(r.old, u.was.Files)
	maps.Copy(r.old, u.edited)
	edits, err := r.localEdits()
	if err != nil {
		return nil, err
	}
	changed := !maps.Equal(r.old, r.next) || u.Force && edits != nil
	if changed && edits != nil && !u.Force {
		return nil, u.errEdited(edits)
	}
	if s := u.source(); !changed && s.isLimited() {
		u.note("its source limits its version; --to VERSION moves it, and --to latest frees it")
	}
	if !changed && edits != nil {
		u.note("it has local edits, which --force would undo: %s", listOf(edits, ", "))
	} else if passed := slices.Concat(edits, u.leftBehind); passed != nil {
		u.note("--force passes over %s", listOf(passed, ", "))
	}
	if err := r.carry(); err != nil {
		return nil, err
	}
	report, err := u.report(shown, dirs)
	if err != nil {
		return nil, err
	}
	report.compare(u, r, dirs)
	switch report.Changed = changed; {
	case u.DryRun:
		return report, nil
	case !changed && bytes.Equal(indented(u.was), indented(u.record)):
		return report, nil
	case !changed:
		return report, renameio.WriteFile(filepath.Join(u.folder, recordFile), indented(u.record), 0o644)
	}
	return report, u.replace(stage, r, edits, report)
}

func (u *update) replace(stage *stage, r replacement, edits []string, report *Report) error {
	for _, name := range edits {
		u.leftBehind = append(u.leftBehind, filepath.Join(u.folder, name))
	}
	if kept, err := keep(u.folder, u.leftBehind); err != nil {
		return err
	} else if disk.Exists(kept) {
		report.Notes = append(report.Notes, "copies of those files are in "+kept)
	}
	if err := stage.swap(u.folder, len(r.next)); err != nil {
		return err
	}
	r.folder, r.stage = r.stage, r.folder
	if late, err := r.localEdits(); err == nil && slices.Equal(late, edits) && r.catchUp() == nil {
		return nil
	}
	kept := keptPath(u.folder)
	report.Notes = append(report.Notes, "the folder was edited during the update, so the old one is kept as "+kept)
	return os.Rename(stage.dir, kept)
}
