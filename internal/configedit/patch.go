package configedit

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
)

// maxOperations bounds a patch, as each operation may look at the whole config.
const maxOperations = 1000

// operation is one step of a JSON Patch (RFC 6902).
type operation struct {
	op         string
	path, from jsondoc.Path
	value      *jsondoc.Node
}

var pointer = regexp.MustCompile(`^(/([^~]|~[01])*)?$`)

func readPatch(root *jsondoc.Node) (patch []operation, faults []jsondoc.Fault) {
	if !jsondoc.IsList(root.Value) {
		return nil, []jsondoc.Fault{root.Fault(`want a JSON Patch: a list such as [{"op": "add", "path": "/ttl", "value": 600}]`)}
	}
	if len(root.Children) > maxOperations {
		return nil, []jsondoc.Fault{root.Fault("found %d operations, want at most %d", len(root.Children), maxOperations)}
	}
	for _, node := range root.Children {
		members, _ := node.Value.(map[string]any)
		report := func(field, message string) { faults = append(faults, node.FaultAt(jsondoc.Path{field}, message)) }
		pointerIn := func(field string) jsondoc.Path {
			if text, ok := members[field].(string); ok && pointer.MatchString(text) {
				return jsondoc.ParsePointer(text)
			}
			report(field, `want a JSON Pointer, such as "/db/port"`)
			return nil
		}
		step := operation{path: pointerIn("path"), value: node.Find("value")}
		switch step.op, _ = members["op"].(string); step.op {
		case "add", "replace", "test":
			if step.value == nil {
				report("value", "is required")
			}
		case "move", "copy":
			step.from = pointerIn("from")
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

// missingError is the error of an operation on a value that is not there.
type missingError struct{ error }

func (m missingError) Unwrap() error { return m.error }

// apply carries out one operation. Unlike the standard's, an "add" creates the
// objects on its way. An error that is a missingError leaves the draft as it was.
func (d *draft) apply(step operation) error {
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

// find returns the elements on the way to path, from the root, as far as it leads.
func (d *draft) find(path jsondoc.Path) (chain []*element, err error) {
	chain = []*element{d.root}
	for depth, key := range path {
		i := chain[depth].index(key)
		if i < 0 {
			return chain, missingError{invalid(path[:depth+1], "the config has no such value")}
		}
		chain = append(chain, chain[depth].children[i])
	}
	return chain, nil
}

// index returns the position in e of a member or an item, or -1.
func (e *element) index(key string) int {
	if jsondoc.IsObject(e.value) {
		return slices.IndexFunc(e.children, func(member *element) bool { return member.key == key })
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(e.children) && key == strconv.Itoa(i) {
		return i
	}
	return -1
}

func markEdited(path jsondoc.Path, chain []*element) error {
	for depth, e := range chain {
		if e.edited = true; e.diverged {
			return notInForce(path[:depth])
		}
	}
	return nil
}

func (d *draft) add(path jsondoc.Path, value *jsondoc.Node) error {
	if chain, err := d.find(path); err == nil && (len(path) == 0 || jsondoc.IsObject(chain[len(path)-1].value)) {
		return d.replace(path, value)
	}
	e, err := fromEditor(path, value)
	if err != nil {
		return err
	}
	return d.insert(path, e)
}

func (d *draft) replace(path jsondoc.Path, value *jsondoc.Node) error {
	chain, err := d.find(path)
	if err != nil {
		return err
	}
	e, err := chain[len(path)].put(path, value, fingerprints{})
	if err != nil || value.Value == redact.Placeholder {
		return err
	}
	if len(path) == 0 {
		d.root = e
		return nil
	}
	// A value that is named is written even if it equals its default.
	parent := chain[len(path)-1]
	parent.children[parent.index(path[len(path)-1])] = e
	return markEdited(path, append(chain[:len(path)], e))
}

// insert puts e in a list, or in an object in place of the member of its name.
func (d *draft) insert(path jsondoc.Path, e *element) error {
	if len(path) == 0 {
		return invalid(path, "only \"add\" and \"replace\" can set all of it")
	}
	chain, _ := d.find(path[:len(path)-1])
	for len(chain) < len(path) && jsondoc.IsObject(chain[len(chain)-1].value) {
		parent, created := chain[len(chain)-1], &element{key: path[len(chain)-1], value: map[string]any{}}
		if path[len(chain)] == "-" {
			created.value = []any{}
		}
		parent.children, chain = append(parent.children, created), append(chain, created)
	}
	parent, key := chain[len(chain)-1], path[len(chain)-1]
	i, last := parent.index(key), len(chain) == len(path)
	switch e.key = key; {
	case !parent.isContainer():
		return invalid(path[:len(chain)-1], "is neither an object nor a list, so nothing can be set in it")
	case i >= 0 && jsondoc.IsList(parent.value):
		parent.children = slices.Insert(parent.children, i, e)
	case i >= 0:
		if err := parent.children[i].checkDrop(path); err != nil {
			return err
		}
		parent.children[i] = e
	case jsondoc.IsObject(parent.value), last && (key == "-" || key == strconv.Itoa(len(parent.children))):
		parent.children = append(parent.children, e)
	default:
		return invalid(path[:len(chain)], `the list has no such item; its length is %d, and "-" adds one at its end`, len(parent.children))
	}
	return markEdited(path, chain)
}

func (d *draft) take(path jsondoc.Path) (*element, error) {
	chain, err := d.find(path)
	if err != nil {
		return nil, err
	}
	if len(path) == 0 {
		return nil, invalid(path, "cannot be removed as a whole; replace it with {}")
	}
	e, parent := chain[len(path)], chain[len(path)-1]
	if err := e.checkDrop(path); err != nil {
		return nil, err
	}
	i := parent.index(path[len(path)-1])
	parent.children = slices.Delete(parent.children, i, i+1)
	return e, markEdited(path, chain[:len(path)])
}

// findShown is find for a value that is read, which must not be inside a secret.
func (d *draft) findShown(path jsondoc.Path) (*element, error) {
	chain, err := d.find(path)
	around := chain[:min(len(chain), len(path))]
	if at := slices.IndexFunc(around, func(e *element) bool { return e.secret && !e.fileOnly }); at >= 0 {
		return nil, invalid(path[:at], "is a secret, so nothing in it can be tested, moved or copied")
	}
	return chain[len(chain)-1], err
}

// test compares with what is shown, so that it cannot try out a guess at a secret.
func (d *draft) test(path jsondoc.Path, value *jsondoc.Node) error {
	e, err := d.findShown(path)
	if _, missing := err.(missingError); missing || err == nil && !jsondoc.Equal(e.view(), value.Value) {
		return wire.Errorf(wire.Conflict, `%s: the "test" failed, as this is not the value that is shown there`, describe(path))
	}
	return err
}

func (d *draft) transfer(from, to jsondoc.Path, moves bool) error {
	e, err := d.findShown(from)
	switch {
	case err != nil || moves && slices.Equal(from, to):
		return err
	case e.pending:
		return notInForce(from)
	case len(to)+e.depth() > jsondoc.MaxDepth:
		return invalid(to, "%s", jsondoc.TooDeep())
	case moves && len(to) > len(from) && slices.Equal(from, to[:len(from)]):
		return invalid(from, "cannot be moved into itself")
	case moves:
		e, err = d.take(from)
	default:
		if e = d.clone(e); d.copied > jsondoc.MaxSize {
			err = invalid(to, "the copies of this patch are past the limit of 1 MiB")
		}
	}
	if err != nil {
		return err
	}
	e.moved, e.edited = true, true
	return d.insert(to, e)
}

func (e *element) depth() (levels int) {
	for _, inner := range e.children {
		levels = max(levels, 1+inner.depth())
	}
	return levels
}

func (d *draft) clone(e *element) *element {
	const leastSize = 16
	copied := *e
	if d.copied += leastSize + len(e.key); e.inFile != nil {
		d.copied += e.inFile.Size()
	} else if !e.isContainer() {
		d.copied += len(jsondoc.Encode(e.value))
	}
	copied.children = make([]*element, len(e.children))
	for i, inner := range e.children {
		copied.children[i] = d.clone(inner)
	}
	return &copied
}
