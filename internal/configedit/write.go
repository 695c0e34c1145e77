package configedit

import (
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// write returns the edited file, or nil if it is as it was. Of the defaults it
// gets only those that m would not fill in again: an object or a list that
// was a default as a whole keeps the rest of its content.
func (d *draft) write(m *manifest.Manifest) []byte {
	if !d.root.edited {
		return nil
	}
	if completed, err := m.CompleteConfig(decoded(d.root.toEntry())); err == nil {
		d.root.keepDefaults(completed, false)
	}
	root := d.root.toEntry()
	if jsondoc.Equal(decoded(root), d.file.Root.Value) {
		return nil
	}
	return d.file.With(root)
}

// movedSecrets returns the paths of the written secrets that were at another before.
func (d *draft) movedSecrets() (paths []jsondoc.Path) {
	d.root.walk(nil, func(path jsondoc.Path, e *element) {
		if e.secret && !e.isContainer() && e.origin != path.Pointer() {
			paths = append(paths, path)
		}
	})
	return paths
}

func (e *element) toEntry() jsondoc.Entry {
	var entry jsondoc.Entry
	if e.entry != nil {
		if entry = *e.entry; !e.edited {
			return entry
		}
	}
	entry.Key, entry.Value, entry.Children = e.key, e.value, nil
	for _, inner := range e.children {
		if inner.written() || jsondoc.IsList(e.value) {
			entry.Children = append(entry.Children, inner.toEntry())
		}
	}
	return entry
}

func (e *element) written() bool { return e.entry != nil || e.edited }

// keepDefaults marks as edited what completed lacks of e. That can happen only
// where e has not been in the file at this place, which displaced says of its parent.
func (e *element) keepDefaults(completed any, displaced bool) {
	if e.diverged {
		return
	}
	displaced = displaced || e.moved || e.entry == nil
	for i, inner := range e.children {
		filled, isFilled := jsondoc.Lookup(completed, jsondoc.Path{e.keyOf(i)})
		switch {
		case inner.written() || jsondoc.IsList(e.value):
			inner.keepDefaults(filled, displaced)
		case displaced && !(isFilled && jsondoc.Equal(filled, inner.fullValue())):
			inner.walk(nil, func(_ jsondoc.Path, e *element) { e.edited = true })
		}
		e.edited = e.edited || inner.edited
	}
}

func decoded(entry jsondoc.Entry) any {
	switch {
	case jsondoc.IsObject(entry.Value):
		object := make(map[string]any, len(entry.Children))
		for _, member := range entry.Children {
			object[member.Key] = decoded(member)
		}
		return object
	case jsondoc.IsList(entry.Value):
		list := make([]any, len(entry.Children))
		for i, item := range entry.Children {
			list[i] = decoded(item)
		}
		return list
	}
	return entry.Value
}
