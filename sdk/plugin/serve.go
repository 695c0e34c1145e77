package plugin

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/plughost/plughost/internal/protocol/server"
)

// Serve runs p as a program that a host has started. It returns when the host
// hangs up, and main should then return too.
//
// It takes over standard input and output. From then on, what the program or
// its children print goes to the plugin's log, and their input is empty.
func Serve(p Plugin) {
	input, output, err := claimStdio()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot serve the plugin:", err)
		os.Exit(1)
	}
	server.Serve(p.Bind, input, output)
}

func claimStdio() (input, output *os.File, err error) {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		return nil, nil, errors.New("this program is started by a host: put its folder in the plugins directory of `plughost serve`")
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	in, err := divert(syscall.Stdin, int(null.Fd()))
	if err != nil {
		return nil, nil, err
	}
	out, err := divert(syscall.Stdout, syscall.Stderr)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(in), "protocol input"), os.NewFile(uintptr(out), "protocol output"), nil
}

// divert points fd at target, and returns a descriptor for what fd was, which
// children do not inherit.
func divert(fd, target int) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	original, err := syscall.Dup(fd)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(original)
	return original, dup2(target, fd)
}
