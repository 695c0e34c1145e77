package daemon

import (
	"context"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plughost/plughost/internal/wakeup"
)

// handshakeTime lets the connections that are being made reach the listener's queue.
const handshakeTime = 50 * time.Millisecond

// emptyQueue waits until a listener can be closed without resetting a connection. Meanwhile
// it drops each SYN. The client sends that again after a second, and is refused then.
func emptyQueue(ctx context.Context, listener net.Listener) {
	const flagsAt, syn = 13, 0x02 // in the TCP header
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: flagsAt},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		{Code: unix.BPF_RET | unix.BPF_K, K: 1<<32 - 1},
	}
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return
	}
	_ = socket.Control(func(fd uintptr) { // it fails only for a listener that is closed
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program) != nil {
			return
		}
		wakeup.Sleep(ctx, handshakeTime)
		await(ctx, func() bool {
			info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
			return err != nil || info.Unacked == 0 // for a listener, the length of its queue
		})
	})
}
