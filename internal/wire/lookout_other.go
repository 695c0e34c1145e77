//go:build !linux

package wire

import "io"

// Only Linux has a lookout. Elsewhere the reader never leaves its pipe.
type lookout struct{}

func newLookout(io.Reader, func()) *lookout { return nil }

func (*lookout) post()        {}
func (*lookout) recall() bool { return true }
