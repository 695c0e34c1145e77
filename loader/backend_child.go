package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/wire"
)

// childBackend runs a plugin in a process that speaks the plugin protocol.
type childBackend struct {
	*program
	conn *wire.Conn
}

func (s starter) startChild(ctx context.Context, instance *Instance) error {
	p, err := s.startProgram(ctx)
	if err != nil {
		return err
	}
	b := &childBackend{program: p}
	b.conn = wire.NewConn(p.Input, wire.Peer{Log: p.output.Log, Stray: p.output.Print, Ask: s.Ask, Broken: p.Stop})
	p.supervise(b.conn.Read, func(cause error) {
		s.end(cause) // first, so that a call that fails finds Err set
		b.conn.Close(cause)
	})
	has, err := b.handshake(ctx, s)
	if err == nil {
		for _, name := range has.Handlers {
			instance.Handlers[name] = b.handler(name)
		}
		err = instance.declareTools(s, has.Tools, b.handler)
	}
	if err != nil {
		b.close()
		return err
	}
	instance.backend, instance.PID, instance.Confinement = b, p.PID(), p.confinement
	return nil
}

// handshake returns what the plugin says it has.
func (b *childBackend) handshake(ctx context.Context, s starter) (wire.HelloResult, error) {
	m := s.Manifest
	hello := helloFor(m)
	hello.DataDir, hello.Config = s.DataDir, s.Config.JSON
	has, err := b.conn.Greet(ctx, hello, m.Timeout)
	switch {
	case ctx.Err() != nil:
		return has, ctx.Err()
	case errors.Is(err, wire.Timeout):
		return has, fmt.Errorf(`the plugin did not answer the handshake within %v (raise "timeout" if it is slow to start)%s`, m.Timeout, b.output.LastOutput())
	case errors.Is(err, wire.ErrGone):
		return has, context.Cause(s.life)
	case err != nil:
		return has, errors.New(b.output.Clean(err.Error()))
	case has.Handlers == nil:
		has.Handlers = requiredHandlers(m)
	}
	return has, nil
}

func (b *childBackend) handler(name string) wire.Func {
	remote := nullIfEmpty(name, b.conn.Handler(name))
	return func(ctx context.Context, call wire.Call, in json.RawMessage) (json.RawMessage, error) {
		b.shareDatabases()
		out, err := remote(ctx, call, in)
		b.shareDatabases()
		if failure, ok := err.(*wire.Error); ok {
			cleaned := *failure
			cleaned.Message = b.output.Clean(failure.Message)
			err = &cleaned
		}
		return out, err
	}
}

func (b *childBackend) abort() { b.conn.Abort(errAborted()) }
