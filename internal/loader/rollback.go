package loader

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/loader/internal/relocate"
	"github.com/plughost/plughost/internal/loader/internal/snapshot"
	"github.com/plughost/plughost/internal/manifest"
)

// relocation turns paths into the author's folder into paths into a copy. Those
// stay that name what no version holds, or what the plugin is let write there.
func (l *Loader) relocation(spec Spec, copyDir string) relocate.Map {
	m, own := spec.Manifest, realpath.Of(spec.SourceDir)
	kept := []string{realpath.Of(l.store.Dir())}
	writable := spec.Sandbox.Grants[m.Name].Write
	if m.Permissions != nil {
		writable = m.Permissions.Write
	}
	for _, path := range writable {
		if !filepath.IsAbs(path) {
			path = filepath.Join(own, path)
		}
		kept = append(kept, realpath.Of(path))
	}
	kept = slices.DeleteFunc(kept, func(path string) bool { return !realpath.Within(path, own) })
	return relocate.New(copyDir, func(relative string) bool {
		return snapshot.LeavesOut(relative, rules{manifest: m}.ignores) || realpath.Within(filepath.Join(own, relative), kept...)
	}, spec.SourceDir, own)
}

// NotRestored says what a stored version takes from elsewhere, or from what the
// plugin wrote, so that a rollback to it does not bring that back. It reads the
// version's own code, and looks at each file of the plugin.
func (l *Loader) NotRestored(digest, sourceDir string) []string {
	defer l.store.Hold(digest)()
	m, err := l.Stored(digest, sourceDir)
	contents, listErr := l.store.Contents(digest)
	if cmp.Or(err, listErr) != nil {
		return nil // it cannot run, which its start reports
	}
	survey := l.relocation(Spec{Manifest: m, SourceDir: sourceDir}, "").Survey(contents)
	surveyProgram(survey, m, m.EnvAsWritten())
	for _, part := range m.Parts {
		if part.Server != nil {
			surveyProgram(survey, part.Server, part.Env)
		}
	}
	survey.Files()
	return append(survey.Sentences(), l.lastingChanges(m, digest)...)
}

// lastingChanges says which of a plugin's writes would make a version run otherwise than it did.
func (l *Loader) lastingChanges(m *manifest.Manifest, digest string) (sentences []string) {
	say := func(format string, paths []string) {
		const named = 5
		list := strings.Join(paths[:min(len(paths), named)], ", ")
		if len(paths) > named {
			list += " and more"
		}
		if len(paths) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, list))
		}
	}
	changes := l.store.Changes(m.Name, digest, programOf(m))
	say("The plugin has deleted or renamed files that it had when this version last ran, so the version may not find its data: %s.", changes.Gone)
	say("The plugin has changed its own code, and that stays so: %s.", changes.Code)
	say("The packages that the plugin installed stay as they are, since it keeps data among them: %s.", changes.Packages)
	return sentences
}

func surveyProgram(survey *relocate.Survey, m *manifest.Manifest, env []string) {
	switch {
	case m.MCP != nil && m.MCP.URL != "":
		survey.Remote(m.MCP.URL)
	case m.MCP != nil:
		survey.Command(append([]string{m.MCP.Command}, m.MCP.Args...), m.MCP.Dir, env)
	case len(m.Command) > 0:
		survey.Command(m.Command, "", env)
	default:
		survey.Entry(m.Entry)
		survey.Env(env)
	}
}
