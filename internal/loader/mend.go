package loader

import (
	"errors"
	"slices"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// LacksServers reports whether one of the instance's Parts is a server that did
// not start, and that may on another try.
func (i *Instance) LacksServers() bool {
	a, ok := i.body.(*assembly)
	return ok && len(a.missing()) > 0
}

// Mend starts the missing servers beside the parts that serve, and returns what
// Trouble would now be. Close cuts it short.
func (i *Instance) Mend() (trouble error) {
	a := i.body.(*assembly)
	a.starting.Lock()
	defer a.starting.Unlock()
	if a.open.Err() == nil {
		a.startServers(a.open, a.missing())
	}
	return a.trouble()
}

// missing returns the indexes of the servers that are worth a try.
func (a *assembly) missing() (indexes []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, part := range a.spec.Manifest.Parts {
		_, mistake := errors.AsType[manifest.Problems](a.failures[i])
		if part.Server != nil && a.servers[i] == nil && !mistake && !errors.Is(a.failures[i], wire.Invalid) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (a *assembly) trouble() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return errors.Join(a.failures...)
}

// running returns the servers that have started.
func (a *assembly) running() []*Instance {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.servers), func(server *Instance) bool { return server == nil })
}
