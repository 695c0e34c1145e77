//go:build amd64 || arm64

package sandbox

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A rule is a piece of a seccomp filter. It refuses some system calls, and lets
// the others run on into the next rule.
type rule []unix.SockFilter

// The offsets in struct seccomp_data.
const callNumber, callArch, firstArg, secondArg = 0, 4, 16, 24

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// skipIf skips the next line if the loaded word is value.
func skipIf(value uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1}
}

// skipUnless skips so many lines unless the loaded word is value.
func skipUnless(value uint32, lines int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(lines)}
}

func ret(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refusal() unix.SockFilter { return ret(unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)) }

// refuse refuses a call, unless the last line of condition skips the refusal.
func refuse(call uint32, condition ...unix.SockFilter) rule {
	return slices.Concat(rule{load(callNumber), skipUnless(call, len(condition)+1)}, condition, rule{refusal()})
}

// noUnixSockets refuses a Unix socket that could be pointed at a path, such as
// a container engine's. Connected stream pairs, which serve as pipes, still work.
func noUnixSockets() rule {
	socketType := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf}
	return slices.Concat(noSocketsOf(unix.AF_UNIX), refuse(unix.SYS_SOCKETPAIR, load(secondArg), socketType, skipIf(unix.SOCK_STREAM)))
}

func noSocketsOf(family uint32) rule {
	return refuse(unix.SYS_SOCKET, load(firstArg), skipUnless(family, 1))
}

// onlyUnixSockets takes the place of a network namespace.
func onlyUnixSockets() rule { return refuse(unix.SYS_SOCKET, load(firstArg), skipIf(unix.AF_UNIX)) }

// noOtherProcesses, with Landlock's scopes, takes the place of the PID and IPC namespaces.
func noOtherProcesses() rule {
	all := refuse(unix.SYS_PRLIMIT64, load(firstArg), skipIf(0))
	for _, call := range []uint32{
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
	} {
		all = append(all, refuse(call)...)
	}
	return all
}

// keepIDs lets a program set its effective user and group to its real ones, as make does for
// each command. That changes nothing, but fails in a namespace into which no user is mapped.
func keepIDs() (all rule) {
	const unchanged = 1<<32 - 1
	for _, call := range []uint32{unix.SYS_SETRESUID, unix.SYS_SETRESGID} {
		all = append(all, load(callNumber), skipUnless(call, 3), load(firstArg), skipUnless(unchanged, 1), ret(unix.SECCOMP_RET_ERRNO))
	}
	return all
}

// rules returns what a filter must refuse, because nothing else on this system does.
func (s System) rules(access Access) (rules rule) {
	noNamespaces := !s.namespaces
	if s.landlock < landlockUnixSockets && (s.landlock > 0 || noNamespaces && !access.Network) {
		rules = noUnixSockets()
	}
	if noNamespaces {
		rules = append(rules, noOtherProcesses()...)
	} else {
		rules = append(rules, keepIDs()...)
	}
	switch {
	case access.Network:
	case noNamespaces:
		rules = append(rules, onlyUnixSockets()...)
	default:
		rules = append(rules, noSocketsOf(unix.AF_VSOCK)...) // these lead out of a namespace
	}
	return rules
}

// applySeccomp confines the calling thread.
func (s System) applySeccomp(access Access) error {
	rules := s.rules(access)
	if rules == nil {
		return nil
	}
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	const x32Calls = 1 << 30
	filter := slices.Concat(
		// The rules know one table of calls, so the others are closed.
		rule{load(callArch), skipIf(arch), refusal()},
		rule{load(callNumber), {Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32Calls, Jf: 1}, refusal()},
		refuse(unix.SYS_IO_URING_SETUP), // it can make sockets too
		rules,
		rule{ret(unix.SECCOMP_RET_ALLOW)},
	)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
