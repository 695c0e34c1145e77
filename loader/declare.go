package loader

import (
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// Declared is all that an instance offers beyond its manifest. Its tools
// replace the manifest's tools of the same names.
type Declared struct {
	Tools    []manifest.Tool
	Offers   []manifest.Offer
	Handlers map[string]wire.Func
}
