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
	notifier    *fsnotify.Watcher
	unavailable error // why notifier is nil
	byPath      map[string]*directory
	watched     map[fileID]*directory
}

type directory struct {
	path   string
	id     fileID                       // zero while it has no watch
	byName map[string]map[listener]bool // by entry name; true if the listener has called listen since the watch was added
}

func (ds *directories) listeners(path, name string) map[listener]bool {
	if d := ds.byPath[path]; d != nil {
		return d.byName[name]
	}
	return nil
}

// listen adds a listener, and returns it in the form that unlisten takes. isNew
// says that it may have missed events. After an error it receives no events.
func (ds *directories) listen(request watchRequest) (l listener, isNew bool, err error) {
	l = request.listener
	if other := ds.watched[request.id]; other != nil && other.path != l.dir {
		if id, _ := statDir(other.path); id == request.id {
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
	if d.id != request.id {
		err = ds.watch(d, request.id)
	}
	if d.byName[l.name] == nil {
		d.byName[l.name] = map[listener]bool{}
	}
	isNew = err == nil && !d.byName[l.name][l]
	d.byName[l.name][l] = err == nil
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return l, true, nil // the directory has just been removed
	case errors.Is(err, fs.ErrPermission):
		return l, false, nil // it cannot be read either, and its parent's watch reports a chmod
	}
	return l, isNew, pollingWarning(err)
}

func (ds *directories) unlisten(l listener) {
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

func (ds *directories) watch(d *directory, id fileID) error {
	if ds.notifier == nil {
		return ds.unavailable
	}
	ds.unwatch(d)
	if err := ds.notifier.Add(d.path); err != nil {
		return fmt.Errorf("watch %s: %w", d.path, err)
	}
	d.id, ds.watched[id] = id, d
	return nil
}

func (ds *directories) unwatch(d *directory) {
	if d.id == (fileID{}) {
		return
	}
	_ = ds.notifier.Remove(d.path) // fails if the watch ended with its directory
	delete(ds.watched, d.id)
	d.id = fileID{}
	for _, listeners := range d.byName {
		for l := range listeners {
			listeners[l] = false
		}
	}
}

// unwatchTree removes the watches at and below a path that was created, removed
// or renamed, and returns the keys that listen there.
func (ds *directories) unwatchTree(root string) (keys []string) {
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
				keys = append(keys, l.key)
			}
		}
	}
	return keys
}

// pollingWarning explains why a watch failed. It names the limit to raise, since
// the system's own text ("no space left on device") misleads.
func pollingWarning(err error) error {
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
