package registry

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/plughost/plughost/internal/evidence"
)

// plugin is what all versions of one name share.
type plugin struct {
	name    string
	waiting atomic.Int64
	notices mailbox
	tools   sync.Map // tool name to *sharedTool

	retiring []*Version // guarded by Registry.mu
}

// sharedTool is what all versions of one tool share.
type sharedTool struct {
	// turn lets one call at a time into a tool that is not concurrent. It is a
	// channel so that callers queue in order and can give up.
	turn  chan struct{}
	usual evidence.UsualArgs
}

// plugin returns what a name's versions share. It stays until Forget.
func (r *Registry) plugin(name string) *plugin {
	p, _ := r.plugins.LoadOrStore(name, &plugin{name: name, notices: mailbox{room: semaphore.NewWeighted(maxBacklog)}})
	return p.(*plugin)
}

// Forget frees what is kept for a name that is gone for good.
func (r *Registry) Forget(name string) {
	r.plugins.Delete(name)
	r.observer.Forget(name)
}

func (p *plugin) tool(name string) *sharedTool {
	t, _ := p.tools.LoadOrStore(name, &sharedTool{turn: make(chan struct{}, 1)})
	return t.(*sharedTool)
}
