package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// directories gives each directory one watch under one path, whoever listens
// to it. fsnotify loses watches that are added under a second path, or again
// without being removed first.
type directories struct {
	source      *fsnotify.Watcher
	unavailable error // why source is nil
	byPath      map[string]*directory
	watched     map[identity]*directory
}

type directory struct {
	path   string
	id     identity                     // zero while it has no watch
	byName map[string]map[listener]bool // true if that listener has known of the present watch
}

func newDirectories(source *fsnotify.Watcher, unavailable error) *directories {
	return &directories{source, unavailable, map[string]*directory{}, map[identity]*directory{}}
}

func (ds *directories) listeners(path, name string) map[listener]bool {
	if d := ds.byPath[path]; d != nil {
		return d.byName[name]
	}
	return nil
}

// listen returns the listener to leave with. It is fresh if it may have missed
// events until now. With an error it gets none.
func (ds *directories) listen(want wish) (l listener, fresh bool, err error) {
	l = want.listener
	if other := ds.watched[want.id]; other != nil && other.path != l.dir {
		if id, _ := identify(other.path); id == want.id {
			l.dir = other.path // mounted twice, or spelled in another case
		} else {
			ds.unwatch(other) // renamed
		}
	}
	d := ds.byPath[l.dir]
	if d == nil {
		d = &directory{path: l.dir, byName: map[string]map[listener]bool{}}
		ds.byPath[l.dir] = d
	}
	if d.id != want.id {
		err = ds.watch(d, want.id)
	}
	if d.byName[l.name] == nil {
		d.byName[l.name] = map[listener]bool{}
	}
	fresh = err == nil && !d.byName[l.name][l]
	d.byName[l.name][l] = err == nil
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return l, true, nil // it has only just gone
	case errors.Is(err, fs.ErrPermission):
		return l, false, nil // nor could it be read; its parent tells of a chmod
	}
	return l, fresh, explain(err)
}

func (ds *directories) leave(l listener) {
	d := ds.byPath[l.dir]
	delete(d.byName[l.name], l)
	if len(d.byName[l.name]) == 0 {
		delete(d.byName, l.name)
	}
	if len(d.byName) == 0 {
		ds.unwatch(d)
		delete(ds.byPath, d.path)
	}
}

func (ds *directories) watch(d *directory, id identity) error {
	if ds.source == nil {
		return ds.unavailable
	}
	ds.unwatch(d)
	if err := ds.source.Add(d.path); err != nil {
		return fmt.Errorf("watch %s: %w", d.path, err)
	}
	d.id, ds.watched[id] = id, d
	return nil
}

func (ds *directories) unwatch(d *directory) {
	if d.id == (identity{}) {
		return
	}
	_ = ds.source.Remove(d.path) // fails if the watch ended with its directory
	delete(ds.watched, d.id)
	d.id = identity{}
	for _, listeners := range d.byName {
		for l := range listeners {
			listeners[l] = false
		}
	}
}

// unwatchTree ends the watches at and below a path that may name another
// directory now, and returns the owners that listen there.
func (ds *directories) unwatchTree(root string) (owners []string) {
	if ds.byPath[root] == nil {
		return nil
	}
	below := root + "/"
	for path, d := range ds.byPath {
		if path != root && !strings.HasPrefix(path, below) {
			continue
		}
		ds.unwatch(d)
		for _, listeners := range d.byName {
			for l := range listeners {
				owners = append(owners, l.owner)
			}
		}
	}
	return owners
}

func (ds *directories) unwatchAll() {
	for _, d := range ds.watched {
		ds.unwatch(d)
	}
}

func (ds *directories) close() {
	if ds.source != nil {
		_ = ds.source.Close() // there is nothing to flush
	}
}

// explain names the limits that hide behind misleading error texts.
func explain(err error) error {
	const polling = "so plugin folders are polled every second"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("file watches ran out, %s: raise fs.inotify.max_user_watches (%w)", polling, err)
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("file events are unavailable, %s: raise fs.inotify.max_user_instances or the limit on open files (%w)", polling, err)
	}
	return fmt.Errorf("file events are unavailable, %s (%w)", polling, err)
}
