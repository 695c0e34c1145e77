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

// A callFrame is one level of a task's call stack: the door at the root, and above
// it each handler that runs. It never changes. A call's source, its depth and its
// right to enter a draining plugin all follow from the frame that makes it.
//
// To its handler a frame is the [wire.Link].
type callFrame struct {
	task    *taskState
	parent  *callFrame
	handler *handler // nil at the root
	depth   int
	// tooDeep is shared by all calls below one first nested call. Once one of them
	// is too deep the rest fail at once, or hooks that call each other would
	// still make an exponential number of calls.
	tooDeep *atomic.Pointer[wire.Error]

	relay *relay          // nil if the handler has nothing for its caller but a result
	args  json.RawMessage // of a tool
	tape  *tape           // nil unless the call may be sampled
	// callTool is that of the [Request] that the handler serves, or nil.
	callTool func(ctx context.Context, from Task, tool string, args json.RawMessage) (json.RawMessage, error)
}

// push returns the frame in which h runs when f calls it.
func (f *callFrame) push(h *handler) *callFrame {
	return &callFrame{task: f.task, parent: f, handler: h, depth: f.depth + 1, tooDeep: f.tooDeep}
}

// hookFrames are the frames of the hooks that a task's root has run under one table.
type hookFrames struct {
	table     <-chan struct{} // tells tables apart, and keeps none in memory
	byHandler map[*handler]*callFrame
}

// pushHook is push for a hook. For [Task.EmitJSON] the root reuses these frames, so
// that a task which emits an event again allocates nothing.
func (f *callFrame) pushHook(h *handler, reuse bool) *callFrame {
	if !reuse || !f.isRoot() {
		return f.push(h)
	}
	t := f.task
	t.mu.Lock()
	defer t.mu.Unlock()
	if table := t.registry.Changed(); t.hooks.table != table {
		t.hooks = hookFrames{table, map[*handler]*callFrame{}}
	}
	frame := t.hooks.byHandler[h]
	if frame == nil {
		frame = f.push(h)
		t.hooks.byHandler[h] = frame
	}
	return frame
}

// isRoot reports whether f's calls come from outside, and not from a plugin.
func (f *callFrame) isRoot() bool { return f.handler == nil }

// callSource is the source of f's calls: the door's, or "plugin:NAME".
func (f *callFrame) callSource() string {
	if f.isRoot() {
		return f.task.caller.Source
	}
	return "plugin:" + f.handler.plugin()
}

// detached returns a frame like f for work that f does not wait for. Its task has
// the same id and caller, and a copy of the context. It is no lifecycle handler's, and has
// nobody to confirm a call.
func (f *callFrame) detached() *callFrame {
	task := f.task.registry.newRoot(Caller{Name: f.task.caller.Name, Source: f.task.caller.Source}).task
	task.id, task.values, task.size = Task{f}.ID(), Task{f}.Context(), f.task.contextSize()
	task.picks, task.cohort = f.task.picks, f.task.cohort
	return &callFrame{task: task, parent: f.parent, handler: f.handler, depth: f.depth, tooDeep: f.tooDeep}
}

// path lists the handlers that led to last, outermost first.
func (f *callFrame) path(last string) string {
	names := []string{last}
	for at := f; !at.isRoot(); at = at.parent {
		names = append(names, at.handler.String())
	}
	slices.Reverse(names)
	return strings.Join(names, " -> ")
}

// isInside reports whether some version of h is on the stack.
func (f *callFrame) isInside(h *handler) bool {
	for at := f; !at.isRoot(); at = at.parent {
		if h.is(at.handler) {
			return true
		}
	}
	return false
}

// version returns the version that f's calls to a plugin go to, or nil.
func (f *callFrame) version(name string) *Version {
	if life := f.task.lifecycle.Load(); life != nil && life.peers[name] != nil {
		return life.peers[name]
	}
	if r := f.task.replay; r != nil && r.version.plugin.name == name {
		return r.version
	}
	v := f.table().versions[name]
	if v != nil && !v.isPlaceholder() {
		return v
	}
	// A plugin that has left the table still serves the calls that its drain waits
	// for. Its successor cannot start before they end.
	for at := f; !at.isRoot(); at = at.parent {
		if at.handler.plugin() == name && at.handler.version.loadGate() == gateDraining {
			return at.handler.version
		}
	}
	return v
}
