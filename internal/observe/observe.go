// Package observe is where a host tells what has happened. A finished call and a
// transition each yield one record, which the Observer hands to its consumers.
// The Observer also has the host's log, the plugins' logs and the one redactor.
package observe

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/redact"
)

// A Consumer takes in records. Its methods run on the path of a call or under a
// lock, so they must neither block nor call the host.
type Consumer interface {
	Call(Call)
	// Hook gets each run of a hook, whether or not it belongs to a Call.
	Hook(Run)
	Transition(Transition)
	// Forget says that a plugin is gone, and that what is kept for it may be freed.
	Forget(plugin string)
}

// Observer is safe for concurrent use.
type Observer struct {
	Secrets redact.Set
	// Tracer makes the spans of calls and hooks. It may be nil, and is set before the first call.
	Tracer trace.Tracer

	consumers []Consumer
	logger    atomic.Pointer[zerolog.Logger]
	logs      pluginLogs

	flushing sync.Mutex // keeps queued lines in order; taken before mu
	mu       sync.Mutex
	queued   []func() // each writes a line
}

// New returns an Observer whose host log is silent.
func New(consumers ...Consumer) *Observer {
	o := &Observer{consumers: consumers, logs: pluginLogs{byName: map[string]*pluginLog{}}}
	o.SetLogger(zerolog.Nop())
	return o
}

// Redact returns text without the secrets of any plugin.
func (o *Observer) Redact(text string) string { return o.Secrets.Redact(text) }

func (o *Observer) Call(call Call) {
	for _, c := range o.consumers {
		c.Call(call)
	}
}

func (o *Observer) Hook(run Run) {
	for _, c := range o.consumers {
		c.Hook(run)
	}
}

// Transition records a transition, and queues its line for the host's log.
func (o *Observer) Transition(t Transition) {
	t.Reason = o.Redact(t.Reason)
	for _, c := range o.consumers {
		c.Transition(t)
	}
	line := o.Logger().WithLevel(t.level()).Str("plugin", t.Plugin).Str("version", t.Version).Str("state", string(t.State)).Str("reason", t.Reason)
	if t.By != "" {
		line = line.Str("by", t.By)
	}
	o.Queue(line, "transition")
}

func (t Transition) level() zerolog.Level {
	switch {
	case t.Outcome == Refused, t.State == inspect.Degraded, t.State == inspect.Blocked:
		return zerolog.WarnLevel
	case t.State == inspect.Idle, t.State == inspect.Stopping, t.State == inspect.Draining, t.State == inspect.Unloading:
		return zerolog.DebugLevel
	case t.State == inspect.Failed:
		return zerolog.ErrorLevel
	}
	return zerolog.InfoLevel
}

// Forget frees the log, the figures and the secrets of a plugin that is gone.
func (o *Observer) Forget(plugin string) {
	for _, c := range o.consumers {
		c.Forget(plugin)
	}
	o.logs.update(plugin, func(l *pluginLog) { l.known = false })
	o.Secrets.Forget(plugin)
}

// Logger returns the host's logger. Writing to it may block, so use Queue under a lock.
func (o *Observer) Logger() *zerolog.Logger { return o.logger.Load() }

func (o *Observer) SetLogger(logger zerolog.Logger) { o.logger.Store(&logger) }

// Queue keeps a line of the host's log until the next Flush.
func (o *Observer) Queue(event *zerolog.Event, message string) {
	if event.Enabled() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.queued = append(o.queued, func() { event.Msg(message) })
	}
}

func (o *Observer) Flush() {
	o.flushing.Lock()
	defer o.flushing.Unlock()
	o.mu.Lock()
	lines := o.queued
	o.queued = nil
	o.mu.Unlock()
	for _, write := range lines {
		write()
	}
}

// A Run is one run of one handler.
type Run struct {
	Plugin, Version string
	Handler         string        // such as "tool/search" or "hook/pre_tool_call"
	Duration        time.Duration // 0 for a hook, of which reading the clock would be a third
	Running         int64         // the calls that were in its version as it began, itself included
	Err             error
	Fault           bool // Err is the handler's own exception, timeout or crash
}

// A Call is a call of a tool or an offer that has ended, however it ended.
type Call struct {
	ID string // the call_id that hooks saw
	// Caller names whom the task works for, also in a call that a plugin makes.
	Caller string
	// ApprovedBy names who confirmed it, if it needed that.
	ApprovedBy string
	// Source is that of the caller's door, or "plugin:NAME".
	Source string
	Kind   string // "tool", "skill", "prompt", "resource", "model" and so on
	// Name is "plugin/name" in the last attempt. One that was not found is as the caller gave it.
	Name string
	// Called is the name in the first attempt, if a retry named another.
	Called string
	// Version is that of the plugin in Name, if the name was found.
	Version string
	// Plugin is who ran, answered, refused or failed, if a plugin did.
	Plugin string

	// Args and Result are not redacted, and may be large. Args is nil if they could not be read.
	Args, Result json.RawMessage
	Err          error
	Outcome      string // "ok", "canceled" or the code of Err
	Stage        string // where it failed: "lookup", "arguments", "confirmation", "run" or an event

	Began    time.Time
	Duration time.Duration // hooks, waits and confirmation included
	Attempts int
	// Runs has one for each attempt that reached the handler.
	Runs []Run
}

// A Transition is a version of a plugin entering a state.
type Transition struct {
	Plugin, Version string
	State           inspect.State
	Reason          string
	// By names the caller whose command led to it, if one did.
	By string
	// Outcome is set if the transition ends a change of code or config, or tells of a crash.
	Outcome Outcome
	// Routine says that every start or stop of the host brings it.
	Routine bool
	// Drain is set if it ends a drain, and says how long that took.
	Drain *time.Duration
}

// Outcome is what became of a change.
type Outcome string

const (
	Replaced     Outcome = "replaced"
	Reconfigured Outcome = "reconfigured"
	RolledBack   Outcome = "rolled_back"
	Refused      Outcome = "refused"
	Crashed      Outcome = "crashed"
	// Gap is that of an entry in which a history says what it lacks.
	Gap Outcome = "gap"
)

// Milliseconds is a duration as JSON shows it, to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
