package process

import (
	"io"
	"os"
	"os/exec"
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

// Command says how to start a program.
type Command struct {
	Path string
	Args []string // without the program's name
	Dir  string
	Env  []string
	// ExtraPipes gives the program its input and output as descriptors 3 and 4. Its
	// standard input is then empty, and its standard output joins its errors.
	ExtraPipes bool
	// Sandbox is nil for a program that is not confined.
	Sandbox *sandbox.Sandbox
}

// Process is a running program, in a process group of its own.
type Process struct {
	// Input is the program's standard input. It does not block a thread.
	Input *os.File

	stdout, stderr *os.File
	group          *group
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
	group, err := startGroup(command, func(cmd *exec.Cmd) {
		if command.ExtraPipes {
			cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = theirs[2], theirs[2], theirs[:2]
		} else {
			cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
		}
	})
	if err != nil {
		return nil, err
	}
	return &Process{Input: ours[0], stdout: ours[1], stderr: ours[2], group: group, stopping: make(chan struct{})}, nil
}

// PID is the id of the program's own process.
func (p *Process) PID() int { return p.group.leader.Process.Pid }

// Stop has Run end the program: by closing its input, then with SIGTERM, then
// with SIGKILL. It does not wait.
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
		_ = p.group.leader.Wait() // ProcessState says more
	}()

	select {
	case <-exited:
	case <-p.stopping:
	}
	closeAll(p.Input)
	if forced = !closesWithin(exited, exitTimeout); forced {
		p.group.signal(syscall.SIGTERM)
		closesWithin(exited, exitTimeout)
	}
	p.group.kill()
	<-exited

	deadline := time.Now().Add(outputTimeout)
	_ = p.stdout.SetReadDeadline(deadline)
	_ = p.stderr.SetReadDeadline(deadline)
	readers.Wait()
	closeAll(p.stdout, p.stderr)
	return p.group.leader.ProcessState, forced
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
