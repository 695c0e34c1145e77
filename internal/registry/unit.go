package registry

import (
	"sync/atomic"

	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// faultsToDegrade is how many faults in a row make a unit degraded.
const faultsToDegrade = 3

// Unit is one version of a plugin as calls see it. A unit without functions
// stands in for a plugin that has no process yet, so that its hooks apply from
// the moment its manifest is read.
type Unit struct {
	Manifest *manifest.Manifest

	registry   *Registry
	plugin     *plugin
	site       wire.Site // the template for its handlers' sites
	repertoire atomic.Pointer[repertoire]
	config     atomic.Pointer[manifest.Config]

	gate    atomic.Uint32
	cohort  atomic.Pointer[cohort]
	earlier []*cohort // cohorts of drains that were given up; under registry.mu
	refusal string    // under registry.mu

	streak atomic.Int32               // faults in a row
	fault  atomic.Pointer[wire.Error] // the latest
	ledger ledger
	wanted atomic.Bool
	stuck  atomic.Bool
}

// NewUnit returns a unit that is in no table, with its gate at Starting and no
// functions until Bind.
func (r *Registry) NewUnit(m *manifest.Manifest, config *manifest.Config, dataDir string) *Unit {
	version := m.Version.String()
	u := &Unit{
		Manifest: m,
		registry: r,
		plugin:   r.plugin(m.Name),
		site:     wire.Site{Plugin: m.Name, Version: version, DataDir: dataDir, Log: r.LogFunc(m.Name, version)},
	}
	u.config.Store(config)
	u.cohort.Store(newCohort(closed))
	u.repertoire.Store(u.newRepertoire(nil, loader.Declared{}))
	return u
}

// StandIn returns a unit that holds a plugin's place while it has no process.
// It keeps what previous, which may be nil, declared for the same manifest, so
// that a restart does not change the list of tools.
func (r *Registry) StandIn(m *manifest.Manifest, previous *Unit) *Unit {
	u := r.NewUnit(m, nil, "")
	if previous != nil && previous.Manifest == m {
		declared := previous.repertoire.Load().declared
		declared.Handlers = nil
		u.repertoire.Store(u.newRepertoire(nil, declared))
	} else if m.Lazy {
		u.repertoire.Store(u.newRepertoire(nil, loader.Expected(m)))
	}
	return u
}

// Bind gives the unit the functions of its process.
func (u *Unit) Bind(funcs map[string]wire.Func) {
	u.registry.mu.Lock()
	defer u.registry.mu.Unlock()
	u.repertoire.Store(u.newRepertoire(funcs, u.repertoire.Load().declared))
}

// Declare replaces the tools and offers that are known only at run time.
func (u *Unit) Declare(declared loader.Declared) {
	r := u.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	u.repertoire.Store(u.newRepertoire(u.repertoire.Load().funcs, declared))
	if t := r.table.Load(); t.units[u.plugin.name] == u {
		r.installLocked(newTable(t.units, t.policy))
	}
}

// IsStandIn reports whether u only holds a place.
func (u *Unit) IsStandIn() bool { return u.config.Load() == nil }

// Has reports whether the unit has the named lifecycle handler.
func (u *Unit) Has(handler string) bool { return u.repertoire.Load().funcs[handler] != nil }

// Health is what calls have found out about a unit.
type Health struct {
	Wanted   bool // it is idle, and a call waits for it
	Degraded bool // its last calls were all faults or outages
	Tripped  bool // some handler has faulted three times, and never succeeded
	Stuck    bool // a handler runs on long after its deadline
}

// Health is cheap, and takes no lock.
func (u *Unit) Health() Health {
	return Health{
		Wanted:   u.wanted.Load(),
		Degraded: u.streak.Load() >= faultsToDegrade,
		Tripped:  u.ledger.tripped.Load() > 0,
		Stuck:    u.stuck.Load(),
	}
}

// noteSuccess ends a run of faults.
func (u *Unit) noteSuccess() {
	if u.streak.Load() != 0 && u.streak.Swap(0) >= faultsToDegrade {
		u.registry.callAttention()
	}
}

// LastFault returns the unit's latest fault, or nil.
func (u *Unit) LastFault() error {
	if fault := u.fault.Load(); fault != nil {
		return fault
	}
	return nil
}

// noteTrouble adds a fault, or an outage behind the plugin, to the run that degrades it.
func (u *Unit) noteTrouble(trouble *wire.Error) {
	u.fault.Store(trouble)
	if u.streak.Add(1) == faultsToDegrade {
		u.registry.callAttention()
	}
}

func (u *Unit) raise(flag *atomic.Bool) {
	if !flag.Swap(true) {
		u.registry.callAttention()
	}
}
