package hotreload

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

var errConfigLost = errors.New("is empty or gone, which would leave a guard without its rules: restore it, or write {} in it for the defaults")

// checkConfigLoss refuses to let a guard lose its settings with the file that held them.
func (e *entry) checkConfigLoss() error {
	m, file := e.claim.Manifest, e.claim.Config
	if e.pinned() && e.lastGood != nil {
		if e.record.Pin.ConfigSum == sum(file) {
			return nil // the restored version has a config of its own
		}
		m = e.lastGood.manifest
	}
	if e.inProcess() || !m.HasGuard() || !m.Configurable() || !jsondoc.HasNoValue(file) {
		return nil
	}
	served := e.record.Current != nil && hasSettings(e.record.Current.Config)
	desired := e.desired.usable() && hasSettings(e.desired.configText) || errors.Is(e.desiredErr, errConfigLost)
	if !served && !desired {
		return nil
	}
	return fmt.Errorf("%s %w", filepath.Join(e.claim.Dir, manifest.ConfigFileName), errConfigLost)
}

func hasSettings(text []byte) bool {
	root, _ := jsondoc.Parse(text)
	return root != nil && len(root.Children) > 0
}
