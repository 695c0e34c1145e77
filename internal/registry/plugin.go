package registry

import (
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/registry/internal/feed"
)

// plugin is what all versions of one name share.
type plugin struct {
	name    string
	calls   atomic.Int64
	open    []*cohort // those whose tallies are not in calls yet; under registry.mu
	faults  atomic.Int64
	waiting atomic.Int64
	turns   sync.Map // tool name to turn
	usual   sync.Map // tool name to *usualArgs
	meters  sync.Map // handler name to *meter

	log     *feed.Feed[inspect.LogEntry]
	logRate *rate.Limiter
	dropped atomic.Int64 // log lines over the rate since the last one kept
	debug   atomic.Bool

	// These are under plugins.mu.
	known   bool // a plugin has the name
	readers int  // of the log, who go on reading if the plugin comes back
}

// A turn lets one call at a time into a tool that is not concurrent. It is a
// channel so that callers queue in order and can give up.
type turn chan struct{}

// plugins holds the names that are in use.
type plugins struct {
	mu     sync.Mutex
	byName map[string]*plugin
}

// plugin returns the record of a name, which stays until Forget.
func (r *Registry) plugin(name string) (p *plugin) {
	r.plugins.update(name, func(found *plugin) { p, found.known = found, true })
	return p
}

// Forget frees the log, counts, meters and secrets of a name that is gone for good.
func (r *Registry) Forget(name string) {
	r.plugins.update(name, func(p *plugin) { p.known = false })
	r.secrets.Forget(name)
}

// find returns the record of a name, or nil.
func (ps *plugins) find(name string) *plugin {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.byName[name]
}

// update changes the record of a name, and keeps it only if it is then in use.
func (ps *plugins) update(name string, change func(*plugin)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byName[name]
	if p == nil {
		p = &plugin{name: name, log: feed.New[inspect.LogEntry](logLength), logRate: rate.NewLimiter(logLinesPerSecond, logBurst)}
	}
	if change(p); p.known || p.readers > 0 {
		ps.byName[name] = p
	} else {
		delete(ps.byName, name)
	}
}

func (p *plugin) turn(tool string) turn {
	t, _ := p.turns.LoadOrStore(tool, make(turn, 1))
	return t.(turn)
}

// Counts returns how many calls a plugin's handlers have had since the host
// started, over all its versions, and how many of them were faults.
func (r *Registry) Counts(name string) (calls, faults int64) {
	p := r.plugins.find(name)
	if p == nil {
		return 0, 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range p.open {
		p.collectLocked(c)
	}
	return p.calls.Load(), p.faults.Load()
}
