package registry

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

const (
	maxContextBytes = 8 << 20 // half a message, so that it always fits beside a payload
	maxTraceLength  = 10_000
)

// sourceHost is the source of notices and of calls to lifecycle handlers.
const sourceHost = "host"

// Caller is what a door knows of who calls. It holds for the whole task, and so
// for the calls that plugins make on its behalf.
type Caller struct {
	// Name says who calls. It is "" in the host's own tasks, and if the door does not say.
	Name string
	// Source names the door, as plugins see it.
	Source string
	// Session, if set, puts all tasks that have it on the same side of a canary.
	Session string
	// Trace has the task keep a [Task.Trace].
	Trace bool
	// Confirm is asked before a risky tool runs anywhere in the task, and says who
	// approves, or "" for no. If it is nil, such a call fails.
	Confirm func(context.Context, Confirmation) (approver string, err error)
	// Progress receives the chunks of the tools that the caller itself calls. It must not block.
	Progress func(chunk json.RawMessage)
	// Allow, if set, says which tools, skills, prompts and resources the caller
	// itself may call, by the name that hooks see. To it the others do not exist.
	Allow func(name string) bool
	// Limit, if set, is asked once for each such call, and may refuse it.
	Limit func() error
	// Client gets the questions of the MCP servers that are called anywhere in the task.
	Client Client
}

// Task is one piece of work: a tree of calls that share a caller, a context and
// a trace. It is safe for concurrent use, and needs no closing.
//
// The Task that comes with a plugin's request is the same work, seen from inside
// that plugin's handler: its calls are nested, and reach only what the plugin may.
type Task struct{ frame *callFrame }

// taskState is what all frames of a task share.
type taskState struct {
	registry   *Registry
	caller     Caller
	root       callFrame
	lifecycle  atomic.Pointer[lifecycle]
	background *plugin // the plugin whose background thread started the task
	replay     *replaying
	picks      []pick
	cohort     uint64 // tells a canary's sessions and tasks apart

	mu     sync.Mutex
	id     string
	values map[string]json.RawMessage
	size   int // of values
	trace  []inspect.TraceEntry
	hooks  hookFrames
}

// NewTask starts a task with an empty context.
func (r *Registry) NewTask(caller Caller) Task {
	root := r.newRoot(caller)
	root.task.draw()
	return Task{root}
}

func (r *Registry) newRoot(caller Caller) *callFrame {
	t := &taskState{registry: r, caller: caller}
	t.root.task = t
	return &t.root
}

// Caller returns the name of whom the task works for.
func (t Task) Caller() string { return t.frame.task.caller.Name }

// ID returns the task's random identifier.
func (t Task) ID() string {
	s := t.frame.task
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id == "" {
		s.id = newID()
	}
	return s.id
}

func newID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Set stores a value, which must be valid JSON, under a key of any namespace.
func (t Task) Set(key string, value json.RawMessage) error {
	if _, ok := namespace(key); !ok {
		return wire.Errorf(wire.Invalid, "context key %q has no namespace; write it as \"namespace.key\"", key)
	}
	s := t.frame.task
	s.mu.Lock()
	defer s.mu.Unlock()
	size := s.size + len(key) + len(value)
	if old, ok := s.values[key]; ok {
		size -= len(key) + len(old)
	}
	if size > maxContextBytes {
		return wire.Errorf(wire.TooLarge, "context key %q would take the task's context over %d MB; keep large values in data_dir", key, maxContextBytes>>20)
	}
	if s.values == nil {
		s.values = make(map[string]json.RawMessage)
	}
	s.values[key], s.size = slices.Clone(value), size
	return nil
}

// Context returns a copy of the whole context.
func (t Task) Context() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	maps.Copy(values, t.frame.task.readable([]string{"*"}))
	return values
}

// readable returns the values in the given namespaces, or nil.
func (t *taskState) readable(namespaces []string) (values map[string]json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, value := range t.values {
		if space, _ := namespace(key); slices.Contains(namespaces, space) || slices.Contains(namespaces, "*") {
			if values == nil {
				values = make(map[string]json.RawMessage)
			}
			values[key] = value
		}
	}
	return values
}

func namespace(key string) (space string, ok bool) {
	space, rest, _ := strings.Cut(key, ".")
	return space, space != "" && rest != ""
}

// Trace returns the hooks that have run, in the order that they ended.
func (t Task) Trace() []inspect.TraceEntry {
	s := t.frame.task
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]inspect.TraceEntry{}, s.trace...)
}

func (t *taskState) addToTrace(entry inspect.TraceEntry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.trace) < maxTraceLength {
		t.trace = append(t.trace, entry)
	}
}

func (t *taskState) contextSize() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.size
}
