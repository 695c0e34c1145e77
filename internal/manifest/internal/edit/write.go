package edit

import "github.com/plughost/plughost/internal/jsondoc"

// File returns the edited file, or nil if it is as it was. Of the defaults it
// gets only those that complete would not fill in again: an object or a list that
// was a default as a whole keeps the rest of its content.
func (d *Draft) File(complete func(written any) (any, error)) []byte {
	if !d.root.edited {
		return nil
	}
	if completed, err := complete(decoded(d.root.toEntry())); err == nil {
		d.root.keepDefaults(completed, false)
	}
	root := d.root.toEntry()
	if jsondoc.Equal(decoded(root), d.file.Root.Value) {
		return nil
	}
	return d.file.With(root)
}

// MovedSecrets returns the places of the written secrets that stood elsewhere.
func (d *Draft) MovedSecrets() (places []jsondoc.Path) {
	d.root.walk(nil, func(path jsondoc.Path, p *part) {
		if p.secret && !p.nests() && p.origin != path.Pointer() {
			places = append(places, path)
		}
	})
	return places
}

func (p *part) toEntry() jsondoc.Entry {
	var entry jsondoc.Entry
	if p.entry != nil {
		if entry = *p.entry; !p.edited {
			return entry
		}
	}
	entry.Key, entry.Value, entry.Children = p.key, p.value, nil
	for _, inner := range p.parts {
		if inner.written() || jsondoc.IsList(p.value) {
			entry.Children = append(entry.Children, inner.toEntry())
		}
	}
	return entry
}

func (p *part) written() bool { return p.entry != nil || p.edited }

// keepDefaults marks as edited what completed lacks of p. That can happen only
// where p has not been in the file at this place, which displaced says of its parent.
func (p *part) keepDefaults(completed any, displaced bool) {
	if p.locked {
		return
	}
	displaced = displaced || p.moved || p.entry == nil
	for i, inner := range p.parts {
		filled, isFilled := jsondoc.Lookup(completed, jsondoc.Path{p.keyOf(i)})
		switch {
		case inner.written() || jsondoc.IsList(p.value):
			inner.keepDefaults(filled, displaced)
		case displaced && !(isFilled && jsondoc.Equal(filled, inner.spelled())):
			inner.walk(nil, func(_ jsondoc.Path, p *part) { p.edited = true })
		}
		p.edited = p.edited || inner.edited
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
