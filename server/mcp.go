package server

import (
	"net/http"

	"github.com/plughost/plughost/server/internal/mcpserver"
)

func (s *server) mcpRoutes() []route {
	endpoint := mcpserver.New(s.host, s.agent)
	handle := func(w http.ResponseWriter, r *request) error { return endpoint.Serve(w, r.Request, r.content) }
	return []route{
		{"POST", "/mcp", caller, handle},
		{"GET", "/mcp", caller, handle},
		{"DELETE", "/mcp", caller, handle},
	}
}
