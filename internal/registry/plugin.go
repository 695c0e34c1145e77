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
	meters  sync.Map // handler name to *meter

	log     *feed.Feed[inspect.LogEntry]
	logRate *rate.Limiter
	dropped atomic.Int64 // log lines over the rate since the last one kept
	debug   atomic.Bool
}

// A turn lets one call at a time into a tool that is not concurrent. It is a
// channel so that callers queue in order and can give up.
type turn chan struct{}

func (r *Registry) plugin(name string) *plugin {
	p, ok := r.plugins.Load(name)
	if !ok {
		p, _ = r.plugins.LoadOrStore(name, &plugin{
			name:    name,
			log:     feed.New[inspect.LogEntry](logLength),
			logRate: rate.NewLimiter(logLinesPerSecond, logBurst),
		})
	}
	return p.(*plugin)
}

func (p *plugin) turn(tool string) turn {
	t, _ := p.turns.LoadOrStore(tool, make(turn, 1))
	return t.(turn)
}

// Counts returns how many calls a plugin's handlers have had since the host
// started, over all its versions, and how many of them were faults.
func (r *Registry) Counts(name string) (calls, faults int64) {
	p := r.plugin(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range p.open {
		p.collectLocked(c)
	}
	return p.calls.Load(), p.faults.Load()
}
