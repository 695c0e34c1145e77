package wire

import (
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// An os.File tells the scheduler that each read or write might block. That
// wakes the scheduler's monitor thread, which slows each call in a series of
// them. A non-blocking descriptor needs no such notice.

func directReader(r io.Reader) io.Reader {
	if d := newDirect(r, new(monitor).read); d != nil {
		return d
	}
	return r
}

func directWriter(w io.Writer) io.Writer {
	if d := newDirect(w, writeNow); d != nil {
		return d
	}
	return w
}

// writeNow writes as much as a non-blocking descriptor has room for.
func writeNow(fd uintptr, b []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, b) }

// monitor sees to it that the monitor thread does not sleep through the work
// that a read sets off, since only that thread can interrupt a busy goroutine.
// It sleeps no later than the next timer. So a read gives notice unless one is
// due within a time slice.
type monitor struct{ due atomic.Bool }

const timeSlice = 10 * time.Millisecond

func (m *monitor) read(fd uintptr, b []byte) (int, error) {
	if m.due.Load() {
		return transfer(syscall.SYS_READ, fd, b)
	}
	m.due.Store(true)
	time.AfterFunc(timeSlice, func() { m.due.Store(false) })
	n, err := syscall.Read(int(fd), b)
	return max(n, 0), err
}

func transfer(call, fd uintptr, b []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// direct either reads or writes a file, for one goroutine at a time.
type direct struct {
	file syscall.RawConn
	try  func(fd uintptr) (done bool)

	// What try works on is kept here, so that a call allocates nothing.
	buffer []byte
	n      int
	err    error
}

// newDirect returns nil unless stream is a non-blocking file.
func newDirect(stream any, call func(fd uintptr, b []byte) (int, error)) *direct {
	file, ok := stream.(*os.File)
	if !ok {
		return nil
	}
	d, nonblocking := new(direct), false
	d.file, _ = file.SyscallConn() // fails only for a nil file
	_ = d.file.Control(func(fd uintptr) {
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, fd, syscall.F_GETFL, 0)
		nonblocking = errno == 0 && flags&syscall.O_NONBLOCK != 0
	})
	if !nonblocking {
		return nil
	}
	d.try = func(fd uintptr) bool {
		d.n, d.err = call(fd, d.buffer)
		return d.err != syscall.EAGAIN
	}
	return d
}

func (d *direct) Read(b []byte) (int, error) {
	d.buffer = b
	if err := d.file.Read(d.try); err != nil {
		return 0, err
	}
	if d.n == 0 && d.err == nil && len(b) > 0 {
		return 0, io.EOF
	}
	return d.n, d.err
}

func (d *direct) Write(b []byte) (n int, err error) {
	for n < len(b) && err == nil {
		d.buffer = b[n:]
		if err = d.file.Write(d.try); err == nil {
			n, err = n+d.n, d.err
		}
	}
	d.buffer = nil
	return n, err
}
