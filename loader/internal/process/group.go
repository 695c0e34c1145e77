// Package process runs programs so that nothing of them outlives the host.
package process

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// wardenScript waits for the end of its input, which comes however the host
// ends, and then kills its process group. The kernel's parent-death signal
// cannot replace it: that misses grandchildren, and fires when a thread ends.
const wardenScript = `trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read _; kill -s KILL 0`

// Group is a process group that ends with the host. Being a group of its own,
// it does not get the terminal's Ctrl-C.
type Group struct {
	warden   *exec.Cmd // the leader: while it is unreaped, the group's id cannot be reused
	lifeline io.Closer
}

// NewGroup starts an empty group. The caller must Close it.
func NewGroup() (*Group, error) {
	warden := exec.Command("/bin/sh", "-c", wardenScript, "plughost-warden")
	warden.Dir, warden.Env = "/", []string{}
	warden.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := warden.StdinPipe()
	if err == nil {
		err = warden.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a process group: %w", err)
	}
	return &Group{warden, lifeline}, nil
}

// Start starts, in the group, the command that prepare makes.
//
// A program that was just written is "busy" while a child that another
// goroutine has forked still holds the descriptor. That passes within moments,
// but a command cannot be started twice: hence prepare.
func (g *Group) Start(prepare func() *exec.Cmd) (*exec.Cmd, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := prepare()
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.warden.Process.Pid}
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || pause > 2*time.Second {
			return cmd, err
		}
		time.Sleep(pause)
	}
}

// Signal signals every process in the group. It must not be called after Close.
func (g *Group) Signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.warden.Process.Pid, signal) // fails only if none is left
}

// Close kills every process in the group.
func (g *Group) Close() {
	g.Signal(syscall.SIGKILL)
	_ = g.lifeline.Close()
	_ = g.warden.Wait()
}
