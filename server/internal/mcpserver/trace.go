package mcpserver

import (
	"context"
	"net/http"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/tracing"
)

// joinTrace serves each request in the trace that it names.
func joinTrace(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
		var meta map[string]any
		if params := r.GetParams(); params != nil && !reflect.ValueOf(params).IsNil() {
			meta = params.GetMeta()
		}
		var header http.Header
		if extra := r.GetExtra(); extra != nil {
			header = extra.Header
		}
		about := tracing.MCPRequest{Session: r.GetSession().ID()}
		about.Revision, _ = meta[mcp.MetaKeyProtocolVersion].(string)
		if hello := r.GetSession().(*mcp.ServerSession).InitializeParams(); hello != nil && about.Revision == "" {
			about.Revision = hello.ProtocolVersion
		}
		return next(tracing.FromMCP(ctx, about, meta, header), method, r)
	}
}
