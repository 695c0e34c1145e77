// Package host is plughost as a library. A Host loads plugins from folders and
// from code, keeps them up to date, and carries events and tool calls to them.
//
// Hosts share nothing, so a process may have several.
package host

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/registry"
)

// Options configure a Host. The zero value gives a silent host for plugins that
// are registered in code.
type Options struct {
	Settings
	// StateDir holds versions, records and the plugins' data. One host at a time
	// may use it. If it is empty, a temporary folder serves until Close.
	StateDir string
	// Logger receives the host's log and the plugins'. If it is nil, nothing is logged.
	// Its writer must not block for long or give the host a command, since changes wait for it.
	Logger *zerolog.Logger
	// History keeps the journal and a record of each call. If it is nil, the latest
	// entries of the journal are kept in memory, and no calls.
	History History
	// Fleet keeps what is deployed, and may be shared with other hosts. If it is nil, nothing can be deployed.
	Fleet fleet.Store
	// Values has what the hosts of a fleet share besides: sign-ins, and the agent's conversations. It is nil on a single host.
	Values fleet.Values
	// TracerProvider, if set, gets an OpenTelemetry span for each run, model call, call
	// and hook. The span in the context of a call is their parent.
	TracerProvider trace.TracerProvider
}

// Host runs plugins. It is safe for concurrent use.
type Host struct {
	logger     zerolog.Logger
	journal    journal
	history    History      // may be nil
	values     fleet.Values // may be nil
	metrics    observe.Metrics
	observer   *observe.Observer
	registry   *registry.Registry
	reconciler *hotreload.Reconciler

	routing  atomic.Pointer[Settings] // those that a throwaway host takes over
	services sync.Map                 // request name to Service

	closed   context.Context // ends when Close is done
	endFeeds context.CancelFunc
	changing sync.Mutex // held by Configure and Close
}

// New reads the plugin directories and begins to start their plugins. It does
// not wait for that: a call waits for the plugins it needs, and [Host.Settle]
// for all. A plugin that cannot start is no error; its [Status] says why.
func New(options Options) (*Host, error) {
	settings, err := options.check()
	if err != nil {
		return nil, err
	}
	return open(options, func(h *Host) (*hotreload.Reconciler, error) {
		return hotreload.New(h.registry, hotreload.Options{Settings: settings, StateDir: options.StateDir, Try: h.testOnReload, Fleet: options.Fleet, Values: options.Values, Tenant: options.History})
	})
}

// open joins the parts of a host whose settings have been checked, and sets it going.
func open(options Options, newReconciler func(*Host) (*hotreload.Reconciler, error)) (_ *Host, err error) {
	h := &Host{logger: zerolog.Nop(), values: options.Values}
	if options.Logger != nil {
		h.logger = *options.Logger
	}
	h.observer = observe.New(h.keepHistory(options.History), &h.metrics)
	if options.TracerProvider != nil {
		h.observer.Tracer = options.TracerProvider.Tracer(tracerName)
	}
	h.registry = registry.New(h.observer, h.serve)
	h.apply(options.Settings)
	if h.reconciler, err = newReconciler(h); err != nil {
		return nil, err
	}
	h.closed, h.endFeeds = context.WithCancel(context.Background())
	h.reconciler.Run()
	return h, nil
}

// Configure replaces the settings of a running host. If it returns an error, the
// old ones stay in force.
func (h *Host) Configure(settings Settings) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if err := h.checkOpen(); err != nil {
		return err
	}
	checked, err := settings.check()
	if err != nil {
		return err
	}
	return h.reconciler.Configure(checked, func() { h.apply(settings) })
}

// StateDir returns the absolute path of the state folder.
func (h *Host) StateDir() string { return h.reconciler.StateDir() }

// FleetValues returns [Options.Values].
func (h *Host) FleetValues() fleet.Values { return h.values }

// Settle waits until no plugin is starting or being replaced.
func (h *Host) Settle(ctx context.Context) error { return h.reconciler.Settle(ctx) }

// Ready returns nil once every plugin has had its first try at starting, for as
// long as every required plugin serves and the host is not closing.
func (h *Host) Ready() error {
	if err := h.checkOpen(); err != nil {
		return err
	}
	if err := h.reconciler.Ready(); err != nil {
		return err
	}
	return h.registry.CheckRequired()
}

// Close refuses new calls, lets the running ones finish, and unloads the plugins,
// dependents first. One that no running call can reach is unloaded at once.
//
// If ctx ends first, Close cancels the calls, gives the plugins five more seconds
// to hand in their state, and names in its error those that it cut short. It is
// safe to call twice, but not from a plugin's handler.
func (h *Host) Close(ctx context.Context) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.closed.Err() != nil {
		return nil
	}
	defer h.endFeeds()
	stopSaving := h.SaveStates()
	h.registry.FinishCalls(ctx, h.reconciler.WindDown)
	stopSaving()
	return h.reconciler.Close(ctx)
}

// Hold has [Host.Close] wait until release is called, as for a running call. A door
// that passes a request or its reply through the fleet's store keeps that open in this way.
func (h *Host) Hold() (release func()) { return h.registry.Hold() }

// checkOpen returns an error once Close has begun.
func (h *Host) checkOpen() error {
	select {
	case <-h.Closing():
		return wire.Errorf(Unavailable, "the host is shutting down")
	default:
		return nil
	}
}

// SaveStates keeps the states of idle plugins on disk until stop is called, so that
// a kill does not lose them. A plugin is restarted for that, and serves on.
//
// [Host.Close] does this while it waits for calls. Call it if your own shutdown
// waits for something before it closes the host.
func (h *Host) SaveStates() (stop func()) {
	ctx, cancel := context.WithCancel(h.closed)
	var saving sync.WaitGroup
	saving.Go(func() { h.reconciler.Checkpoint(ctx) })
	return func() {
		cancel()
		saving.Wait()
	}
}

// Closing returns a channel that is closed once [Host.Close] refuses new calls.
// Whoever holds a call open, as for a confirmation, should then let it go.
func (h *Host) Closing() <-chan struct{} { return h.registry.Closing() }

// Done returns a channel that is closed when [Host.Close] has finished.
func (h *Host) Done() <-chan struct{} { return h.closed.Done() }

// Emit runs the hooks of an event, as a task of its own. See [Task.Emit].
func (h *Host) Emit(ctx context.Context, event string, payload any) (Outcome, error) {
	return h.NewTask(TaskOptions{}).Emit(ctx, event, payload)
}

// CallTool calls a tool, as a task of its own. See [Task.CallTool].
func (h *Host) CallTool(ctx context.Context, tool string, args any) (json.RawMessage, error) {
	return h.NewTask(TaskOptions{}).CallTool(ctx, tool, args)
}
