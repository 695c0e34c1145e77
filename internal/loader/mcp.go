package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/plughost/plughost/internal/loader/internal/mcpclient"
	"github.com/plughost/plughost/internal/loader/internal/transcript"
	"github.com/plughost/plughost/internal/wire"
)

// mcpServer is the body of a plugin that is an MCP server. One that has a
// process ends with it. One at a URL ends only when it is closed: its client
// finds the server again, however long that was away.
type mcpServer struct {
	*runningCalls
	client  *mcpclient.Client
	program *program // nil for a server at a URL
	output  *transcript.Transcript
	life    context.Context
	end     context.CancelCauseFunc
}

// connect gives the instance an MCP server.
func (l *Loader) connect(ctx context.Context, instance *Instance, spec Spec, call invocation) error {
	s := &mcpServer{runningCalls: newRunningCalls()}
	s.life, s.end = context.WithCancelCause(context.Background())
	server, err := s.reach(ctx, l, spec, call)
	if err != nil {
		return err
	}
	if err := s.greet(ctx, server, spec); err != nil {
		s.close()
		return err
	}
	instance.body, instance.Handlers = s, map[string]wire.Func{}
	if s.program != nil {
		instance.PID, instance.Confinement = s.program.PID(), s.program.confinement
	}
	return nil
}

// reach starts the server's process, if it has one.
func (s *mcpServer) reach(ctx context.Context, l *Loader, spec Spec, call invocation) (mcpclient.Server, error) {
	expanded, err := spec.Manifest.Expand(spec.Config, os.LookupEnv, spec.DataDir)
	if err != nil {
		return nil, err
	}
	address := expanded.Server
	if address.URL != "" {
		if p := spec.Manifest.Permissions; p != nil && !p.Network {
			return nil, wire.Errorf(wire.Invalid, `a server at a "url" needs the network: set "network": true in "permissions"`)
		}
		s.output = spec.transcript("")
		return mcpclient.Remote{URL: address.URL, Headers: address.Headers}, nil
	}
	call.command, call.dir = append([]string{address.Command}, address.Args...), address.Dir
	if s.program, err = l.run(ctx, spec, call); err != nil {
		return nil, err
	}
	s.output = s.program.output
	pipe := mcpclient.NewPipe(s.program.Input, s.output.Print, s.program.Stop)
	s.program.supervise(pipe.Read, s.end)
	return pipe, nil
}

// greet shakes hands, and declares what the server lists.
func (s *mcpServer) greet(ctx context.Context, server mcpclient.Server, spec Spec) (err error) {
	timeout := spec.Manifest.Timeout
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s.client, err = mcpclient.Connect(bounded, server, mcpclient.Options{
		Timeout: timeout,
		Log:     s.output.Log,
		Listed: func(client *mcpclient.Client, catalog mcpclient.Catalog) {
			if spec.Declare != nil {
				spec.Declare(s.declared(spec.Manifest, client, catalog))
			}
		},
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case mcpclient.Ended(err):
		<-s.done()
		return s.err()
	case bounded.Err() != nil:
		return fmt.Errorf(`the MCP server did not answer within %v (raise "timeout" if it is slow to start)%s`, timeout, s.output.Postscript())
	}
	return errors.New(s.output.Clean(err.Error()) + s.output.Postscript())
}

// handler makes a request within the timeout of its tool or offer.
func (s *mcpServer) handler(request mcpclient.Request) wire.Func {
	return s.supervise(func(caller context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		site, link, _ := wire.Parts(c)
		ctx, cancel := context.WithTimeout(caller, site.Timeout)
		defer cancel()
		out, err := request(ctx, in, link.Chunk)
		switch {
		case err == nil:
			return out, nil
		case caller.Err() != nil:
			return nil, caller.Err()
		case ctx.Err() != nil:
			return nil, &wire.Abandoned{Err: wire.Errorf(wire.Timeout, "%s did not finish within %v", site.Event, site.Timeout), Wait: s.recovers}
		}
		return nil, s.failure(err)
	})
}

// recovers reports whether the server is of use after a timeout. It need not
// answer a cancelled request, so a process counts as stuck if it answers nothing.
func (s *mcpServer) recovers() bool {
	ctx, cancel := context.WithTimeout(context.Background(), wire.Grace)
	defer cancel()
	return s.program == nil || s.client.Answers(ctx)
}

func (s *mcpServer) failure(err error) error {
	if mcpclient.Ended(err) {
		<-s.done()
		if errors.Is(err, mcpclient.ErrUnsent) {
			return wire.ErrGone
		}
		return wire.Errorf(wire.PluginFault, "%v", s.err())
	}
	code := wire.PluginFault
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		code = failure.Code
	}
	return &wire.Error{Code: code, Message: s.output.Clean(err.Error())}
}

func (s *mcpServer) done() <-chan struct{} { return s.life.Done() }
func (s *mcpServer) err() error            { return context.Cause(s.life) }

func (s *mcpServer) close() {
	if s.life.Err() == nil { // after a crash, the calls are about to say so themselves
		s.abort()
	}
	if s.client != nil {
		s.client.Close()
	}
	if s.program != nil {
		s.program.close()
	}
	s.end(errors.New("the plugin was stopped"))
}
