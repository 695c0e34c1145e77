package packages

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
	"github.com/plughost/plughost/loader/internal/transcript"
)

// Options say where and how a recipe is built.
type Options struct {
	Scratch  string // an empty folder, which the caller deletes
	Launcher *launch.Launcher
	// Sandbox is the plugin's, and Private reports whether a path must stay closed. See [launch.Plugin].
	Sandbox *sandbox.Sandbox
	Private func(path string) bool
	// Earlier is an environment that no longer fits this system, whose versions are to be kept.
	Earlier string
	// Exactly, if not nil, is what to install in place of the latest releases.
	Exactly *Resolution
	// Progress gets what is being done, and the installer's latest line.
	Progress func(doing, line string)
}

// A site is where an installer works.
type site struct {
	Options
	recipe *Recipe
	// work mirrors the file system from its root, so that project has the author's
	// path below it. private is closed to the code of a confined plugin's packages,
	// and has a name that no requirement can guess.
	work, project, private string

	doing    string
	programs []string // the installer's files, with its interpreter's
	readable []string // more of those
	settings []string // the files and folders that the host's settings name
	path     string   // a folder to put first on PATH
	env      []string // for fetching
	noise    *regexp.Regexp

	secrets   redact.Set
	hasSecret bool
	output    *transcript.Transcript
	failure   error // the first of privateFile
}

// Build installs the packages, and returns the folders that hold them, by their paths in the
// plugin. It leaves the Key to its caller. An error that is wire.Invalid is a mistake in the plugin's files.
func (r *Recipe) Build(ctx context.Context, options Options) (built versions.Built, trees map[string]*versions.Tree, err error) {
	scratch := realpath.Of(options.Scratch)
	s := &site{Options: options, recipe: r, work: filepath.Join(scratch, "work"), private: filepath.Join(scratch, rand.Text())}
	s.project, s.doing = filepath.Join(s.work, "root", r.SourceDir), "installing its packages"
	s.output = transcript.New(func(line wire.LogLine) { s.Progress(s.doing, line.Message) }, s.project, r.SourceDir, s.secrets.Lease("", nil))
	s.conceal(launch.InheritedSecrets()...)
	s.Progress(s.doing, "")
	if err = cmp.Or(s.checkReach(), os.Mkdir(s.private, 0o700)); err == nil {
		err = s.layOut()
	}
	if err == nil {
		built.Runtime, err = r.language.install(ctx, s)
	}
	if err == nil {
		trees, err = s.collect()
	}
	if err == nil {
		err = s.checkExact(trees)
	}
	switch {
	case ctx.Err() != nil:
		return built, nil, fmt.Errorf("%s: %w%s", s.doing, context.Cause(ctx), s.output.LastOutput())
	case err != nil && s.Exactly != nil:
		return built, nil, fmt.Errorf("%s, at the versions that were resolved for %s: %w", s.doing, s.Exactly.Platform, err)
	case err != nil:
		return built, nil, fmt.Errorf("%s: %w", s.doing, err)
	}
	built.System, built.SkippedScripts = system, r.skippedScripts(trees)
	return built, trees, nil
}

func refuse(format string, args ...any) error { return wire.Errorf(wire.Invalid, format, args...) }

func (s *site) installs(what string) { s.doing = "installing " + what; s.Progress(s.doing, "") }

func (s *site) confined() bool { return s.Sandbox != nil && s.Sandbox.Access != nil }

// separate reports whether fetching takes more than the plugin may have, so that no code of its packages may run meanwhile.
func (s *site) separate() bool { return s.confined() && (!s.Sandbox.Access.Network || s.hasSecret) }

// checkReach keeps a confined plugin from having the installer read for it what it may not.
func (s *site) checkReach() error {
	if !s.confined() {
		return nil
	}
	if names := s.recipe.variables; len(names) > 0 {
		return refuse("a confined plugin cannot use the host's variable %q to install packages: put that login in the host's own .netrc or .npmrc", names[0])
	}
	granted := slices.Concat(s.Sandbox.Access.Read, s.Sandbox.Access.Write)
	for _, name := range s.recipe.outside {
		if at := s.recipe.shown(name); !realpath.Within(realpath.Of(at), granted...) {
			return refuse(`%q is outside the folder of a confined plugin: move it there, or add it to "read" in its permissions`, at)
		}
	}
	return nil
}

