package server

import (
	"strings"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
)

// Routes lists every route as the manual writes it, such as "GET /v1/plugins/{name}".
func Routes(h *host.Host, a *agent.Agent) (routes []string) {
	plain := strings.NewReplacer("{$}", "", "...}", "}")
	for _, r := range (&server{host: h, agent: a}).routes() {
		routes = append(routes, r.method+" "+plain.Replace(r.path))
	}
	return append(routes, "POST /v1/tools/{plugin}/{tool}") // "{tool...}" serves it too
}
