package daemon

import (
	"net"

	"golang.org/x/sys/unix"
)

// ignoreNewConnections drops each SYN, and reports whether it can. The client sends
// that again after a second, and is refused if the listener is closed by then.
func ignoreNewConnections(listener net.Listener) bool {
	const flagsAt, syn = 13, 0x02 // in the TCP header
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: flagsAt},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		{Code: unix.BPF_RET | unix.BPF_K, K: 1<<32 - 1},
	}
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return false
	}
	attached := false
	_ = socket.Control(func(fd uintptr) { // it fails only if it has not run this
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		attached = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program) == nil
	})
	return attached
}
