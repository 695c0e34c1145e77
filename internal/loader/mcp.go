package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/plughost/plughost/internal/loader/internal/mcpclient"
	"github.com/plughost/plughost/internal/loader/internal/transcript"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// mcpServer is the body of a plugin that is an MCP server. One that has a
// process ends with it. One at a URL ends only when it is closed: its client
// finds the server again, however long that was away.
type mcpServer struct {
	*runningCalls
	manifest *manifest.Manifest
	client   *mcpclient.Client
	program  *program // nil for a server at a URL, as is pipe
	pipe     *mcpclient.Pipe
	output   *transcript.Transcript
	life     context.Context
	end      context.CancelCauseFunc
}

// connect gives the instance an MCP server.
func (l *Loader) connect(ctx context.Context, instance *Instance, spec Spec, call invocation) error {
	s := &mcpServer{runningCalls: newRunningCalls(), manifest: spec.Manifest}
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
	s.pipe = mcpclient.NewPipe(s.program.Input, s.output.Print, s.program.Stop)
	s.program.supervise(s.pipe.Read, s.ended)
	return s.pipe, nil
}

// ended takes the end of the process. If that came in the middle of a large request,
// the cause is a TooLarge error: bad input, which says nothing of the server's version.
func (s *mcpServer) ended(cause error) {
	if size := s.pipe.Unread(); size >= wire.LargeRequest {
		overflow := wire.Crashed(cause, size)
		overflow.Code, cause = wire.TooLarge, overflow
	}
	s.end(cause)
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
	}
	message := s.output.Clean(err.Error())
	if bounded.Err() != nil {
		message = fmt.Sprintf(`the MCP server did not answer within %v (raise "timeout" if it is slow to start)`, timeout)
	}
	if s.program == nil {
		return &wire.Error{Code: wire.Unavailable, Message: message, RetryAfter: classify(err).RetryAfter}
	}
	return errors.New(message + s.output.Postscript())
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
			return nil, s.timedOut(site.Event, site.Timeout, errors.Is(err, mcpclient.ErrQueued))
		}
		return nil, s.failure(err)
	})
}

// timedOut is the end of a request at its deadline. A server need not answer a
// cancelled request, so a process counts as stuck only if it answers nothing.
func (s *mcpServer) timedOut(name string, timeout time.Duration, queued bool) error {
	err := wire.Errorf(wire.Timeout, "%s did not finish within %v", name, timeout)
	if s.program == nil {
		return s.blameless(err)
	}
	longest := s.manifest.Timeout
	for _, tool := range s.manifest.Tools {
		longest = max(longest, tool.Timeout)
	}
	patience := wire.Grace
	if queued {
		err.Message += ", since the server was busy with earlier calls"
		err, patience = s.blameless(err), longest+wire.Grace
	}
	return &wire.Abandoned{Err: err, Wait: func() bool { return s.pipe.Answers(s.client, patience, longest+wire.Grace) }}
}

// blameless keeps an error from being held against the plugin's version.
func (s *mcpServer) blameless(err *wire.Error) *wire.Error {
	err.Plugin = s.manifest.Name
	return err
}

func (s *mcpServer) failure(err error) error {
	if mcpclient.Ended(err) {
		<-s.done()
		cut, written := errors.AsType[mcpclient.CutOff](err)
		if !written {
			return wire.ErrGone
		}
		if overflow, ok := s.err().(*wire.Error); ok && cut.Size == s.pipe.Unread() {
			return overflow
		}
		return wire.Crashed(s.err(), cut.Size)
	}
	failure := classify(err)
	failure.Message = s.output.Clean(err.Error())
	if s.program == nil && failure.Code == wire.PluginFault {
		return s.blameless(&failure)
	}
	return &failure
}

// classify returns the wire.Error within err, or else a fault.
func classify(err error) wire.Error {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return *failure
	}
	return wire.Error{Code: wire.PluginFault}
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
