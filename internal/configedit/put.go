package configedit

import (
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/reference"
)

// put returns the element, or one in its place, changed so that an editor would see node.
func (e *element) put(path jsondoc.Path, node *jsondoc.Node, cache fingerprints) (*element, error) {
	var err error
	switch text, isText := node.Value.(string); {
	case e.secret && text == redact.Placeholder:
		return e, nil
	case e.secret && strings.Contains(text, redact.Placeholder):
		return nil, invalid(path, "found %q as part of a secret; write the whole value", redact.Placeholder)
	case jsondoc.IsObject(e.value) && jsondoc.IsObject(node.Value):
		err = e.putMembers(path, node, cache)
	case jsondoc.IsList(e.value) && jsondoc.IsList(node.Value) && !e.fileOnly:
		err = e.putItems(path, node, cache)
	case !e.isContainer() && !e.secret && jsondoc.Equal(e.shown, node.Value):
		return e, nil
	default:
		next, err := fromEditor(path, node)
		if err != nil {
			return nil, err
		}
		if old, wasText := e.value.(string); isText && wasText {
			next.value = reference.KeepEscapes(text, old)
		}
		next.key, next.inFile = e.key, e.inFile
		return next, e.checkDrop(path)
	}
	if err == nil && e.edited && e.diverged {
		err = notInForce(path)
	}
	return e, err
}

func (e *element) putMembers(path jsondoc.Path, node *jsondoc.Node, cache fingerprints) error {
	var members []*element
	had := map[string]bool{}
	for _, member := range e.children {
		had[member.key] = true
		switch wanted := node.Find(member.key); {
		case wanted != nil:
			next, err := member.put(path.To(member.key), wanted, cache)
			if err != nil {
				return err
			}
			members, e.edited = append(members, next), e.edited || next.edited
		case member.fileOnly:
			members = append(members, member)
		default:
			if err := member.checkDrop(path.To(member.key)); err != nil {
				return err
			}
			e.edited = true
		}
	}
	for _, wanted := range node.Children {
		if !had[wanted.Key] {
			next, err := fromEditor(path.To(wanted.Key), wanted)
			if err != nil {
				return err
			}
			members, e.edited = append(members, next), true
		}
	}
	e.children = members
	return nil
}

func (e *element) putItems(path jsondoc.Path, node *jsondoc.Node, cache fingerprints) error {
	matches, err := cache.match(path, e.children, node.Children)
	if err != nil {
		return err
	}
	items := make([]*element, len(node.Children))
	for i, wanted := range node.Children {
		if matches[i] != nil {
			items[i], err = matches[i].put(path.To(wanted.Key), wanted, cache)
		} else {
			items[i], err = fromEditor(path.To(wanted.Key), wanted)
		}
		if err != nil {
			return err
		}
		e.edited = e.edited || items[i].edited
	}
	e.children, e.edited = items, e.edited || !slices.Equal(items, e.children)
	return nil
}
