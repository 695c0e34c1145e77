package mcpclient

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// progressRouter passes on progress as it is read. The SDK would queue it, and the result
// could overtake it.
type progressRouter struct {
	lastToken atomic.Int64
	listeners sync.Map // token -> func(json.RawMessage)
}

// listen returns the token under which progress reaches listener, until stop.
func (r *progressRouter) listen(listener func(json.RawMessage)) (token string, stop func()) {
	token = strconv.FormatInt(r.lastToken.Add(1), 10)
	r.listeners.Store(token, listener)
	return token, func() { r.listeners.Delete(token) }
}

// maxNoticeValues bounds what a server may send unasked. The SDK decodes all of it.
const maxNoticeValues = 10_000

// dropOversized reports whether message is a notification or a request that is
// too large for the SDK to get, and then logs that.
func (c *Client) dropOversized(message jsonrpc.Message) bool {
	notice, ok := message.(*jsonrpc.Request)
	if !ok || jsondoc.CountValues(notice.Params) <= maxNoticeValues {
		return false
	}
	c.warn("the server's %.40q is dropped, since it holds more than %d values", notice.Method, maxNoticeValues)
	return true
}

// route passes message on if it is a progress notification, and reports whether it was.
func (r *progressRouter) route(message jsonrpc.Message) bool {
	notice, ok := message.(*jsonrpc.Request)
	if !ok || notice.Method != "notifications/progress" {
		return false
	}
	var params struct {
		Token    string      `json:"progressToken,omitempty"`
		Progress json.Number `json:"progress"`
		Total    json.Number `json:"total,omitempty"`
		Message  string      `json:"message,omitempty"`
	}
	if json.Unmarshal(notice.Params, &params) == nil {
		if listener, ok := r.listeners.Load(params.Token); ok {
			params.Token = ""
			listener.(func(json.RawMessage))(jsondoc.Encode(params))
		}
	}
	return true
}

func (c *Client) forwardLog(_ context.Context, notice *mcp.LoggingMessageRequest) {
	if notice.Params == nil {
		return
	}
	line := wire.LogLine{Level: string(notice.Params.Level)}
	switch line.Level {
	case "critical", "alert", "emergency":
		line.Level = "error"
	}
	var isText bool
	if line.Message, isText = notice.Params.Data.(string); !isText {
		line.Message = string(jsondoc.Encode(notice.Params.Data))
	}
	c.Log(line)
}
