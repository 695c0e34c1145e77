package loader

import (
	"fmt"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// jointListing declares what the servers of one plugin list as one set.
type jointListing struct {
	spec Spec

	mu    sync.Mutex // held while declaring, so that the latest set is the last
	lists []Declared // by the index of the part
}

func (j *jointListing) set(index int, list Declared) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lists[index] = list
	all := Declared{Handlers: map[string]wire.Func{}}
	for i, list := range j.lists {
		j.add(&all, list, j.spec.Manifest.Parts[i])
	}
	if j.spec.Declare != nil {
		j.spec.Declare(all)
	}
}

func (j *jointListing) add(all *Declared, list Declared, part manifest.Part) {
	claim := func(kind, name, prefix string) bool {
		key := kind + "/" + prefix + name
		taken := all.Handlers[key] != nil || slices.ContainsFunc(j.spec.Manifest.Offers, func(skill manifest.Offer) bool {
			return skill.Kind+"/"+skill.Name == key
		})
		if taken {
			j.spec.Log(wire.LogLine{Level: "warn", Message: aboutServer(part, fmt.Errorf("the %s %q is left out, since another part has that name", kind, prefix+name)).Error()})
		} else {
			all.Handlers[key] = list.Handlers[kind+"/"+name]
		}
		return !taken
	}
	for _, tool := range list.Tools {
		if claim("tool", tool.Name, part.Prefix) {
			tool.Name = part.Prefix + tool.Name
			all.Tools = append(all.Tools, tool)
		}
	}
	for _, offer := range list.Offers {
		prefix := ""
		if offer.Kind == "prompt" { // the name of a resource is its URI
			prefix = part.Prefix
		}
		if claim(offer.Kind, offer.Name, prefix) {
			offer.Name = prefix + offer.Name
			all.Offers = append(all.Offers, offer)
		}
	}
}
