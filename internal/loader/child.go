package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// child is the body of a plugin whose process speaks the plugin protocol.
type child struct {
	*program
	conn  *wire.Conn
	cause error // set before conn is closed
}

// spawn gives the instance a process.
func (l *Loader) spawn(ctx context.Context, instance *Instance, spec Spec, call invocation) error {
	p, err := l.run(ctx, spec, call)
	if err != nil {
		return err
	}
	c := &child{program: p}
	c.conn = wire.NewConn(p.Input, wire.Peer{Log: p.output.Log, Stray: p.output.Print, Ask: spec.Ask, Broken: p.Stop})
	p.supervise(c.conn.Read, func(cause error) {
		c.cause = cause
		c.conn.Close(cause)
	})
	if instance.Handlers, err = c.greet(ctx, spec); err != nil {
		p.close()
		return err
	}
	instance.body, instance.PID, instance.Confinement = c, p.PID(), p.confinement
	instance.declareOnLoad(spec.Declare, c.handler)
	return nil
}

// introduce returns what a plugin is told of its manifest.
func introduce(m *manifest.Manifest) wire.Hello {
	hello := wire.Hello{Name: m.Name, Version: m.Version.String(), Writes: m.Writes, Parameters: map[string]json.RawMessage{}}
	hello.Tools, hello.Events, hello.Offers = promised(m)
	for _, tool := range m.Tools {
		if tool.Parameters != nil {
			hello.Parameters[wire.ToolPrefix+tool.Name] = tool.Parameters
		}
	}
	for _, offer := range m.Offers {
		var spec map[string]json.RawMessage
		if json.Unmarshal(offer.Spec, &spec) == nil && spec["parameters"] != nil {
			hello.Parameters[offer.Kind+"/"+offer.Name] = spec["parameters"]
		}
	}
	return hello
}

// greet shakes hands, and returns the handlers that the plugin says it has.
func (c *child) greet(ctx context.Context, spec Spec) (map[string]wire.Func, error) {
	m := spec.Manifest
	hello := introduce(m)
	hello.DataDir, hello.Config = spec.DataDir, spec.Config.JSON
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
		handlers[name] = c.handler(name)
	}
	return handlers, nil
}

func (c *child) handler(name string) wire.Func {
	remote := neverNil(name, c.conn.Handler(name))
	return func(ctx context.Context, call wire.Call, in json.RawMessage) (json.RawMessage, error) {
		c.meet()
		out, err := remote(ctx, call, in)
		c.meet()
		if failure, ok := err.(*wire.Error); ok {
			cleaned := *failure
			cleaned.Message = c.output.Clean(failure.Message)
			err = &cleaned
		}
		return out, err
	}
}

func (c *child) done() <-chan struct{} { return c.conn.Done() }
func (c *child) err() error            { return c.cause }
func (c *child) abort()                { c.conn.Abort(aborted()) }
