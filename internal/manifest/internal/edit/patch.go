package edit

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// maxOperations bounds a patch, as each operation may look at the whole config.
const maxOperations = 1000

// Operation is one step of a JSON Patch (RFC 6902).
type Operation struct {
	op         string
	path, from jsondoc.Path
	value      *jsondoc.Node
}

var pointer = regexp.MustCompile(`^(/([^~]|~[01])*)?$`)

// ReadPatch returns the operations of a JSON Patch, or what is wrong with it.
func ReadPatch(root *jsondoc.Node) (patch []Operation, faults []jsondoc.Fault) {
	if !jsondoc.IsList(root.Value) {
		return nil, []jsondoc.Fault{root.Fault(`want a JSON Patch: a list such as [{"op": "add", "path": "/ttl", "value": 600}]`)}
	}
	if len(root.Children) > maxOperations {
		return nil, []jsondoc.Fault{root.Fault("found %d operations, want at most %d", len(root.Children), maxOperations)}
	}
	for _, node := range root.Children {
		members, _ := node.Value.(map[string]any)
		report := func(field, message string) { faults = append(faults, node.FaultAt(jsondoc.Path{field}, message)) }
		place := func(field string) jsondoc.Path {
			if text, ok := members[field].(string); ok && pointer.MatchString(text) {
				return jsondoc.ParsePointer(text)
			}
			report(field, `want a JSON Pointer, such as "/db/port"`)
			return nil
		}
		step := Operation{path: place("path"), value: node.Find("value")}
		switch step.op, _ = members["op"].(string); step.op {
		case "add", "replace", "test":
			if step.value == nil {
				report("value", "is required")
			}
		case "move", "copy":
			step.from = place("from")
		case "remove":
		default:
			report("op", `want "add", "remove", "replace", "move", "copy" or "test"`)
		}
		if len(step.path) > jsondoc.MaxDepth {
			report("path", jsondoc.TooDeep())
		}
		patch = append(patch, step)
	}
	return patch, faults
}

// Missing is the error of an operation on a value that is not there.
type Missing struct{ error }

func (m Missing) Unwrap() error { return m.error }

// Apply carries out one operation. Unlike the standard's, an "add" creates the
// objects on its way. An error that is Missing leaves the draft as it was.
func (d *Draft) Apply(step Operation) error {
	switch step.op {
	case "add":
		return d.add(step.path, step.value)
	case "replace":
		return d.replace(step.path, step.value)
	case "remove":
		_, err := d.take(step.path)
		return err
	case "test":
		return d.test(step.path, step.value)
	}
	return d.transfer(step.from, step.path, step.op == "move")
}

// find returns the parts on the way to path, from the root, as far as it leads.
func (d *Draft) find(path jsondoc.Path) (trail []*part, err error) {
	trail = []*part{d.root}
	for depth, key := range path {
		i := trail[depth].index(key)
		if i < 0 {
			return trail, Missing{invalid(path[:depth+1], "the config has no such value")}
		}
		trail = append(trail, trail[depth].parts[i])
	}
	return trail, nil
}

