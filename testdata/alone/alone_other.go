//go:build !linux

package alone

import "testing"

// Run skips the test.
func Run(t *testing.T, _ func(*Namespace)) { t.Skip("only Linux has user namespaces") }

// Disk is never reached.
func (*Namespace) Disk(string, int) {}

// Limit is never reached.
func (*Namespace) Limit(string, int) {}
