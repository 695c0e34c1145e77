// Package alone lets a test fill a real disk or use up a kernel limit, in
// namespaces where that harms nobody else. It is for tests only.
package alone

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

// Namespace is a user and mount namespace that one test has to itself.
type Namespace struct{ t *testing.T }

// Fill appends to a file until its Disk is full.
func (n *Namespace) Fill(path string) {
	n.t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		n.t.Fatal(err)
	}
	defer file.Close()
	const largestDisk = 256 << 20
	block := make([]byte, 64<<10)
	for written := 0; err == nil && written < largestDisk; written += len(block) {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		n.t.Fatalf("%s did not fill its disk: %v", path, err)
	}
}
