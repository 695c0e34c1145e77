package loader

import (
	"cmp"
	"strings"

	"github.com/plughost/plughost/inspect"
)

// Report fills in the fields of a plugin's status that tell of its files:
// Written, SetAside, WouldSetAside, and NotRestored, there and in its History. It
// goes by Name, Dir, Digest and Pinned, and redacts nothing. last is a previous
// result of [ReadFolder] for the plugin's folder, or nil.
//
// It touches the disk: it looks at every file of the plugin, packages included.
func (l *Loader) Report(s *inspect.Status, last *Folder) {
	s.Written, s.SetAside = l.Copies.Written(s.Name), l.Copies.SetAside(s.Name)
	if len(s.Written) > 0 && s.Dir != "" {
		if f := ReadFolder(s.Dir, last); f.Err == nil && f.Digest != s.Digest {
			s.WouldSetAside = l.Copies.WouldSetAside(s.Name, f.tree, programOf(f.Manifest))
		}
	}
	if s.Pinned && s.Digest != "" {
		s.NotRestored = l.notRestored(s.Digest, s.Dir)
	}
	for i, past := range s.History {
		s.History[i].NotRestored = l.notRestored(past.Digest, s.Dir)
	}
}

// notRestored says what a rollback to a stored version does not bring back:
// what the version takes from elsewhere, and what the plugin has written since.
func (l *Loader) notRestored(digest, sourceDir string) []string {
	defer l.Versions.Hold(digest)()
	m, err := l.Manifest(digest, sourceDir)
	contents, listErr := l.Versions.Contents(digest)
	if cmp.Or(err, listErr) != nil {
		return nil // it cannot run, which its start reports
	}
	sentences := l.relocation(Spec{Manifest: m, SourceDir: sourceDir}, "").Outside(m, contents)
	add := func(sentence string, paths []string) {
		const most = 5
		if len(paths) > most {
			sentences = append(sentences, sentence+": "+strings.Join(paths[:most], ", ")+" and more.")
		} else if len(paths) > 0 {
			sentences = append(sentences, sentence+": "+strings.Join(paths, ", ")+".")
		}
	}
	changes := l.Copies.Changes(m.Name, digest, programOf(m))
	add("The plugin has deleted or renamed files that it had when this version last ran, so the version may not find its data", changes.Gone)
	add("The plugin has changed its own code, and that stays so", changes.Code)
	add("The packages that the plugin installed stay as they are, since it keeps data among them", changes.Packages)
	return sentences
}
