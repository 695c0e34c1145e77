package plugin

import "syscall"

// Not every Linux architecture has the dup2 call.
func dup2(from, to int) error { return syscall.Dup3(from, to, 0) }
