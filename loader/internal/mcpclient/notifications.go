package mcpclient

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

//lint:file-ignore SA1019 Clients and servers still use logging, sampling and roots.

// maxNoticeValues bounds what a server may send unasked. The SDK decodes all of it.
const maxNoticeValues = 10_000

// receive takes each message that a transport reads, and returns what the SDK is to
// get for it, or nil. x is the request that it answers, or on whose stream it
// came. It is nil if the transport cannot tell.
func (c *Client) receive(message jsonrpc.Message, x *exchange) jsonrpc.Message {
	if response, ok := message.(*jsonrpc.Response); ok && x != nil {
		if x.work != nil {
			c.unanswered.remove(x.work)
		}
		return x.keep(response)
	}
	switch notice, ok := message.(*jsonrpc.Request); {
	case !ok:
		return message
	case notice.IsCall() && capabilityOf(notice.Method) != "":
		return c.wrap(notice, x)
	case notice.Method == "notifications/progress":
		c.forwardProgress(notice)
	case jsondoc.CountValues(notice.Params) > maxNoticeValues:
		c.warn("the server's %.40q is dropped, since it holds more than %d values", notice.Method, maxNoticeValues)
	case notice.Method == wire.LogMessage:
		c.forwardLog(notice, x)
	case notice.Method == "notifications/resources/updated":
		c.subscriptions.update(notice.Params)
	case notice.Method == "notifications/subscriptions/acknowledged":
		c.subscriptions.acknowledge(notice.Params)
	default:
		return message
	}
	return nil
}

// forwardProgress passes on progress as it is read. In the SDK's queue, the result could overtake it.
func (c *Client) forwardProgress(notice *jsonrpc.Request) {
	var params struct {
		Token    string      `json:"progressToken,omitempty"`
		Progress json.Number `json:"progress"`
		Total    json.Number `json:"total,omitempty"`
		Message  string      `json:"message,omitempty"`
	}
	if json.Unmarshal(notice.Params, &params) != nil {
		return
	}
	if call := c.running(params.Token); call != nil {
		c.reports.Add(1)
		call.deadline.extend()
		params.Token = ""
		call.Progress(jsondoc.Encode(params))
	} else {
		c.unanswered.noteProgress(params.Token)
	}
}

// forwardLog gives a log message to the plugin's log, and to the client that it is for.
func (c *Client) forwardLog(notice *jsonrpc.Request, x *exchange) {
	var params struct {
		Level string
		Data  json.RawMessage
	}
	if json.Unmarshal(notice.Params, &params) != nil || params.Data == nil {
		return
	}
	line := wire.LogLine{Level: params.Level}
	switch line.Level {
	case "critical", "alert", "emergency":
		line.Level = "error"
	}
	if json.Unmarshal(params.Data, &line.Message) != nil {
		line.Message = string(jsondoc.Encode(params.Data))
	}
	c.Log(line)

	if x == nil && c.unanswered.isShared() { // it may tell of another caller's call, long after that has ended
		return
	}
	tokens, _ := c.unanswered.suspects(x) // if that cannot be told, it is for nobody
	if calls, peers := c.addressees(tokens); calls != nil {
		calls[0].Log(wire.Question{Method: notice.Method, Params: notice.Params}, peers)
	}
}

// enableLogs has a session send all its log messages, once a client has asked for some.
// Many servers send none before. Each client's own level is applied at its door.
func (c *Client) enableLogs(ctx context.Context, s *session, call *Call) {
	if has := s.InitializeResult().Capabilities; call.Client().LogLevel != "" && !s.isStateless() && has != nil && has.Logging != nil {
		s.askForLogs.Do(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discoverTimeout) // it is for all clients
			defer cancel()
			_ = s.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "debug"}) // the call is worth making without
		})
	}
}
