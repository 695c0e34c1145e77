package host

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/portable"
	"github.com/plughost/plughost/manifest"
)

type (
	// Status is what the host knows of one plugin.
	Status = inspect.Status
	// State is where a plugin is in its life, such as "active".
	State = inspect.State
	// Usage is how one tool, skill or other offer has fared.
	Usage = inspect.Usage
	// HookInfo describes one hook of a chain.
	HookInfo = inspect.HookInfo
	// JournalEntry is one transition of one version of a plugin.
	JournalEntry = inspect.JournalEntry
	// LogEntry is one line of a plugin's log.
	LogEntry = inspect.LogEntry
)

// Plugins returns every plugin in load order.
func (h *Host) Plugins() []Status {
	plugins := h.reconciler.Plugins()
	for i := range plugins {
		h.metrics.Fill(&plugins[i])
	}
	return plugins
}

// Plugin returns one plugin, or a NotFound error.
func (h *Host) Plugin(name string) (Status, error) { return h.withFigures(h.reconciler.Plugin(name)) }

// Describe is [Host.Plugin] with the fields that have to be read from disk:
// Written, SetAside, WouldSetAside and NotRestored. It costs a look at each file of the plugin.
func (h *Host) Describe(name string) (Status, error) {
	return h.withFigures(h.reconciler.Describe(name))
}

func (h *Host) withFigures(s Status, err error) (Status, error) {
	h.metrics.Fill(&s)
	return s, err
}

// Events returns each event's hooks in running order.
func (h *Host) Events() map[string][]HookInfo { return h.registry.Chains() }

// Listens reports whether any plugin has a hook on an event.
func (h *Host) Listens(event string) bool { return h.registry.Listens(event) }

// Tool describes a tool that can be called from outside.
type Tool struct {
	// Name is "plugin/tool".
	Name string `json:"name"`
	// Alias is the name that models and MCP clients see. See [Alias].
	Alias       string `json:"alias"`
	Plugin      string `json:"plugin"`
	Description string `json:"description"`
	// Parameters is the JSON Schema of the arguments, or nil.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Returns is the JSON Schema of the result, or nil. A hook may change a result so that it does not fit.
	Returns json.RawMessage `json:"returns,omitempty"`
	// ReadOnly is the plugin's word that the tool changes nothing.
	ReadOnly bool   `json:"read_only"`
	Risk     string `json:"risk"`
	// Confirm says that a call needs confirmation.
	Confirm    bool `json:"confirm"`
	Concurrent bool `json:"concurrent"`
	// Degraded says that the plugin's last calls were all faults.
	Degraded bool `json:"degraded"`
	// Extra holds what else an MCP server says of the tool.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Alias returns the name by which models and MCP clients know a plugin's tool or
// skill: "plugin__name", of at most 64 letters, digits, "_" and "-", and with no digit
// first. A name that had to be altered or cut, or that another pair could also spell,
// ends in a hash. So aliases are distinct, and depend on nothing else that is loaded.
func Alias(plugin, name string) string { return manifest.Alias(plugin, name) }

// PortableSchema returns the Parameters of a tool or a skill, which may be nil, in a form
// that MCP clients and the providers of models accept. That may allow more, but calls
// are checked against the original. A schema that they accept is returned as it is.
func PortableSchema(parameters json.RawMessage) json.RawMessage { return portable.Input(parameters) }

// Tools returns the tools that can be called from outside, in load order.
func (h *Host) Tools() []Tool {
	list := h.registry.List("tool")
	tools := make([]Tool, len(list))
	for i, c := range list {
		tools[i] = Tool{
			Name: c.Plugin + "/" + c.Name, Alias: Alias(c.Plugin, c.Name), Plugin: c.Plugin,
			Description: c.Tool.Description, Parameters: c.Tool.Parameters, Returns: c.Tool.Returns, ReadOnly: c.Tool.ReadOnly,
			Risk: string(c.Tool.Risk), Confirm: c.Confirm, Concurrent: c.Tool.Concurrent,
			Degraded: c.Degraded, Extra: c.Tool.Extra,
		}
	}
	return tools
}

// Changed returns a channel that is closed when tools, offers or hooks may next
// have changed. Take it before reading them.
func (h *Host) Changed() <-chan struct{} { return h.registry.Changed() }

// FeedOptions select entries of the journal or a log.
type FeedOptions struct {
	// Plugin names the plugin. For the journal it may be empty, to get all.
	Plugin string
	// Follow waits for more entries, until the context ends or the host is closed.
	Follow bool
}

// Logs yields the latest 1,000 lines of a plugin's log, oldest first.
func (h *Host) Logs(ctx context.Context, options FeedOptions) iter.Seq[LogEntry] {
	return untilClosed(ctx, h, func(ctx context.Context) iter.Seq[LogEntry] {
		return h.observer.Logs(ctx, options.Plugin, options.Follow)
	})
}

func untilClosed[Entry any](ctx context.Context, h *Host, read func(context.Context) iter.Seq[Entry]) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(h.closed, cancel)()
		read(ctx)(yield)
	}
}
