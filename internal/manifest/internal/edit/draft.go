// Package edit applies an edit of a config, as it is shown, to its file.
//
// The two differ: what is shown has defaults and lacks secrets, and the file has
// comments, references, and perhaps changes that are not in force. A Draft joins
// them value by value, so that an edit touches only the values that it changes.
package edit

import (
	"maps"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
)

// Placeholder stands for a secret wherever a config is shown.
const Placeholder = redact.Placeholder

// Base is the config in force, in its three decoded forms.
type Base struct {
	Written  any
	Complete any // with presets and defaults
	Shown    any // with references resolved, and a Placeholder for each secret
}

// Draft is a config under edit. After an error it is of no further use.
type Draft struct {
	file   *jsondoc.Document
	root   *part
	copied int // bytes
}

// A part is one value of a draft.
type part struct {
	key   string
	value any // as a file spells it; of an object or a list only the kind counts
	shown any // what an editor sees of a scalar
	parts []*part

	entry  *jsondoc.Entry // nil if the file does not have it
	origin string         // of a secret, where it stood

	secret  bool
	unseen  bool // only the file has it, so no schema has said whether it is secret
	pending bool // the file's differs from the one in force
	locked  bool // so much so that the places in it are not those that were shown
	moved   bool
	edited  bool // it is to be written
}

// New returns a draft of file. With a nil base nothing of it has been shown.
func New(base *Base, file *jsondoc.Document) *Draft {
	if base == nil {
		return &Draft{file: file, root: unseen(nil, file.Root)}
	}
	return &Draft{file: file, root: join(nil, base.Complete, base.Shown, &base.Written, &file.Root)}
}

// join makes a part of the forms of one value. The last two are nil where it is missing.
func join(path jsondoc.Path, complete, shown any, written *any, entry *jsondoc.Entry) *part {
	p := &part{value: complete, shown: shown, entry: entry, secret: shown == Placeholder}
	if len(path) > 0 {
		p.key = path[len(path)-1]
	}
	if p.secret {
		p.origin = path.Pointer()
	}
	p.pending = (written == nil) != (entry == nil) || entry != nil && !jsondoc.Equal(*written, entry.Value)
	p.locked = p.pending && p.nests() && !(entry != nil && jsondoc.IsObject(complete) && jsondoc.IsObject(entry.Value))
	var inFile []jsondoc.Entry
	if entry != nil && !p.locked {
		inFile = entry.Children
	}
	add := func(key string, complete any, entry *jsondoc.Entry) {
		inner, isShown := jsondoc.Lookup(shown, jsondoc.Path{key})
		if !isShown {
			inner = Placeholder
		}
		p.parts = append(p.parts, join(path.To(key), complete, inner, inside(written, key), entry))
	}
	switch complete := complete.(type) {
	case []any:
		for i, item := range complete {
			if i < len(inFile) {
				add(strconv.Itoa(i), item, &inFile[i])
			} else {
				add(strconv.Itoa(i), item, nil)
			}
		}
	case map[string]any:
		rest := maps.Clone(complete)
		for i, member := range inFile {
			if value, inForce := rest[member.Key]; inForce {
				add(member.Key, value, &inFile[i])
			} else {
				p.parts = append(p.parts, unseen(path.To(member.Key), member))
			}
			delete(rest, member.Key)
		}
		for _, key := range slices.Sorted(maps.Keys(rest)) {
			add(key, rest[key], nil)
		}
	}
	return p
}

func inside(value *any, key string) *any {
	if value != nil {
		if inner, ok := jsondoc.Lookup(*value, jsondoc.Path{key}); ok {
			return &inner
		}
	}
	return nil
}

func unseen(path jsondoc.Path, entry jsondoc.Entry) *part {
	p := &part{key: entry.Key, value: entry.Value, shown: Placeholder, entry: &entry, origin: path.Pointer(), secret: true, unseen: true}
	for _, child := range entry.Children {
		p.parts = append(p.parts, unseen(path.To(child.Key), child))
	}
	return p
}

// fresh makes a part of a value that an editor gave, and that replaces none.
func fresh(path jsondoc.Path, node *jsondoc.Node) (*part, error) {
	if node.Value == Placeholder {
		return nil, invalid(path, "found %q, but there is no earlier value here to keep; write the value itself", Placeholder)
	}
	p := &part{key: node.Key, value: node.Value, shown: node.Value, edited: true}
	for _, child := range node.Children {
		inner, err := fresh(path.To(child.Key), child)
		if err != nil {
			return nil, err
		}
		p.parts = append(p.parts, inner)
	}
	return p, nil
}

func (p *part) nests() bool { return jsondoc.IsObject(p.value) || jsondoc.IsList(p.value) }

// view returns the part as an editor sees it.
func (p *part) view() any {
	if p.secret {
		return Placeholder
	}
	return p.compose(p.shown, (*part).view)
}

// spelled returns the part as a file would have it in full.
func (p *part) spelled() any { return p.compose(p.value, (*part).spelled) }

func (p *part) compose(scalar any, inner func(*part) any) any {
	switch {
	case jsondoc.IsObject(p.value):
		object := make(map[string]any, len(p.parts))
		for _, member := range p.parts {
			if !member.unseen {
				object[member.key] = inner(member)
			}
		}
		return object
	case jsondoc.IsList(p.value):
		list := make([]any, len(p.parts))
		for i, item := range p.parts {
			list[i] = inner(item)
		}
		return list
	}
	return scalar
}

// walk visits the part at path, and then those in it.
func (p *part) walk(path jsondoc.Path, visit func(jsondoc.Path, *part)) {
	visit(path, p)
	for i, inner := range p.parts {
		inner.walk(path.To(p.keyOf(i)), visit)
	}
}

func (p *part) keyOf(i int) string {
	if jsondoc.IsList(p.value) {
		return strconv.Itoa(i)
	}
	return p.parts[i].key
}

// checkDrop refuses to take away, with an object or a list, what only the file has in it.
func (p *part) checkDrop(path jsondoc.Path) error {
	if p.pending && p.entry != nil && len(p.entry.Children) > 0 {
		return notInForce(path)
	}
	return nil
}

func notInForce(path jsondoc.Path) error {
	return wire.Errorf(wire.Conflict, "%s: config.json has a change here that is not in force, and this edit would lose it; edit the file itself", name(path))
}

func invalid(path jsondoc.Path, format string, args ...any) error {
	return wire.Errorf(wire.Invalid, "%s: "+format, append([]any{name(path)}, args...)...)
}

// name shows a place in a message.
func name(path jsondoc.Path) string {
	if len(path) == 0 {
		return "the config"
	}
	return jsondoc.Describe(path.Pointer())
}
