package loader

import (
	"cmp"
	"path/filepath"
	"slices"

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

// NotRestored says what a stored version takes from elsewhere, so that a
// rollback to it does not bring that back. It reads the version's own code.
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
	return survey.Sentences()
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
