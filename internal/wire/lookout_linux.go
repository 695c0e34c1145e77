package wire

import (
	"io"
	"sync/atomic"
	"syscall"
)

// A lookout watches a pipe while its reader is away, and has another take
// over the moment that input arrives. Until then the kernel does the watching,
// so posting it wakes no thread. It lasts as long as the process.
type lookout struct {
	pipe        syscall.RawConn
	posted      atomic.Bool // whoever clears it is the reader
	arm, disarm func(fd uintptr)
}

// newLookout returns nil if input cannot be watched.
func newLookout(input io.Reader, takeOver func()) *lookout {
	file, ok := input.(syscall.Conn)
	if !ok {
		return nil
	}
	pipe, err := file.SyscallConn()
	if err != nil {
		return nil
	}
	poll, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	if err != nil {
		return nil
	}
	control := func(op int, fd uintptr, events uint32) error {
		return syscall.EpollCtl(poll, op, int(fd), &syscall.EpollEvent{Events: events | syscall.EPOLLONESHOT})
	}
	if pipe.Control(func(fd uintptr) { err = control(syscall.EPOLL_CTL_ADD, fd, 0) }) != nil || err != nil {
		syscall.Close(poll)
		return nil
	}
	// Changing the events of a descriptor that was added cannot fail.
	l := &lookout{
		pipe:   pipe,
		arm:    func(fd uintptr) { _ = control(syscall.EPOLL_CTL_MOD, fd, syscall.EPOLLIN) },
		disarm: func(fd uintptr) { _ = control(syscall.EPOLL_CTL_MOD, fd, 0) },
	}
	go l.watch(poll, takeOver)
	return l
}

func (l *lookout) watch(poll int, takeOver func()) {
	events := make([]syscall.EpollEvent, 1)
	for {
		if n, _ := syscall.EpollWait(poll, events, -1); n > 0 && l.posted.Swap(false) {
			go takeOver()
		}
	}
}

// post says that the reader is away.
func (l *lookout) post() {
	l.posted.Store(true)
	_ = l.pipe.Control(l.arm) // a closed pipe needs no watching
}

// recall reports whether the caller is the reader again.
func (l *lookout) recall() bool {
	if !l.posted.Swap(false) {
		return false
	}
	_ = l.pipe.Control(l.disarm)
	return true
}
