package deploy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/check"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/watch"
	"github.com/plughost/plughost/loader"
)

const (
	debounce = 200 * time.Millisecond
	rescan   = 5 * time.Second // for file systems that give no events
	// steadyFor is how long a reading must hold. Events do not tell of a folder that is not watched yet.
	steadyFor = 150 * time.Millisecond
	// lossDelay is that for a folder or a config that has gone, as it does while some tools save it.
	lossDelay = 2 * time.Second
)

// A survey knows what the watched paths hold. Events only cause another look, so lost or doubled ones do no harm.
type survey struct {
	paths   []string
	watcher *watch.Watcher
	wakeIn  func(time.Duration)
	folders map[string]*folder // by absolute path
}

type folder struct {
	reading *loader.Folder // says what to watch, and whether to pack again
	latest  content
	dueAt   time.Time // when latest counts as settled
	settled content
}

// content is what a folder held at one moment. With the zero value it held nothing.
type content struct {
	Plugin       // after an error, it only says which plugin the folder is for
	err    error // why it cannot be packed
	id     string
}

func newSurvey(paths []string, wakeIn func(time.Duration), note func(string)) (*survey, error) {
	s := &survey{paths: paths, wakeIn: wakeIn, folders: map[string]*folder{}}
	for _, path := range paths {
		folders, warnings, err := check.Find([]string{path})
		if err != nil && !disk.Exists(path+string(filepath.Separator)) {
			return nil, err
		} else if err != nil { // a plugin may yet be dropped into it
			warnings = append(warnings, err.Error())
		}
		for _, warning := range warnings {
			note(warning)
		}
		for _, dir := range folders {
			s.folders[dir] = &folder{}
		}
	}
	s.watcher = watch.New(watch.Options{
		Debounce: debounce, Rescan: rescan,
		Changed: func(string) { wakeIn(0) }, RescanDue: func() { wakeIn(0) }, Warn: func(err error) { note(err.Error()) },
		Unsettled: func(key, path string) {
			if wakeIn(0); key != watch.RootKey {
				note(fmt.Sprintf(`%s keeps changing, so its plugin is not deployed; list it under "ignore" in the manifest`, asTyped(path, paths)))
			}
		},
	})
	return s, nil
}

// look returns the settled contents. If more is true others are about to settle, which may belong with them.
func (s *survey) look() (contents []content, problems []error, more bool) {
	found, groups, problems := loader.Scan(s.paths, func(dir string) bool { return s.folders[dir] != nil })
	s.watcher.Watch(watch.RootKey, watch.Target{Dirs: groups})
	for _, dir := range found {
		if s.folders[dir] == nil {
			s.folders[dir] = &folder{}
		}
	}
	began := time.Now()
	var leaving []content
	for _, dir := range slices.Sorted(maps.Keys(s.folders)) {
		f := s.folders[dir]
		if !s.watcher.Busy(dir) { // or it calls again once the folder is quiet
			s.read(dir, f, slices.Contains(found, dir))
			if began.Before(f.dueAt) {
				more = true
			} else {
				f.settled = f.latest
			}
		}
		switch {
		case slices.Contains(found, dir):
			contents = append(contents, f.settled)
		case f.settled.id != "":
			leaving = append(leaving, f.settled)
		default:
			s.watcher.Forget(dir)
			delete(s.folders, dir)
		}
	}
	contents = slices.DeleteFunc(contents, func(c content) bool { return c.id == "" })
	for _, c := range leaving {
		if !slices.ContainsFunc(contents, func(moved content) bool { return moved.Name == c.Name }) {
			contents = append(contents, c)
		}
	}
	return contents, problems, more
}

func (s *survey) read(dir string, f *folder, present bool) {
	var now content
	if previous := f.reading; !present {
		f.reading = nil
	} else {
		f.reading = loader.ReadFolder(dir, previous)
		s.watcher.Watch(dir, watch.Target{Dirs: f.reading.Watch, Relevant: f.reading.AffectedBy})
		if f.reading == previous {
			return
		}
		now = f.pack(asTyped(dir, s.paths))
	}
	if errors.Is(now.err, loader.ErrChanged) {
		f.reading = nil
	} else if now.id == f.latest.id {
		return
	}
	wait := steadyFor
	if f.settled.id != "" && !present || jsondoc.Blank(now.Config) && !jsondoc.Blank(f.settled.Config) {
		wait = lossDelay
	}
	f.latest, f.dueAt = now, time.Now().Add(wait)
	s.wakeIn(wait)
}

func (f *folder) pack(dir string) content {
	p, err := pack(dir)
	if err == nil {
		return content{p, nil, fmt.Sprintf("%s %x", p.Digest, sha256.Sum256(p.Config))}
	}
	p = f.settled.Plugin
	if p.Dir = dir; f.reading.Manifest != nil {
		p.Name = f.reading.Manifest.Name
	}
	return content{p, err, err.Error()}
}
