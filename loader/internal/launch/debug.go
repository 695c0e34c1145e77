package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"
)

// A Debugger connects the processes of one plugin to the user who debugs it. They
// get pipes, never the terminal: that would stop another process group when it
// reads, and would let a confined plugin type into the user's shell.
type Debugger struct {
	typed, shown *os.File // the plugin's ends
	relayInput   func()
	close        func()

	mu     sync.Mutex
	output io.Writer
}

// NewDebugger ends the plugin's input when ctx ends. It reads input only if the
// plugin has a use for it, and that read may outlast Close.
func NewDebugger(ctx context.Context, input io.Reader, output io.Writer) (*Debugger, error) {
	typed, typing, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	showing, shown, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, typed.Close(), typing.Close())
	}
	d := &Debugger{typed: typed, shown: shown, output: output}
	d.relayInput = sync.OnceFunc(func() {
		go func() {
			defer typing.Close()
			_, _ = io.Copy(typing, input)
		}()
	})
	var relay sync.WaitGroup
	relay.Go(func() { _, _ = io.Copy(d, showing) })
	stop := context.AfterFunc(ctx, func() { typing.Close() })
	d.close = func() {
		stop()
		_ = errors.Join(typing.Close(), typed.Close(), shown.Close())
		_ = showing.SetReadDeadline(time.Now().Add(time.Second)) // a process that left its group may hold the other end
		relay.Wait()
		showing.Close()
	}
	return d, nil
}

// Close is for when the plugin's processes have ended.
func (d *Debugger) Close() { d.close() }

// Write shows text to the user.
func (d *Debugger) Write(text []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.Write(text)
}

// AwaitUser gives the user time to attach to a new process of p, unless its runtime sees to that.
func (d *Debugger) AwaitUser(p Plugin, pid int) {
	if d == nil || runtimeOf(p.Entry).debug != nil {
		return
	}
	d.relayInput()
	how := "Attach a debugger to it"
	if Compiled(p.Entry) {
		how = fmt.Sprintf("Run `dlv attach %d` in another terminal, set breakpoints and continue", pid)
	}
	fmt.Fprintf(d, "The plugin waits as process %d. %s, then press Enter here.\n", pid, how)
	for key := make([]byte, 1); key[0] != '\n'; { // no more, since the next line is for the next process
		if _, err := d.typed.Read(key); err != nil {
			return
		}
	}
}

func debugPython(p Plugin, c *command) error {
	p.Debugger.relayInput()
	c.Args, c.Files = append(c.Args, p.SourceDir), []*os.File{p.Debugger.typed, p.Debugger.shown}
	fmt.Fprintln(p.Debugger, "pdb opens here at each breakpoint() in the plugin's code.")
	return nil
}

func debugNode(p Plugin, c *command) error {
	if p.confined() && !p.Sandbox.Access.Network {
		return errors.New(`no debugger can reach Node in a plugin that is confined without a network: put "network": true in its "permissions" while you debug it`)
	}
	// It comes after any other preload, so that its hooks see what those have loaded.
	script := slices.Index(c.Args, p.nodeSDK("run_plugin.mjs"))
	c.Args = slices.Insert(c.Args, script, p.preload("debug.mjs", url.Values{"source": {p.SourceDir}, "entry": {p.Entry}}))
	return nil
}
