// Package process runs programs so that nothing of them outlives the host.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/plughost/plughost/loader/internal/sandbox"
)

const (
	// exitTimeout is how long a process gets after the end of its input, and again after SIGTERM.
	exitTimeout = 500 * time.Millisecond
	// outputTimeout is how long output is read after the group has ended. Only a
	// process that left the group can keep the pipes open that long.
	outputTimeout = 250 * time.Millisecond
)

type Command struct {
	Path string
	Args []string // without the program's name
	Dir  string
	Env  []string
	// ExtraPipes gives the program its input and output as descriptors 3 and 4. Its
	// standard input is then empty, and its standard output joins its errors.
	ExtraPipes bool
	// Files are its next descriptors.
	Files []*os.File
	// Sandbox is nil for a program that is not confined.
	Sandbox *sandbox.Sandbox
}

// Process is a running program, its descendants, and a watchdog that ends them with
// the host. Being a process group of its own, it does not get the terminal's Ctrl-C.
type Process struct {
	// Input is the program's standard input. It does not block a thread.
	Input *os.File

	stdout, stderr *os.File
	leader         *exec.Cmd
	watchdog       *exec.Cmd // while it is unreaped, the group's id cannot be reused
	stopping       chan struct{}
	stop           sync.Once
}

// Start starts a program. The caller must then call Run.
func Start(command Command) (_ *Process, err error) {
	var ours, theirs [3]*os.File
	defer func() {
		closeAll(theirs[:]...)
		if err != nil {
			closeAll(ours[:]...)
		}
	}()
	if theirs[0], ours[0], err = os.Pipe(); err != nil {
		return nil, err
	}
	for fd := 1; fd <= 2; fd++ {
		if ours[fd], theirs[fd], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	p := &Process{Input: ours[0], stdout: ours[1], stderr: ours[2], stopping: make(chan struct{})}
	if p.leader, err = startLeader(command, theirs); err != nil {
		return nil, err
	}
	// The watchdog comes second, so that the program starts up meanwhile.
	if err = p.startWatchdog(p.PID()); errors.Is(err, syscall.EPERM) {
		// The leader has left its group already, or, on macOS, has exited.
		err = p.startWatchdog(0)
	}
	if err != nil {
		p.signal(syscall.SIGKILL)
		_ = p.leader.Wait()
		return nil, fmt.Errorf("start its warden: %v", err) // not %w: the program is not at fault
	}
	return p, nil
}

func (p *Process) PID() int { return p.leader.Process.Pid }

// Stop has Run end the program: by closing its input, then with SIGTERM, then SIGKILL. It does not wait.
func (p *Process) Stop() { p.stop.Do(func() { close(p.stopping) }) }

// Run has the program's output read until the program exits, closes its
// standard output, or is stopped. It then ends the whole group, and says how
// the program ended and whether that took a signal from here.
func (p *Process) Run(readStdout, readStderr func(io.Reader)) (state *os.ProcessState, forced bool) {
	var readers sync.WaitGroup
	readers.Go(func() { readStdout(p.stdout); p.Stop() })
	readers.Go(func() { readStderr(p.stderr) })
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = p.leader.Wait() // ProcessState says more
	}()

	select {
	case <-exited:
	case <-p.stopping:
	}
	closeAll(p.Input)
	if forced = !closesWithin(exited, exitTimeout); forced {
		p.signal(syscall.SIGTERM)
		closesWithin(exited, exitTimeout)
	}
	p.kill()
	<-exited

	deadline := time.Now().Add(outputTimeout)
	_ = p.stdout.SetReadDeadline(deadline)
	_ = p.stderr.SetReadDeadline(deadline)
	readers.Wait()
	closeAll(p.stdout, p.stderr)
	return p.leader.ProcessState, forced
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a nil file only returns an error
	}
}

// watchdogScript waits for the end of its input, which comes however the host
// ends, and then kills the program, wherever it went, and its group. The
// kernel's parent-death signal cannot replace it: that misses grandchildren,
// and fires when a thread ends.
const watchdogScript = `trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read _; kill -s KILL "$1"; kill -s KILL 0`

// startWatchdog starts the watchdog in a process group, or for 0 in a new one.
func (p *Process) startWatchdog(group int) error {
	p.watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "plughost-warden", strconv.Itoa(p.PID()))
	p.watchdog.Dir, p.watchdog.Env = "/", []string{}
	p.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	// The Cmd keeps the pipe open until Wait.
	if _, err := p.watchdog.StdinPipe(); err != nil {
		return err
	}
	return p.watchdog.Start()
}

// startLeader tries again while the program is "busy". A file that was just
// written stays busy until each child that another goroutine forked meanwhile
// has closed the inherited descriptor.
func startLeader(command Command, pipes [3]*os.File) (*exec.Cmd, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := exec.Command(command.Path, command.Args...)
		cmd.Dir, cmd.Env = command.Dir, append([]string{}, command.Env...) // nil would mean all of the host's
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if command.ExtraPipes {
			cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = pipes[2], pipes[2], pipes[:2]
		} else {
			cmd.Stdin, cmd.Stdout, cmd.Stderr = pipes[0], pipes[1], pipes[2]
		}
		cmd.ExtraFiles = slices.Concat(cmd.ExtraFiles, command.Files)
		if err := command.Sandbox.Start(cmd); !errors.Is(err, syscall.ETXTBSY) || pause > 2*time.Second {
			return cmd, err
		}
		time.Sleep(pause)
	}
}

// signal signals every process in the group. It must not be called after kill.
func (p *Process) signal(signal syscall.Signal) {
	_ = syscall.Kill(-p.PID(), signal) // fails only if none is left
}

// kill kills every process in the group, and the leader and watchdog wherever they are.
func (p *Process) kill() {
	p.signal(syscall.SIGKILL)
	_ = p.leader.Process.Kill()
	_ = p.watchdog.Process.Kill()
	_ = p.watchdog.Wait()
}

const maxOutput = 1 << 20

// Output runs a tool, such as a compiler, to its end and returns what it wrote.
// The error of a tool that fails is its standard error.
func Output(ctx context.Context, command Command) ([]byte, error) {
	p, err := Start(command)
	if err != nil {
		return nil, err
	}
	closeAll(p.Input)
	defer context.AfterFunc(ctx, p.Stop)()
	var stdout, stderr bytes.Buffer
	state, _ := p.Run(readInto(&stdout), readInto(&stderr))
	switch message := strings.TrimSpace(stderr.String()); {
	case state.Success():
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case message != "":
		return nil, errors.New(message)
	}
	return nil, errors.New(state.String())
}

func readInto(kept *bytes.Buffer) func(io.Reader) {
	return func(r io.Reader) {
		_, _ = io.CopyN(kept, r, maxOutput)
		_, _ = io.Copy(io.Discard, r)
	}
}
