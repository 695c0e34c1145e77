// Package agent runs an agent loop over a host's plugins.
//
// The loop holds no policy. Safety, memory, caching, retries and formatting are
// hooks; models, skills and the loop's own parts, its slots, are what plugins
// offer. It looks them up afresh at each step, so any of them can be replaced
// while a task runs. docs/agents.md has every payload.
package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/agent/internal/history"
	"github.com/plughost/plughost/agent/internal/provider"
	"github.com/plughost/plughost/host"
)

// Agent runs tasks. It is safe for concurrent use.
type Agent struct {
	host     *host.Host
	settings atomic.Pointer[Settings]
	client   *provider.Client
	sessions history.Conversations // the default of the session slot
	saving   sync.Map              // session to a channel that is closed when its turn is saved
	cooldown cooldown

	mu      sync.Mutex // orders the start of a task against Close
	closing context.Context
	close   context.CancelFunc
	tasks   int
	idle    chan struct{} // closed when the last task ends
}

// New returns the agent of h, and from then on answers its plugins' call_skill.
func New(h *host.Host, settings Settings) (*Agent, error) {
	a := &Agent{host: h, client: provider.NewClient(), cooldown: cooldown{since: map[string]time.Time{}}}
	if a.sessions = new(history.Store); h.FleetValues() != nil {
		a.sessions = history.NewShared(h.FleetValues())
	}
	if err := a.Configure(settings); err != nil {
		return nil, err
	}
	a.closing, a.close = context.WithCancel(context.Background())
	h.Provide(callSkillRequest, a.serveCallSkill)
	return a, nil
}

// Configure replaces the settings, also for the next steps of running tasks.
// If it returns an error, the old ones stay in force.
func (a *Agent) Configure(settings Settings) error {
	if err := settings.Check(); err != nil {
		return err
	}
	for _, model := range settings.Models {
		a.host.Redact(model.APIKey)
	}
	a.settings.Store(settings.clone())
	return nil
}

// Close refuses new tasks, ends those that wait for a confirmation, and waits
// for the others until ctx ends. Call it before closing the host.
func (a *Agent) Close(ctx context.Context) error {
	a.mu.Lock()
	a.close()
	tasks, idle := a.tasks, a.idle
	a.mu.Unlock()
	defer a.client.CloseIdleConnections()
	if tasks == 0 {
		return nil
	}
	defer a.host.SaveStates()()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return errorf(host.Unavailable, "tasks of the agent were still running")
	}
}

// enter counts a task, unless the agent is closing.
func (a *Agent) enter() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closing.Err() != nil {
		return errorf(host.Unavailable, "the host is shutting down")
	}
	if a.tasks++; a.tasks == 1 {
		a.idle = make(chan struct{})
	}
	return nil
}

func (a *Agent) leave() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tasks--; a.tasks == 0 {
		close(a.idle)
	}
}
