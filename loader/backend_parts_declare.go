package loader

import (
	"fmt"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// mergedListing declares what the servers of one plugin list as one set.
type mergedListing struct {
	starter starter

	mu    sync.Mutex // held while declaring, so that the latest set is the last
	lists []Declared // by the index of the part
}

func (m *mergedListing) set(index int, list Declared) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lists[index] = list
	all := Declared{Handlers: map[string]wire.Func{}}
	for i, list := range m.lists {
		m.add(&all, list, m.starter.Manifest.Parts[i])
	}
	m.starter.Declare(all)
}

func (m *mergedListing) add(all *Declared, list Declared, part manifest.Part) {
	addHandler := func(kind, name, prefix string) bool {
		key := kind + "/" + prefix + name
		taken := all.Handlers[key] != nil || slices.ContainsFunc(m.starter.Manifest.Offers, func(skill manifest.Offer) bool {
			return skill.Kind+"/"+skill.Name == key
		})
		if taken {
			m.starter.warn("%v", serverError(part, fmt.Errorf("the %s %q is left out, since another part has that name", kind, prefix+name)))
		} else {
			all.Handlers[key] = list.Handlers[kind+"/"+name]
		}
		return !taken
	}
	for _, tool := range list.Tools {
		if addHandler("tool", tool.Name, part.Prefix) {
			tool.Name = part.Prefix + tool.Name
			all.Tools = append(all.Tools, tool)
		}
	}
	for _, offer := range list.Offers {
		prefix := ""
		if offer.Kind == "prompt" { // the name of a resource is its URI
			prefix = part.Prefix
		}
		if addHandler(offer.Kind, offer.Name, prefix) {
			offer.Name = prefix + offer.Name
			all.Offers = append(all.Offers, offer)
		}
	}
}
