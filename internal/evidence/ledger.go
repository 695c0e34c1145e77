// Package evidence keeps what calls have shown about one version of a plugin. The
// registry writes it down, and the reconciler reads it to decide on a rollback.
package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// faultsToTrip is how many faults, with no success before them, speak against a version.
	faultsToTrip    = 3
	faultsToDegrade = 3
)

// Handler is what calls have shown about one handler.
type Handler struct {
	Name      string // such as "tool/search" or "hook/pre_tool_call"
	Succeeded bool
	Failing   bool // it has faulted since it last succeeded, if it ever did
	// Faults are those before the first success, under the config in force.
	Faults Faults

	excuses int // failures of other plugins that its running calls have met
}

// Tripped reports whether the handler has faulted three times and never succeeded.
func (h Handler) Tripped() bool { return !h.Succeeded && h.Faults.Enough() }

// A Ledger holds the evidence of one version. It is safe for concurrent use.
type Ledger struct {
	changed func()
	streak  atomic.Int32 // faults and outages in a row

	mu       sync.Mutex
	handlers map[string]Handler
	last     error
}

// NewLedger returns an empty Ledger. It calls changed, which must not block,
// whenever a decision may come out differently.
func NewLedger(changed func()) *Ledger {
	return &Ledger{changed: changed, handlers: map[string]Handler{}}
}

func (l *Ledger) update(name string, change func(*Handler) (news bool)) {
	l.mu.Lock()
	h := l.handlers[name]
	h.Name = name
	news := change(&h)
	l.handlers[name] = h
	l.mu.Unlock()
	if news {
		l.changed()
	}
}

func (l *Ledger) Succeed(handler string) {
	l.Answer()
	if h := l.Handler(handler); !h.Succeeded || h.Failing {
		l.update(handler, func(h *Handler) (first bool) {
			first, h.Succeeded, h.Failing = !h.Succeeded, true, false
			return first
		})
	}
}

// Answer records that the plugin answered, which ends a run of faults, but does
// not show that it can do its job.
func (l *Ledger) Answer() {
	if l.streak.Load() != 0 && l.streak.Swap(0) >= faultsToDegrade {
		l.changed()
	}
}

// Fault holds a fault against a handler, unless another plugin had failed that
// handler first, or the call's input explains it.
func (l *Ledger) Fault(handler string, fault error, badInput bool) {
	l.Outage(fault)
	l.update(handler, func(h *Handler) bool {
		if h.excuses > 0 {
			h.excuses--
			return false
		}
		if h.Failing = true; h.Succeeded || badInput {
			return false
		}
		h.Faults = h.Faults.with(handler, fault)
		return h.Faults[len(h.Faults)-1].Count <= faultsToTrip
	})
}

// Outage records a failure that counts towards Degraded, and against no handler.
func (l *Ledger) Outage(failure error) {
	l.mu.Lock()
	l.last = failure
	l.mu.Unlock()
	if l.streak.Add(1) == faultsToDegrade {
		l.changed()
	}
}

// Excuse records that a call which a handler made failed through another plugin.
// If the handler then fails in words of its own, that says nothing about its version.
func (l *Ledger) Excuse(handler string) {
	l.update(handler, func(h *Handler) bool { h.excuses++; return false })
}

// PassOn uses up the excuse for a failure that a handler passed on as it was.
func (l *Ledger) PassOn(handler string) {
	l.update(handler, func(h *Handler) bool { h.excuses = max(h.excuses-1, 0); return false })
}

// ForgetFaults is for a new config, which may be what the handlers lacked.
func (l *Ledger) ForgetFaults() {
	for _, h := range l.Where(func(h Handler) bool { return h.Faults != nil }) {
		l.update(h.Name, func(h *Handler) bool { h.Faults = nil; return false })
	}
}

// Inherit credits the version with the successes of an earlier process of the
// same code. A nil Ledger has none.
func (l *Ledger) Inherit(earlier *Ledger) {
	if earlier == nil {
		return
	}
	for _, h := range earlier.Where(func(h Handler) bool { return h.Succeeded }) {
		l.update(h.Name, func(h *Handler) bool { h.Succeeded = true; return false })
	}
}

// Degraded reports whether the last calls were all faults or outages.
func (l *Ledger) Degraded() bool { return l.streak.Load() >= faultsToDegrade }

// LastFault returns the latest fault or outage, or nil.
func (l *Ledger) LastFault() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

func (l *Ledger) Handler(name string) Handler {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.handlers[name]
}

// Where returns the handlers for which wanted is true, by name.
func (l *Ledger) Where(wanted func(Handler) bool) (found []Handler) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for h := range maps.Values(l.handlers) {
		if wanted(h) {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, func(a, b Handler) int { return cmp.Compare(a.Name, b.Name) })
	return found
}

const maxKinds = 16

// A Fault is one way in which a handler has failed.
type Fault struct {
	Kind  string // see KindOf
	Count int
	Last  error
}

// KindOf returns a hash of what a failure says. It leaves out the words with a
// digit or a slash, since places, addresses, times and ids differ between two
// cases of one fault.
func KindOf(text string) string {
	words := slices.DeleteFunc(strings.Fields(text), func(word string) bool { return strings.ContainsAny(word, "0123456789/") })
	sum := sha256.Sum256([]byte(strings.Join(words, " ")))
	return hex.EncodeToString(sum[:8])
}

// Faults are in the order in which they last occurred. They are replaced, never changed.
type Faults []Fault

// with returns fs with one more case of a handler's fault, which comes last.
func (fs Faults) with(handler string, err error) Faults {
	fault := Fault{Kind: handler + " " + KindOf(err.Error()), Count: 1, Last: err}
	for _, known := range fs.Only(fault.Kind) {
		fault.Count += known.Count
	}
	others := fs.Without(fault.Kind)
	return append(others[max(len(others)+1-maxKinds, 0):], fault)
}

func (fs Faults) Only(kinds ...string) Faults {
	return slices.DeleteFunc(slices.Clone(fs), func(f Fault) bool { return !slices.Contains(kinds, f.Kind) })
}

func (fs Faults) Without(kinds ...string) Faults {
	return slices.DeleteFunc(slices.Clone(fs), func(f Fault) bool { return slices.Contains(kinds, f.Kind) })
}

func (fs Faults) Kinds() (kinds []string) {
	for _, f := range fs {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

// Enough reports whether they have occurred three times in all.
func (fs Faults) Enough() bool {
	count := 0
	for _, f := range fs {
		count += f.Count
	}
	return count >= faultsToTrip
}
