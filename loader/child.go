package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/transcript"
)

// child is the body of a plugin that runs in a process of its own.
type child struct {
	output     *transcript.Transcript
	removeCopy func()
	process    *process.Process
	conn       *wire.Conn
	supervisor sync.WaitGroup
	cause      error // set before conn is closed
}

func (c *child) start(command process.Command, spec Spec) (err error) {
	if c.process, err = process.Start(command); err != nil {
		return launch.Explain(command.Path, err)
	}
	c.conn = wire.NewConn(c.process.Input, wire.Peer{
		Log:    c.output.Log,
		Stray:  c.output.Print,
		Ask:    spec.Ask,
		Broken: c.process.Stop,
	})
	c.supervisor.Go(func() {
		state, forced := c.process.Run(c.conn.Read, c.output.Read)
		how := state.String()
		if forced {
			how = "its connection was closed, and it had to be killed"
		}
		c.cause = fmt.Errorf("the plugin's process ended (%s)%s", how, c.output.Postscript())
		c.conn.Close(c.cause)
	})
	return nil
}

// greet shakes hands, and returns the handlers that the plugin says it has.
func (c *child) greet(ctx context.Context, spec Spec) (map[string]wire.Func, error) {
	m := spec.Manifest
	hello := wire.Hello{
		Name:    m.Name,
		Version: m.Version.String(),
		DataDir: spec.DataDir,
		Config:  spec.Config.JSON,
		Writes:  append([]string{}, m.Writes...),
	}
	hello.Tools, hello.Events = declared(m)
	names, err := c.conn.Greet(ctx, hello, m.Timeout)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, wire.Timeout):
		return nil, fmt.Errorf(`the plugin did not answer the handshake within %v (raise "timeout" if it is slow to start)%s`, m.Timeout, c.output.Postscript())
	case errors.Is(err, wire.ErrGone):
		return nil, c.cause
	case err != nil:
		return nil, errors.New(c.output.Clean(err.Error()))
	case names == nil:
		names = requiredHandlers(m)
	}
	handlers := make(map[string]wire.Func, len(names))
	for _, name := range names {
		handlers[name] = neverNil(name, c.handler(name))
	}
	return handlers, nil
}

func (c *child) handler(name string) wire.Func {
	remote := c.conn.Handler(name)
	return func(ctx context.Context, call wire.Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := remote(ctx, call, in)
		if failure, ok := err.(*wire.Error); ok {
			err = &wire.Error{Code: failure.Code, Message: c.output.Clean(failure.Message), Plugin: failure.Plugin}
		}
		return out, err
	}
}

func (c *child) done() <-chan struct{} { return c.conn.Done() }
func (c *child) err() error            { return c.cause }
func (c *child) abort()                { c.conn.Abort(aborted()) }

func (c *child) close() {
	c.process.Stop()
	c.supervisor.Wait()
	c.removeCopy()
}
