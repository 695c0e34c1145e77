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
	if completed, err := m.CompleteConfig(d.root.writtenValue()); err == nil {
		d.root.keepDefaults(completed, false)
	}
	if jsondoc.Equal(d.root.writtenValue(), d.file.Root.Value) {
		return nil
	}
	return d.file.With(d.root.toNode())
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

// toNode returns the element as it is to be written.
func (e *element) toNode() *jsondoc.Node {
	if e.inFile != nil && !e.edited {
		return e.inFile
	}
	var children []*jsondoc.Node
	for _, inner := range e.children {
		if inner.written() || jsondoc.IsList(e.value) {
			children = append(children, inner.toNode())
		}
	}
	return e.inFile.Edited(e.key, e.value, children)
}

func (e *element) writtenValue() any {
	value, _ := jsondoc.Decode(e.toNode().JSON()) // it has just been encoded
	return value
}

func (e *element) written() bool { return e.inFile != nil || e.edited }

// keepDefaults marks as edited what completed lacks of e. That can happen only
// where e has not been in the file at this place, which displaced says of its parent.
func (e *element) keepDefaults(completed any, displaced bool) {
	if e.diverged {
		return
	}
	displaced = displaced || e.moved || e.inFile == nil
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
