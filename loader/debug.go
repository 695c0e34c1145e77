package loader

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/launch"
)

// A Debugger connects the processes of one plugin to the user who debugs it.
type Debugger struct {
	session context.Context
	user    *launch.Debugger
}

// NewDebugger returns one that ends its processes, wherever they are paused, when
// session ends. A read of input may outlast Close.
func NewDebugger(session context.Context, input io.Reader, output io.Writer) (*Debugger, error) {
	user, err := launch.NewDebugger(session, input, output)
	return &Debugger{session, user}, err
}

// Close is for when its instances have been closed.
func (d *Debugger) Close() { d.user.Close() }

// Start is [Loader.Start] under the debugger, which also shows the plugin's log as it comes.
func (d *Debugger) Start(ctx context.Context, l *Loader, spec Spec) (*Instance, error) {
	if err := d.session.Err(); err != nil {
		return nil, err
	}
	log := l.newStarter(spec).Log
	spec.debugger, spec.Log = d.user, func(line wire.LogLine) {
		log(line)
		if d.session.Err() == nil {
			text := strings.TrimSpace(fmt.Sprintf("%-5s  %s %s", line.Level, line.Message, []byte(line.Fields)))
			fmt.Fprintln(d.user, strings.ReplaceAll(text, "\n", "\n       "))
		}
	}
	instance, err := l.Start(ctx, spec)
	if err == nil {
		context.AfterFunc(d.session, instance.Close)
	}
	return instance, err
}
