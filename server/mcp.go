package server

import (
	"net/http"

	"github.com/plughost/plughost/server/internal/mcpserver"
)

func (s *server) mcpRoutes() []route {
	endpoint := mcpserver.New(s.host, s.agent)
	handle := func(w http.ResponseWriter, r *request) error {
		if err := mcpserver.CheckEnvelope(r.content); err != nil {
			return err
		}
		return endpoint.Serve(w, r.Request)
	}
	return []route{
		{"POST", "/mcp", caller, handle},
		{"GET", "/mcp", caller, handle},
		{"DELETE", "/mcp", caller, handle},
	}
}
