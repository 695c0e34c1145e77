package protocol

import "embed"

// Source is the source of this package and those below it, which Go plugins are
// built against. A pattern cannot say "but no tests", so these leave out every
// name that ends in t.go.
//
//go:embed *[^t].go */*[^t].go
var Source embed.FS
