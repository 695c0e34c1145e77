package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// auditArch names the system call table that refuseUnixSockets knows here, or is 0.
func auditArch() uint32 {
	return map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
}

// refuseUnixSockets keeps the calling thread from making a Unix socket that it
// could point at a path. Older versions of Landlock let it reach any, such as a
// container engine's. Connected stream pairs, which serve as pipes, still work.
func refuseUnixSockets() error {
	const (
		number, arch, firstArg, secondArg = 0, 4, 16, 24 // offsets in struct seccomp_data

		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		mask    = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
		equals  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		atLeast = unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K
		answer  = unix.BPF_RET | unix.BPF_K

		x32Calls, socketType = 1 << 30, 0xf
		pair, pass, refuse   = 8, 12, 13 // lines to jump to
	)
	// to gives the distance from one line to a later one.
	to := func(from, line uint8) uint8 { return line - from - 1 }
	filter := []unix.SockFilter{
		0:      {Code: load, K: arch},
		1:      {Code: equals, K: auditArch(), Jf: to(1, refuse)},
		2:      {Code: load, K: number},
		3:      {Code: atLeast, K: x32Calls, Jt: to(3, refuse)},
		4:      {Code: equals, K: unix.SYS_IO_URING_SETUP, Jt: to(4, refuse)}, // it can make sockets too
		5:      {Code: equals, K: unix.SYS_SOCKET, Jf: to(5, pair)},
		6:      {Code: load, K: firstArg},
		7:      {Code: equals, K: unix.AF_UNIX, Jt: to(7, refuse), Jf: to(7, pass)},
		pair:   {Code: equals, K: unix.SYS_SOCKETPAIR, Jf: to(pair, pass)},
		9:      {Code: load, K: secondArg},
		10:     {Code: mask, K: socketType},
		11:     {Code: equals, K: unix.SOCK_STREAM, Jf: to(11, refuse)},
		pass:   {Code: answer, K: unix.SECCOMP_RET_ALLOW},
		refuse: {Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
