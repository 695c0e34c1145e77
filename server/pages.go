package server

import (
	_ "embed"
	"net/http"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/dashboard"
)

//go:embed openapi.yaml
var openAPI string

func serveOpenAPI(w http.ResponseWriter, _ *request) error {
	var description map[string]any
	if err := yaml.Unmarshal([]byte(openAPI), &description); err != nil {
		return err
	}
	return reply(w, description)
}

func serveDashboard(w http.ResponseWriter, r *request) error {
	name := "index.html"
	if file := r.PathValue("file"); file != "" {
		name = "assets/" + file
	}
	if !dashboard.Serve(w, name) {
		return wire.Errorf(wire.NotFound, "the dashboard has no file %q", name)
	}
	return nil
}

func (s *server) serveMetrics(w http.ResponseWriter, r *request) error {
	s.metrics.ServeHTTP(w, r.Request)
	return nil
}

func (s *server) serveMCP(w http.ResponseWriter, r *request) error {
	return s.mcp.Serve(w, r.Request, r.caller, r.content)
}
