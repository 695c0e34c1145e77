package registry

import (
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

// SourceHost is the source of notices and of calls to lifecycle handlers.
const SourceHost = "host"

const (
	maxContextBytes = 8 << 20 // half a message, so that it always fits beside a payload
	maxTraceLength  = 10_000
)

// TaskOptions describe a task.
type TaskOptions struct {
	Source string // the door that it came through
	Trace  bool
	Extra  any // kept for the layer above
}

// Task is one piece of work: a tree of calls that share a context and a trace.
type Task struct {
	TaskOptions

	registry   *Registry
	root       Origin
	lifecycle  atomic.Pointer[lifecycle]
	background *plugin // the plugin whose background thread started the task

	mu     sync.Mutex
	id     string
	values map[string]json.RawMessage
	size   int
	trace  []inspect.TraceEntry
}

// NewTask starts a task with an empty context.
func (r *Registry) NewTask(options TaskOptions) *Task {
	t := &Task{TaskOptions: options, registry: r}
	t.root.task = t
	return t
}

// Origin returns the origin of the calls that come in through the task's door.
func (t *Task) Origin() *Origin { return &t.root }

// ID returns the task's random identifier.
func (t *Task) ID() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.id == "" {
		t.id = NewID()
	}
	return t.id
}

// NewID returns a short random identifier.
func NewID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Set stores a value, which must be valid JSON, under a key of any namespace.
func (t *Task) Set(key string, value json.RawMessage) error {
	if _, ok := namespace(key); !ok {
		return wire.Errorf(wire.Invalid, "context key %q has no namespace; write it as \"namespace.key\"", key)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	size := t.size + len(key) + len(value)
	if old, ok := t.values[key]; ok {
		size -= len(key) + len(old)
	}
	if size > maxContextBytes {
		return wire.Errorf(wire.TooLarge, "context key %q would take the task's context over %d MB; keep large values in data_dir", key, maxContextBytes>>20)
	}
	if t.values == nil {
		t.values = make(map[string]json.RawMessage)
	}
	t.values[key], t.size = slices.Clone(value), size
	return nil
}

// Context returns a copy of the whole context.
func (t *Task) Context() map[string]json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	values := make(map[string]json.RawMessage, len(t.values))
	maps.Copy(values, t.values)
	return values
}

// readable returns the values in the given namespaces, or nil.
func (t *Task) readable(namespaces []string) (values map[string]json.RawMessage) {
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

// TraceEntries returns the hooks that have run, in the order that they ended.
func (t *Task) TraceEntries() []inspect.TraceEntry {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]inspect.TraceEntry{}, t.trace...)
}

func (t *Task) record(entry inspect.TraceEntry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.trace) < maxTraceLength {
		t.trace = append(t.trace, entry)
	}
}

func (t *Task) contextSize() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.size
}
