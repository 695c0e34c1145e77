package registry

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/wire"
)

// faultsToTrip is how many faults, with no success before them, speak against a version.
const faultsToTrip = 3

// Evidence is what calls have shown about one handler of a version.
type Evidence struct {
	Handler   string // such as "tool/search" or "hook/before_tool_call"
	Succeeded bool
	Failing   bool // it has faulted since it last succeeded, if it ever did
	// Faults are those before the first success, under the config in force.
	Faults Faults
}

// Tripped reports whether the handler has faulted three times and never succeeded.
func (e Evidence) Tripped() bool { return !e.Succeeded && e.Faults.Enough() }

// A ledger holds the evidence of a unit's handlers.
type ledger struct {
	tripped atomic.Int32 // how many handlers are

	mu       sync.Mutex
	accounts map[string]*account
}

// An account is one handler's part of a ledger.
type account struct {
	sound atomic.Bool // Succeeded and not Failing: a success is no news, and takes no lock

	// These are under ledger.mu.
	evidence Evidence
	excuses  int // failures of others that its running calls have met
}

func (l *ledger) account(handler string) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts[handler] == nil {
		if l.accounts == nil {
			l.accounts = map[string]*account{}
		}
		l.accounts[handler] = &account{evidence: Evidence{Handler: handler}}
	}
	return l.accounts[handler]
}

func (l *ledger) update(a *account, change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.evidence.Tripped() {
		defer l.tripped.Add(-1)
	}
	if change(); a.evidence.Tripped() {
		l.tripped.Add(1)
	}
	a.sound.Store(a.evidence.Succeeded && !a.evidence.Failing)
}

func (l *ledger) list(wanted func(Evidence) bool) (found []Evidence) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.accounts {
		if wanted(a.evidence) {
			found = append(found, a.evidence)
		}
	}
	slices.SortFunc(found, func(a, b Evidence) int { return cmp.Compare(a.Handler, b.Handler) })
	return found
}

// forgetFaults is for a new config, which may be what the handlers lacked.
func (l *ledger) forgetFaults() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.accounts {
		a.evidence.Faults = nil
	}
	l.tripped.Store(0)
}

// Tripped returns the evidence of the handlers that make Health.Tripped true, by name.
func (u *Unit) Tripped() []Evidence { return u.ledger.list(Evidence.Tripped) }

// Failing returns the evidence of the handlers whose latest call was a fault, by
// name. A call that died with the process is one.
func (u *Unit) Failing() []Evidence { return u.ledger.list(func(e Evidence) bool { return e.Failing }) }

// Evidence returns what is known of one handler. Attention signals its first
// success and the first three faults of each kind.
func (u *Unit) Evidence(handler string) Evidence {
	u.ledger.mu.Lock()
	defer u.ledger.mu.Unlock()
	if a := u.ledger.accounts[handler]; a != nil {
		return a.evidence
	}
	return Evidence{Handler: handler}
}

// Successes names the handlers that have succeeded, for InheritSuccesses.
func (u *Unit) Successes() (handlers []string) {
	for _, e := range u.ledger.list(func(e Evidence) bool { return e.Succeeded }) {
		handlers = append(handlers, e.Handler)
	}
	return handlers
}

// InheritSuccesses credits u with what an earlier unit of the same code achieved.
func (u *Unit) InheritSuccesses(handlers []string) {
	for _, handler := range handlers {
		a := u.ledger.account(handler)
		u.ledger.update(a, func() { a.evidence.Succeeded = true })
	}
}

// noteSuccess records that h did its job.
func (h *Handler) noteSuccess() {
	if h.unit.noteSuccess(); !h.account.sound.Load() {
		h.noteRecovery()
	}
}

func (h *Handler) noteRecovery() {
	e, first := &h.account.evidence, false
	h.unit.ledger.update(h.account, func() { first, e.Succeeded, e.Failing = !e.Succeeded, true, false })
	if first {
		h.unit.registry.callAttention()
	}
}

// noteFault holds a fault against h, unless another plugin had failed h first, or
// the call's input explains it.
func (h *Handler) noteFault(fault *wire.Error, badInput bool) {
	h.unit.plugin.faults.Add(1)
	h.unit.noteTrouble(fault)
	a, news := h.account, false
	h.unit.ledger.update(a, func() {
		if a.excuses > 0 {
			a.excuses--
			return
		}
		if a.evidence.Failing = true; !a.evidence.Succeeded && !badInput {
			faults := a.evidence.Faults.with(h.key, fault)
			a.evidence.Faults, news = faults, faults[len(faults)-1].Count <= faultsToTrip
		}
	})
	if news {
		h.unit.registry.callAttention()
	}
}

// excuse records that a call which h made failed through another plugin. If h
// then fails in words of its own, that says nothing about its version.
func (h *Handler) excuse(err error) {
	e, ok := errors.AsType[*wire.Error](err)
	outage := ok && (e.Code == wire.PluginFault || e.Code == wire.Unavailable || e.Code == wire.Timeout)
	if outage && e.Plugin != h.Plugin() && h.account != nil {
		h.unit.ledger.update(h.account, func() { h.account.excuses++ })
	}
}

// notePassedOn uses up the excuse for a failure that h passed on as it was.
func (h *Handler) notePassedOn() {
	h.unit.ledger.update(h.account, func() { h.account.excuses = max(h.account.excuses-1, 0) })
}
