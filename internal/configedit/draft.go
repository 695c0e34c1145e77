package configedit

import (
	"maps"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// draft is a config under edit. It joins what is shown with what the file has,
// value by value, so that an edit touches only the values that it changes. After
// an error it is of no further use.
type draft struct {
	file   *jsondoc.Document
	root   *element
	copied int // bytes
}

// An element is one value of a draft.
type element struct {
	key      string
	value    any // as a file spells it; of an object or a list only the kind counts
	shown    any // what an editor sees of a scalar
	children []*element

	inFile *jsondoc.Node // nil if the file does not have it
	origin string        // of a secret, where it stood

	secret   bool
	fileOnly bool // only the file has it, so no schema has said whether it is secret
	pending  bool // the file's differs from the one in force
	diverged bool // so much so that the places in it are not those that were shown
	moved    bool
	edited   bool // it is to be written
}

func newDraft(base Base, file *jsondoc.Document) *draft {
	if base.Shown == nil {
		return &draft{file: file, root: fromFile(nil, file.Root)}
	}
	// This config has passed its checks.
	written, _ := jsondoc.ParseOptional(base.Source)
	complete, _ := base.Manifest.CompleteConfig(written.Value)
	shown, _ := jsondoc.Decode(base.Shown)
	return &draft{file: file, root: join(nil, complete, shown, written, file.Root)}
}

// join makes an element of the forms of one value: complete with presets and
// defaults, as shown, as written in the config in force, and as the file has it
// now. The last two are nil where they lack the value.
func join(path jsondoc.Path, complete, shown any, written, inFile *jsondoc.Node) *element {
	e := &element{value: complete, shown: shown, inFile: inFile, secret: shown == redact.Placeholder}
	if len(path) > 0 {
		e.key = path[len(path)-1]
	}
	if e.secret {
		e.origin = path.Pointer()
	}
	e.pending = (written == nil) != (inFile == nil) || inFile != nil && !jsondoc.Equal(written.Value, inFile.Value)
	e.diverged = e.pending && e.isContainer() && !(inFile != nil && jsondoc.IsObject(complete) && jsondoc.IsObject(inFile.Value))
	if inFile == nil || e.diverged {
		inFile = &jsondoc.Node{} // has no children
	}
	add := func(key string, complete any) {
		inner, isShown := jsondoc.Lookup(shown, jsondoc.Path{key})
		if !isShown {
			inner = redact.Placeholder
		}
		e.children = append(e.children, join(path.To(key), complete, inner, written.Find(key), inFile.Find(key)))
	}
	switch complete := complete.(type) {
	case []any:
		for i, item := range complete {
			add(strconv.Itoa(i), item)
		}
	case map[string]any:
		rest := maps.Clone(complete)
		for _, member := range inFile.Children {
			if value, inForce := rest[member.Key]; inForce {
				add(member.Key, value)
			} else {
				e.children = append(e.children, fromFile(path.To(member.Key), member))
			}
			delete(rest, member.Key)
		}
		for _, key := range slices.Sorted(maps.Keys(rest)) {
			add(key, rest[key])
		}
	}
	return e
}

// fromFile makes an element of a value that only the file has.
func fromFile(path jsondoc.Path, node *jsondoc.Node) *element {
	e := &element{key: node.Key, value: node.Value, shown: redact.Placeholder, inFile: node, origin: path.Pointer(), secret: true, fileOnly: true}
	for _, child := range node.Children {
		e.children = append(e.children, fromFile(path.To(child.Key), child))
	}
	return e
}

// fromEditor makes an element of a value that an editor gave, and that replaces none.
func fromEditor(path jsondoc.Path, node *jsondoc.Node) (*element, error) {
	if node.Value == redact.Placeholder {
		return nil, invalid(path, "found %q, but there is no earlier value here to keep; write the value itself", redact.Placeholder)
	}
	e := &element{key: node.Key, value: node.Value, shown: node.Value, edited: true}
	for _, child := range node.Children {
		inner, err := fromEditor(path.To(child.Key), child)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, inner)
	}
	return e, nil
}

func (e *element) isContainer() bool { return jsondoc.IsContainer(e.value) }

// view returns the element as an editor sees it.
func (e *element) view() any {
	if e.secret {
		return redact.Placeholder
	}
	return e.compose(e.shown, (*element).view)
}

// fullValue returns the element as a file would have it in full.
func (e *element) fullValue() any { return e.compose(e.value, (*element).fullValue) }

func (e *element) compose(scalar any, inner func(*element) any) any {
	switch {
	case jsondoc.IsObject(e.value):
		object := make(map[string]any, len(e.children))
		for _, member := range e.children {
			if !member.fileOnly {
				object[member.key] = inner(member)
			}
		}
		return object
	case jsondoc.IsList(e.value):
		list := make([]any, len(e.children))
		for i, item := range e.children {
			list[i] = inner(item)
		}
		return list
	}
	return scalar
}

// walk visits the element at path, and then those in it.
func (e *element) walk(path jsondoc.Path, visit func(jsondoc.Path, *element)) {
	visit(path, e)
	for i, inner := range e.children {
		inner.walk(path.To(e.keyOf(i)), visit)
	}
}

func (e *element) keyOf(i int) string {
	if jsondoc.IsList(e.value) {
		return strconv.Itoa(i)
	}
	return e.children[i].key
}

// checkDrop refuses to take away, with an object or a list, what only the file has in it.
func (e *element) checkDrop(path jsondoc.Path) error {
	if e.pending && e.inFile != nil && len(e.inFile.Children) > 0 {
		return notInForce(path)
	}
	return nil
}

func notInForce(path jsondoc.Path) error {
	return wire.Errorf(wire.Conflict, "%s: config.json has a change here that is not in force, and this edit would lose it; edit the file itself", describe(path))
}

func invalid(path jsondoc.Path, format string, args ...any) error {
	return wire.Errorf(wire.Invalid, "%s: "+format, append([]any{describe(path)}, args...)...)
}

func describe(path jsondoc.Path) string {
	if len(path) == 0 {
		return "the config"
	}
	return jsondoc.Describe(path.Pointer())
}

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
