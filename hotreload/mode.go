package hotreload

import (
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/registry"
)

// chooseMode looks at the disk, so it runs without the lock.
func (m *move) chooseMode() registry.Mode {
	switch declared := registry.Mode(m.to.manifest.Reload); {
	case m.from == nil:
		return registry.Overlap
	case m.alone:
		return registry.Restart
	case declared != "":
		return declared
	case m.old.exclusive(), len(m.step.state.Copies.Written(m.entry.name)) > 0:
		return registry.Restart
	case m.from.handsOverState(), m.from.isServer():
		return registry.Handover
	}
	return registry.Overlap
}

// mustStartAloneLocked reports whether the old process has to end first, whatever the manifest says.
func (m *move) mustStartAloneLocked() bool {
	// Earlier releases marked a config as refused when a process could not start
	// beside the old one. A mark of on_reload's is put to on_reload, and has no mode.
	marked := m.to.sameCode(m.entry.lastGood) && m.entry.record.RefusedConfig == sum(m.to.configText)
	return m.from != nil && (m.request != nil && m.request.force || m.from.mustRestart() || marked)
}

// exclusive reports whether the manifest allows only one process at a time.
func (spec releaseSpec) exclusive() bool {
	return registry.Mode(spec.manifest.Reload) == registry.Restart
}

// withRemedy adds what to do to the failure of a version that was started beside
// the old process, if that process may be its cause.
func (m *move) withRemedy(err error) error {
	if m.from.version.Instance.PID == 0 || m.request.automatic() || isFinal(err) || errors.Is(err, wire.Unavailable) {
		return err
	}
	return fmt.Errorf("%w\nIt was started beside the running process. If the two cannot share a port, a lock or a file, "+
		`set "reload": "restart" in the manifest, or use --force this once`, err)
}
