//go:build !linux

package wire

import (
	"io"
	"syscall"
)

func directReader(r io.Reader) io.Reader { return r }
func directWriter(w io.Writer) io.Writer { return w }

func writeNow(fd uintptr, b []byte) (int, error) { return syscall.Write(int(fd), b) }
