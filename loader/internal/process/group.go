// Package process runs programs so that nothing of them outlives the host.
package process

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchdogScript waits for the end of its input, which comes however the host
// ends, and then kills the program, wherever it went, and its group. The
// kernel's parent-death signal cannot replace it: that misses grandchildren,
// and fires when a thread ends.
const watchdogScript = `trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read _; kill -s KILL "$1"; kill -s KILL 0`

// group is a program, its descendants, and a watchdog that ends them with the
// host. Being a process group of its own, it does not get the terminal's Ctrl-C.
type group struct {
	leader   *exec.Cmd
	watchdog *exec.Cmd // while it is unreaped, the group's id cannot be reused
}

// startGroup starts a command, with the files that connect gives it. The
// caller must wait for the leader, and kill the group.
func startGroup(command Command, connect func(*exec.Cmd)) (*group, error) {
	leader, err := startLeader(command, connect)
	if err != nil {
		return nil, err
	}
	// The watchdog comes second, so that the program starts up meanwhile.
	g := &group{leader: leader}
	if err = g.startWatchdog(leader.Process.Pid); errors.Is(err, syscall.EPERM) {
		// The leader has left its group already, or, on macOS, has exited.
		err = g.startWatchdog(0)
	}
	if err != nil {
		g.signal(syscall.SIGKILL)
		_ = leader.Wait()
		return nil, fmt.Errorf("start its warden: %v", err) // not %w: the program is not at fault
	}
	return g, nil
}

func (g *group) startWatchdog(inGroup int) error {
	g.watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "plughost-warden", strconv.Itoa(g.leader.Process.Pid))
	g.watchdog.Dir, g.watchdog.Env = "/", []string{}
	g.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: inGroup}
	// The Cmd keeps the pipe open until Wait.
	if _, err := g.watchdog.StdinPipe(); err != nil {
		return err
	}
	return g.watchdog.Start()
}

// startLeader tries again while the program is "busy". A file that was just
// written stays busy until each child that another goroutine forked meanwhile
// has closed the inherited descriptor.
func startLeader(command Command, connect func(*exec.Cmd)) (*exec.Cmd, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := exec.Command(command.Path, command.Args...)
		cmd.Dir, cmd.Env = command.Dir, command.Env
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		connect(cmd)
		if err := command.Sandbox.Start(cmd); !errors.Is(err, syscall.ETXTBSY) || pause > 2*time.Second {
			return cmd, err
		}
		time.Sleep(pause)
	}
}

// signal signals every process in the group. It must not be called after kill.
func (g *group) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.leader.Process.Pid, signal) // fails only if none is left
}

// kill kills every process in the group, and the leader and watchdog wherever they are.
func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.leader.Process.Kill()
	_ = g.watchdog.Process.Kill()
	_ = g.watchdog.Wait()
}