// index returns the place in p of a member or an item, or -1.
func (p *part) index(key string) int {
	if jsondoc.IsObject(p.value) {
		return slices.IndexFunc(p.parts, func(member *part) bool { return member.key == key })
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(p.parts) && key == strconv.Itoa(i) {
		return i
	}
	return -1
}

// touch marks the parts around an edit.
func touch(path jsondoc.Path, trail []*part) error {
	for depth, p := range trail {
		if p.edited = true; p.locked {
			return notInForce(path[:depth])
		}
	}
	return nil
}

func (d *Draft) add(path jsondoc.Path, value *jsondoc.Node) error {
	if trail, err := d.find(path); err == nil && (len(path) == 0 || jsondoc.IsObject(trail[len(path)-1].value)) {
		return d.replace(path, value)
	}
	p, err := fresh(path, value)
	if err != nil {
		return err
	}
	return d.insert(path, p)
}

func (d *Draft) replace(path jsondoc.Path, value *jsondoc.Node) error {
	trail, err := d.find(path)
	if err != nil {
		return err
	}
	p, err := trail[len(path)].put(path, value, looks{})
	if err != nil || value.Value == Placeholder {
		return err
	}
	if len(path) == 0 {
		d.root = p
		return nil
	}
	// A value that is named is written even if it equals its default.
	parent := trail[len(path)-1]
	parent.parts[parent.index(path[len(path)-1])] = p
	return touch(path, append(trail[:len(path)], p))
}

// insert puts p in a list, or in an object in place of the member of its name.
func (d *Draft) insert(path jsondoc.Path, p *part) error {
	if len(path) == 0 {
		return invalid(path, "only \"add\" and \"replace\" can set all of it")
	}
	trail, _ := d.find(path[:len(path)-1])
	for len(trail) < len(path) && jsondoc.IsObject(trail[len(trail)-1].value) {
		parent, created := trail[len(trail)-1], &part{key: path[len(trail)-1], value: map[string]any{}}
		if path[len(trail)] == "-" {
			created.value = []any{}
		}
		parent.parts, trail = append(parent.parts, created), append(trail, created)
	}
	parent, key := trail[len(trail)-1], path[len(trail)-1]
	i, last := parent.index(key), len(trail) == len(path)
	switch p.key = key; {
	case !parent.nests():
		return invalid(path[:len(trail)-1], "is neither an object nor a list, so nothing can be set in it")
	case i >= 0 && jsondoc.IsList(parent.value):
		parent.parts = slices.Insert(parent.parts, i, p)
	case i >= 0:
		if err := parent.parts[i].checkDrop(path); err != nil {
			return err
		}
		parent.parts[i] = p
	case jsondoc.IsObject(parent.value), last && (key == "-" || key == strconv.Itoa(len(parent.parts))):
		parent.parts = append(parent.parts, p)
	default:
		return invalid(path[:len(trail)], `the list has no such item; its length is %d, and "-" adds one at its end`, len(parent.parts))
	}
	return touch(path, trail)
}

// take removes the part at path, and returns it.
func (d *Draft) take(path jsondoc.Path) (*part, error) {
	trail, err := d.find(path)
	if err != nil {
		return nil, err
	}
	if len(path) == 0 {
		return nil, invalid(path, "cannot be removed as a whole; replace it with {}")
	}
	p, parent := trail[len(path)], trail[len(path)-1]
	if err := p.checkDrop(path); err != nil {
		return nil, err
	}
	i := parent.index(path[len(path)-1])
	parent.parts = slices.Delete(parent.parts, i, i+1)
	return p, touch(path, trail[:len(path)])
}

// findShown is find for a value that is read, which must not be inside a secret.
func (d *Draft) findShown(path jsondoc.Path) (*part, error) {
	trail, err := d.find(path)
	around := trail[:min(len(trail), len(path))]
	if at := slices.IndexFunc(around, func(p *part) bool { return p.secret && !p.unseen }); at >= 0 {
		return nil, invalid(path[:at], "is a secret, so nothing in it can be tested, moved or copied")
	}
	return trail[len(trail)-1], err
}

// test compares with what is shown, so that it cannot try out a guess at a secret.
func (d *Draft) test(path jsondoc.Path, value *jsondoc.Node) error {
	p, err := d.findShown(path)
	if _, missing := err.(Missing); missing || err == nil && !jsondoc.Equal(p.view(), value.Value) {
		return wire.Errorf(wire.Conflict, `%s: the "test" failed, as this is not the value that is shown there`, name(path))
	}
	return err
}

func (d *Draft) transfer(from, to jsondoc.Path, moves bool) error {
	p, err := d.findShown(from)
	switch {
	case err != nil || moves && slices.Equal(from, to):
		return err
	case p.pending:
		return notInForce(from)
	case len(to)+p.depth() > jsondoc.MaxDepth:
		return invalid(to, "%s", jsondoc.TooDeep())
	case moves && len(to) > len(from) && slices.Equal(from, to[:len(from)]):
		return invalid(from, "cannot be moved into itself")
	case moves:
		p, err = d.take(from)
	default:
		if p = d.clone(p); d.copied > jsondoc.MaxSize {
			err = invalid(to, "the copies of this patch are past the limit of 1 MiB")
		}
	}
	if err != nil {
		return err
	}
	p.moved, p.edited = true, true
	return d.insert(to, p)
}

func (p *part) depth() (levels int) {
	for _, inner := range p.parts {
		levels = max(levels, 1+inner.depth())
	}
	return levels
}

func (d *Draft) clone(p *part) *part {
	const leastSize = 16
	twin := *p
	if d.copied += leastSize + len(p.key); p.entry != nil {
		d.copied += p.entry.Size()
	} else if !p.nests() {
		d.copied += len(jsondoc.Encode(p.value))
	}
	twin.parts = make([]*part, len(p.parts))
	for i, inner := range p.parts {
		twin.parts[i] = d.clone(inner)
	}
	return &twin
}
