package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// Put changes what differs between the config as it is shown and value.
func (d *Draft) Put(value *jsondoc.Node) (err error) {
	d.root, err = d.root.put(nil, value, looks{})
	return err
}

// put returns the part, or one in its place, made to look like node.
func (p *part) put(path jsondoc.Path, node *jsondoc.Node, l looks) (*part, error) {
	var err error
	switch text, isText := node.Value.(string); {
	case p.secret && text == Placeholder:
		return p, nil
	case p.secret && strings.Contains(text, Placeholder):
		return nil, invalid(path, "found %q as part of a secret; write the whole value", Placeholder)
	case jsondoc.IsObject(p.value) && jsondoc.IsObject(node.Value):
		err = p.putMembers(path, node, l)
	case jsondoc.IsList(p.value) && jsondoc.IsList(node.Value) && !p.unseen:
		err = p.putItems(path, node, l)
	case !p.nests() && !p.secret && jsondoc.Equal(p.shown, node.Value):
		return p, nil
	default:
		next, err := fresh(path, node)
		if err != nil {
			return nil, err
		}
		if old, wasText := p.value.(string); isText && wasText {
			next.value = keepEscapes(text, old)
		}
		next.key, next.entry = p.key, p.entry
		return next, p.checkDrop(path)
	}
	if err == nil && p.edited && p.locked {
		err = notInForce(path)
	}
	return p, err
}

func (p *part) putMembers(path jsondoc.Path, node *jsondoc.Node, l looks) error {
	var members []*part
	had := map[string]bool{}
	for _, member := range p.parts {
		had[member.key] = true
		switch wanted := node.Find(member.key); {
		case wanted != nil:
			next, err := member.put(path.To(member.key), wanted, l)
			if err != nil {
				return err
			}
			members, p.edited = append(members, next), p.edited || next.edited
		case member.unseen:
			members = append(members, member)
		default:
			if err := member.checkDrop(path.To(member.key)); err != nil {
				return err
			}
			p.edited = true
		}
	}
	for _, wanted := range node.Children {
		if !had[wanted.Key] {
			next, err := fresh(path.To(wanted.Key), wanted)
			if err != nil {
				return err
			}
			members, p.edited = append(members, next), true
		}
	}
	p.parts = members
	return nil
}

func (p *part) putItems(path jsondoc.Path, node *jsondoc.Node, l looks) error {
	matches, err := l.match(path, p.parts, node.Children)
	if err != nil {
		return err
	}
	items := make([]*part, len(node.Children))
	for i, wanted := range node.Children {
		if matches[i] != nil {
			items[i], err = matches[i].put(path.To(wanted.Key), wanted, l)
		} else {
			items[i], err = fresh(path.To(wanted.Key), wanted)
		}
		if err != nil {
			return err
		}
		p.edited = p.edited || items[i].edited
	}
	p.parts, p.edited = items, p.edited || !slices.Equal(items, p.parts)
	return nil
}

var reference = regexp.MustCompile(`\$?\$\{env:[^}]*\}?`)

// keepEscapes escapes in text the references that old has escaped. They were
// shown as plain text, and an edit of the string around them leaves them that.
func keepEscapes(text, old string) string {
	written := map[string]bool{}
	for _, found := range reference.FindAllString(old, -1) {
		written[found] = true
	}
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if written["$"+found] && !written[found] {
			return "$" + found
		}
		return found
	})
}
