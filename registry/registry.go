// Package registry is what runs: the routing table, the one pipeline of every call
// ([Task.Call]), and the one way in which a version comes to serve ([Registry.Replace]),
// with its gate, drain and hand-over. It decides nothing: package hotreload says what
// should run.
//
// It is one of the host's parts, and may change in any release. Programs should
// use package host.
package registry

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/manifest"
)

// Policy is the operator's say in routing.
type Policy struct {
	Priorities map[string]int // by plugin; replaces the priority of all its hooks
	Required   []string       // outside calls are refused unless all of these serve
	// ConfirmFrom is the lowest risk that needs confirmation, or "never". The default is high.
	ConfirmFrom manifest.Risk
}

// Registry is one host's routing table. It is safe for concurrent use.
type Registry struct {
	serve         func(ctx context.Context, from Task, request string, params json.RawMessage) (json.RawMessage, error)
	attention     chan struct{}
	table         atomic.Pointer[table]
	unjoined      atomic.Bool
	observer      *observe.Observer
	outside       outsideCalls
	announcements queue    // of the notices about peers
	plugins       sync.Map // name to *plugin

	life context.Context // of the handlers that no caller waits for; it ends with a shutdown
	end  context.CancelFunc

	// mu guards the fields below, every change of the table and every change
	// of a gate. No handler runs under it.
	mu         sync.Mutex
	closing    bool
	candidates []*Candidate // replaced, never changed
	// Each is closed and replaced when those who wait on it should look again. They
	// are two, so that a call that comes or goes does not wake the calls that wait.
	changed chan struct{} // for calls: a gate or the table has changed
	emptied chan struct{} // for drains: also, a call has left a closed gate, or a retirement has ended
}

// New returns an empty Registry that tells observer what happens. Serve answers the
// requests of plugins that are neither a tool call nor an event. Either may be nil.
func New(observer *observe.Observer, serve func(ctx context.Context, from Task, request string, params json.RawMessage) (json.RawMessage, error)) *Registry {
	if observer == nil {
		observer = observe.New()
	}
	r := &Registry{
		serve:     serve,
		outside:   outsideCalls{closing: make(chan struct{}), fewer: make(chan struct{}, 1), byTarget: map[string]int{}},
		attention: make(chan struct{}, 1),
		observer:  observer,
		changed:   make(chan struct{}),
		emptied:   make(chan struct{}),
	}
	r.life, r.end = context.WithCancel(context.Background())
	r.table.Store(newTable(map[string]*Version{}, Policy{}))
	return r
}

// Observer returns the one that the Registry tells what happens.
func (r *Registry) Observer() *observe.Observer { return r.observer }

// Attention signals that a version's Health or Evidence has changed, or that a plugin is Demanded.
func (r *Registry) Attention() <-chan struct{} { return r.attention }

// Changed returns a channel that is closed when the table next changes.
func (r *Registry) Changed() <-chan struct{} { return r.table.Load().replaced }

func (r *Registry) callAttention() { wakeup.Signal(r.attention) }

// SetPolicy applies p to calls that start from now on.
func (r *Registry) SetPolicy(p Policy) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.installLocked(newTable(r.table.Load().versions, p))
}

// swapLocked puts versions in the table by name, all at one instant, and takes out the
// names that map to nil. Calls that wait for a replaced version go to its successor.
func (r *Registry) swapLocked(changes map[string]*Version) {
	r.installLocked(r.table.Load().with(changes))
}

// BeginClose fails the calls that wait for a plugin to start, now and later. When
// ctx ends, so do the lifecycle handlers and notices that still run.
func (r *Registry) BeginClose(ctx context.Context) {
	context.AfterFunc(ctx, r.end)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closing = true
	r.broadcastLocked()
}

func (r *Registry) installLocked(next *table) {
	next.candidates = r.candidates
	close(r.table.Swap(next).replaced)
	r.broadcastLocked()
}

func (r *Registry) broadcastLocked() {
	close(r.changed)
	r.changed = make(chan struct{})
	r.wakeDrainsLocked()
}

// plugin is what all versions of one name share.
type plugin struct {
	name    string
	waiting atomic.Int64
	notices mailbox
	tools   sync.Map // tool name to *sharedTool

	candidate atomic.Pointer[Candidate]
	sample    atomic.Pointer[replay.Sample]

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
