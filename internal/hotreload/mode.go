package hotreload

import (
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/wire"
)

// A mode is how a new process takes an old one's place. The values are the manifest's.
type mode string

const (
	modeOverlap  mode = "overlap"  // the new one serves while the old one drains
	modeHandover mode = "handover" // the new one is ready, and calls wait while the state passes
	modeRestart  mode = "restart"  // the old one ends first, and calls wait
)

// chooseMode may look at the disk, so it runs without the lock.
func (m *move) chooseMode() mode {
	switch declared := mode(m.to.manifest.Reload); {
	case m.from == nil:
		return modeOverlap
	case m.alone:
		return modeRestart
	case declared != "":
		return declared
	case m.from.release.exclusive(), len(m.step.loader.Written(m.entry.name)) > 0:
		return modeRestart
	case m.from.unit.Has(wire.OnUnload), m.from.isServer():
		return modeHandover
	}
	return modeOverlap
}

// mustStartAloneLocked reports whether the old process has to end first, whatever the manifest says.
func (m *move) mustStartAloneLocked() bool {
	// Earlier releases marked a config as refused when a process could not start
	// beside the old one. A mark of on_reload's is put to on_reload, and has no mode.
	marked := m.to.sameCode(m.entry.lastGood) && m.entry.record.RefusedConfig == sum(m.to.source)
	return m.from != nil && (m.request != nil && m.request.force || m.from.mustRestart() || marked)
}

// exclusive reports whether the manifest allows only one process at a time.
func (b *blueprint) exclusive() bool { return mode(b.manifest.Reload) == modeRestart }

// isServer reports whether it runs an MCP server. Those are written to run alone,
// and may save their files at any time up to their exit.
func (i *instance) isServer() bool {
	return i.PID != 0 && (i.unit.Manifest.MCP != nil || i.unit.Manifest.Parts != nil)
}

// withRemedy adds to a failure what to do if the old process may be its cause.
func (m *move) withRemedy(err error) error {
	if m.from == nil || m.from.PID == 0 || m.ended || m.request.automatic() || isFinal(err) || errors.Is(err, wire.Unavailable) {
		return err
	}
	return fmt.Errorf("%w\nIt was started beside the running process. If the two cannot share a port, a lock or a file, "+
		`set "reload": "restart" in the manifest, or use --force this once`, err)
}