// layOut puts in place all that the installer is to see.
func (s *site) layOut() error {
	r := s.recipe
	if err := cmp.Or(os.MkdirAll(s.project, 0o700), os.Mkdir(filepath.Join(s.work, "home"), 0o700)); err != nil {
		return err
	}
	// Tools look upwards for a workspace and for settings. These end the search before it meets a project around the state folder.
	for name, text := range map[string]string{pyprojectFile: "[project]\nname = 'none'\nversion = '0'\n", "uv.toml": "", ".gitignore": "", packageFile: "{}"} {
		if err := os.WriteFile(filepath.Join(s.work, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	project, err := os.OpenRoot(s.project)
	if err != nil {
		return err
	}
	defer project.Close()
	for _, item := range r.Items {
		if r.local && !item.Packaged && r.files[item.Path] == nil {
			err = cmp.Or(err, copyItem(project, item))
		}
	}
	for name, text := range r.files {
		for _, match := range login.FindAllString(string(text), -1) {
			s.secrets.Keep(secretOf(match))
		}
		err = cmp.Or(err, project.MkdirAll(path.Dir(name), 0o755), project.WriteFile(name, text, 0o644))
	}
	for _, name := range r.variables {
		if value, isSet := os.LookupEnv(name); isSet && !strings.HasPrefix(name, "PLUGHOST_") && !reference.HoldsCollectorKey(name) {
			s.secrets.Keep(value)
			s.env = append(s.env, name+"="+value)
		}
	}
	return cmp.Or(err, s.linkOutside())
}

func copyItem(to *os.Root, item versions.Item) error {
	switch item.Kind {
	case versions.Directory:
		return to.Mkdir(item.Path, 0o755)
	case versions.Link:
		target, err := os.Readlink(item.StoredAt)
		return cmp.Or(err, to.Symlink(target, item.Path))
	}
	path := filepath.Join(to.Name(), item.Path) // a version has nothing below a link
	mode := map[versions.Kind]fs.FileMode{versions.File: 0o644, versions.Executable: 0o755}[item.Kind]
	return cmp.Or(disk.CopyFile(item.StoredAt, path), os.Chmod(path, mode))
}

// linkOutside lets the relative paths that leave the folder lead where they do for the author.
func (s *site) linkOutside() error {
	var targets, linked []string
	for _, name := range s.recipe.outside {
		if !filepath.IsAbs(name) {
			targets = append(targets, s.recipe.shown(name))
		}
	}
	slices.Sort(targets)
	for _, target := range targets {
		link := filepath.Join(s.work, "root", target)
		switch {
		case realpath.Within(s.recipe.SourceDir, target), realpath.Within(target, s.recipe.SourceDir):
			return refuse("a requirement leads out of the plugin's folder and to %q, which cannot be installed so: write a path that stays inside, or give the folder its own %s", target, s.recipe.Name)
		case realpath.Within(target, linked...):
			continue
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(target, link)); err != nil {
			return err
		}
		linked = append(linked, target)
	}
	return nil
}

func (s *site) privateFile(name, text string) string {
	file := filepath.Join(s.private, name)
	s.failure = cmp.Or(s.failure, os.WriteFile(file, []byte(text), 0o600))
	return file
}

var errFailed = errors.New("the installer failed")

// run runs a command to its end. Its error has the last lines that were printed.
func (s *site) run(ctx context.Context, command process.Command) error {
	if err := cmp.Or(ctx.Err(), s.failure); err != nil {
		return err
	}
	p, err := process.Start(command)
	if err != nil {
		return launch.Explain(command.Path, err)
	}
	p.Input.Close()
	defer context.AfterFunc(ctx, p.Stop)()
	read := func(r io.Reader) {
		const longestLine = 32 << 10
		muted := false
		protocol.ReadLines(r, longestLine, func(line, _ []byte) {
			if muted = muted || s.noise != nil && s.noise.Match(line); !muted && len(line) > 0 {
				s.output.Print(line)
			}
		})
	}
	switch state, _ := p.Run(read, read); {
	case state.Success():
		return nil
	case !state.Exited():
		return fmt.Errorf("the installer was interrupted (%s)%s", state, s.output.LastOutput())
	}
	return fmt.Errorf("%w%s", errFailed, s.output.LastOutput())
}
