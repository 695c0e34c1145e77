package registry

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/plughost/plughost/internal/wire"
)

// maxDepth is how deep calls may nest.
const maxDepth = 16

// Origin is where a call comes from: a task's door, or a running handler and
// the origin of that. Source, storm checks and drain bypass all walk this chain.
type Origin struct {
	task   *Task
	parent *Origin
	caller *Handler // nil at the door
	depth  int
	tap    Tap
	// storm is shared by all calls below one first nested call. Once one of them
	// is too deep the rest fail at once, or hooks that call each other would
	// still make an exponential number of calls.
	storm *atomic.Pointer[wire.Error]
}

// Task returns the task that the call belongs to.
func (o *Origin) Task() *Task { return o.task }

// Source names the door, or the calling plugin as "plugin:NAME".
func (o *Origin) Source() string {
	if o.caller == nil {
		return o.task.Source
	}
	return "plugin:" + o.caller.Plugin()
}

// Caller names the calling plugin, and is empty at the door.
func (o *Origin) Caller() string {
	if o.caller == nil {
		return ""
	}
	return o.caller.Plugin()
}

// Tap lets a caller listen in on the handler that it invokes.
type Tap struct {
	// Chunk receives the pieces of a streamed result.
	Chunk func(json.RawMessage)
	// Ask serves the handler's own requests in place of the host.
	Ask AskFunc
}

// With returns an origin like o whose handlers are tapped.
func (o *Origin) With(tap Tap) *Origin {
	tapped := *o
	tapped.tap = tap
	return &tapped
}

// detached returns an origin like o for work that o's caller does not wait for.
// Its task has the same id and a copy of the context. It is no lifecycle
// handler's, and has nobody to confirm a call.
func (o *Origin) detached() *Origin {
	task := o.task.registry.NewTask(TaskOptions{Source: o.task.Source})
	task.id, task.values, task.size = o.task.ID(), o.task.Context(), o.task.contextSize()
	return &Origin{task: task, parent: o.parent, caller: o.caller, depth: o.depth, storm: o.storm}
}

func (o *Origin) nested(caller *Handler, method string) (*Origin, error) {
	child := &Origin{task: o.task, parent: o, caller: caller, depth: o.depth + 1, storm: o.storm}
	if child.storm == nil {
		child.storm = new(atomic.Pointer[wire.Error])
	}
	if child.depth >= maxDepth {
		child.storm.CompareAndSwap(nil, caller.errorf(wire.Conflict,
			"calls are nested %d deep, which is the limit: %s", maxDepth, child.path(method)))
	}
	if err := child.storm.Load(); err != nil {
		return nil, err
	}
	return child, nil
}

// path lists the handlers that led to last, outermost first.
func (o *Origin) path(last string) string {
	names := []string{last}
	for at := o; at.caller != nil; at = at.parent {
		names = append(names, at.caller.String())
	}
	slices.Reverse(names)
	return strings.Join(names, " -> ")
}

// is reports whether h and other are one handler, in whatever versions.
func (h *Handler) is(other *Handler) bool {
	return other != nil && h.version.plugin == other.version.plugin && h.key == other.key
}

func (o *Origin) isInside(h *Handler) bool {
	for at := o; at.caller != nil; at = at.parent {
		if h.is(at.caller) {
			return true
		}
	}
	return false
}

// version returns the version that this origin's calls to a plugin go to, or nil.
func (o *Origin) version(name string) *Version {
	if life := o.task.lifecycle.Load(); life != nil && life.peers[name] != nil {
		return life.peers[name]
	}
	v := o.task.registry.table.Load().versions[name]
	if v != nil && !v.IsPlaceholder() {
		return v
	}
	// A plugin that has left the table still serves the calls that its drain waits
	// for. Its successor cannot start before they end.
	for at := o; at.caller != nil; at = at.parent {
		if at.caller.Plugin() == name && at.caller.version.Gate() == Draining {
			return at.caller.version
		}
	}
	return v
}

// link is an Origin as the handlers that it calls see it.
type link Origin

func (l *link) TaskID() string { return l.task.ID() }
func (l *link) Source() string { return (*Origin)(l).Source() }

func (l *link) Context(from *wire.Site) map[string]json.RawMessage {
	return l.task.readable(from.Owner.(*Handler).version.Manifest.Reads)
}

func (l *link) Set(from *wire.Site, key string, value json.RawMessage) error {
	writes := from.Owner.(*Handler).version.Manifest.Writes
	if space, ok := namespace(key); ok && !slices.Contains(writes, space) {
		return wire.Errorf(wire.Invalid, "plugin %q may not write context key %q; add %q to context.writes in its manifest", from.Plugin, key, space)
	}
	return l.task.Set(key, value)
}

func (l *link) Ask(ctx context.Context, from *wire.Site, method string, params json.RawMessage) (json.RawMessage, error) {
	child, err := (*Origin)(l).nested(from.Owner.(*Handler), method)
	if err != nil {
		return nil, err
	}
	if l.tap.Ask != nil {
		return l.tap.Ask(ctx, child, method, params)
	}
	return l.task.registry.ask(ctx, child, method, params)
}

func (l *link) Chunk(value json.RawMessage) {
	if l.tap.Chunk != nil {
		l.tap.Chunk(value)
	}
}
