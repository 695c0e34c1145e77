// Package sdk is the folder of the plugin SDKs. Plugins written in Go import
// the package plugin below it.
package sdk

import (
	"embed"
	"io/fs"
)

// A pattern cannot exclude tests, so that for Go leaves out every name that ends in t.go.
//
//go:embed plugin/*[^t].go python/*.py python/plughost/*.py python/plughost/py.typed node/*.*
var source embed.FS

// Source returns this folder as the host ships it, for plugins whose authors
// have installed nothing. It is not for plugins or applications, and may change.
func Source() fs.FS { return source }
