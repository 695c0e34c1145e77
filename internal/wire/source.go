package wire

import "embed"

// Source is this package's own source, which Go plugins are built against.
//
//go:embed *.go
var Source embed.FS
