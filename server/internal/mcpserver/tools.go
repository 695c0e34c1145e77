package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

// awaitStartOf is awaitStart, but a call goes ahead once its tool is listed, whatever other plugins are still starting.
func (s *Server) awaitStartOf(ctx context.Context, request mcp.Request) error {
	call, _ := request.(*mcp.CallToolRequest)
	for call != nil && call.Params != nil && !isClosed(s.started) {
		c := s.current()
		if _, listed := c.targets.Qualified(call.Params.Name); listed {
			return nil
		}
		select {
		case <-c.hostChanged:
		case <-s.host.Closing():
			return s.awaitStart(ctx)
		case <-s.started:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.awaitStart(ctx)
}

func (s *Server) callTool(ctx context.Context, r *request) (object, error) {
	name, args := r.subject.name, r.subject.args
	t, err := resolve(s.current().targets, "tool", name)
	if err != nil {
		// The host says why a tool has gone, and waits for one that is on its way.
		plugin, tool, _ := strings.Cut(name, "__")
		if host.Alias(plugin, tool) != name {
			return nil, s.refuse(ctx, "tool", name, args, err)
		}
		t.name = plugin + "/" + tool
	}
	if len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	r.direct = !t.skill
	return s.begin(ctx, r, "tool", t.name, func(ctx context.Context, task *host.Task) (_ object, err error) {
		var raw json.RawMessage
		if t.skill {
			raw, err = s.agent.CallSkill(ctx, task, t.name, args)
		} else {
			raw, err = task.CallTool(ctx, t.name, args)
		}
		latest, unlisted := resolve(s.current().targets, "tool", name)
		if err != nil {
			return s.toolFailure(err, unlisted != nil)
		}
		if unlisted != nil {
			latest = t
		}
		if latest.output != nil {
			return latest.output.result(raw), nil
		}
		if t.whole || latest.whole {
			s.noteLinks(t.offer(), raw, "")
		}
		return toolResult(raw, t.whole || latest.whole), nil
	})
}

// toolFailure returns an MCP server's own error in the form that it had, and any other as a
// result, for the model, which then can choose another way.
func (s *Server) toolFailure(err error, unlisted bool) (object, error) {
	failure, ok := errors.AsType[*host.Error](host.WithoutOutput(err))
	if !ok || s.turnedAway(failure) {
		return nil, err
	}
	switch original := wire.OriginalOf(failure); {
	case original.Code != 0:
		return nil, err
	case startsWith(members(original.Result)["content"], "["):
		return passOn(original.Result), nil
	case unlisted && failure.Code == host.NotFound:
		failure = &host.Error{Code: host.NotFound, Message: failure.Message + " (the tools may have changed; list them again)"}
	}
	fields := textResult(describe(failure))
	fields["isError"] = true
	return fields, nil
}
