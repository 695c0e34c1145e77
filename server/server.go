// Package server is the HTTP API and the dashboard of a host, as a handler that
// any Go program can mount. The routes are described in docs/api.md.
package server

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/tracing"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/intake"
	"github.com/plughost/plughost/server/internal/mcpserver"
	"github.com/plughost/plughost/server/internal/metrics"
	"github.com/plughost/plughost/server/internal/pending"
	"github.com/plughost/plughost/server/internal/roster"
	"github.com/plughost/plughost/server/internal/spent"
)

// Options says who may use the API. With the zero value nobody may, beyond
// the health checks and the files that hold no data.
type Options struct {
	// Tokens are the bearer tokens that open every route.
	Tokens []string
	// CallTokens open only events, tools, the agent and MCP. They cannot confirm
	// a call, except through MCP elicitation.
	CallTokens []string
	// PassLifetime is how long a sign-in to the dashboard lasts. The default is 12 hours.
	PassLifetime time.Duration
	// Access has the named callers. It may be nil.
	Access *Access
	// Loopback says that the listener is reachable from this machine alone.
	// Until callers are named, lists and status can then be read without a token, less the
	// text of errors. A request whose Host header does not name this machine is refused.
	Loopback bool
	// Approvals keeps the queue of approvals. If it is nil, that is in memory.
	Approvals ApprovalStore
	// Fleet has what the hosts of a fleet share. It is nil on a single host.
	Fleet fleet.Values
	// FleetSecret returns random bytes that all those hosts have, or nil until this one has joined. It is set if Fleet is.
	FleetSecret func() []byte
	// Agent runs the tasks of /v1/run, and the skills of /mcp. It may be nil.
	Agent *agent.Agent
	// Installer adds, updates and imports plugins for admins. If it is nil, those routes are refused.
	Installer Installer
	// Settings says whether the program's own settings are in force. It may be nil.
	Settings func() SettingsStatus
}

// New returns the API of h. To serve it below a path, wrap it in
// [http.StripPrefix]. Its streams end when h is closed, so close h before
// shutting the [http.Server] down.
func New(h *host.Host, opts Options) http.Handler {
	h.Redact(slices.Concat(opts.Tokens, opts.CallTokens)...)
	if opts.Access == nil {
		opts.Access, _ = NewAccess(h, AccessSettings{}) // only what is set can be wrong
	}
	ctx, store := context.Background(), shareable(opts.Approvals)
	var used *spent.List
	if opts.Fleet != nil {
		ctx = lifeOf(h)
		used = spent.Share(ctx, opts.Fleet, h.StateDir())
	}
	approvals := &queue{Access: opts.Access, store: unspent{store, used}, spent: used}
	s := &server{
		host: h, agent: opts.Agent, settings: opts.Settings, installer: opts.Installer, queue: approvals,
		auth: newAuthenticator(ctx, h, opts, used), metrics: metrics.Handler(h), roster: roster.New(h.Hosts),
		bodies: intake.New(h.Closing()), mux: http.NewServeMux(),
	}
	s.desk = pending.NewDesk(opts.Fleet, h.Closing(), h.Hold, s.serveForwarded)
	s.questions, s.logins = pending.New[confirmation, string](confirmationTimeout, s.desk), pending.New[login, string](loginTimeout, s.desk)
	s.mcp = mcpserver.New(h, opts.Agent, approvals.forMCP, mcpserver.Fleet{Values: opts.Fleet, Secret: opts.FleetSecret, Spent: used})
	byPath := map[string][]route{"/": nil}
	for _, r := range s.routes() {
		byPath[r.path] = append(byPath[r.path], r)
	}
	for path, routes := range byPath {
		s.mux.Handle(path, s.pathHandler(routes))
	}
	return s.mux
}

// lifeOf returns a context that ends when h has closed.
func lifeOf(h *host.Host) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-h.Done()
		cancel()
	}()
	return ctx
}

type server struct {
	host      *host.Host
	agent     *agent.Agent
	settings  func() SettingsStatus
	installer Installer
	auth      authenticator
	metrics   http.Handler
	roster    *roster.Roster
	mcp       *mcpserver.Endpoint
	queue     *queue
	mux       *http.ServeMux
	desk      *pending.Desk
	questions *pending.Questions[confirmation, string]
	logins    *pending.Questions[login, string]
	backlog   intake.Backlog // the inputs of tasks that can outlast their requests
	bodies    *intake.Intake
}

// A route is one method on one path. An admin has every role but local.
type route struct {
	method, path string
	admits       role
	handle       func(http.ResponseWriter, *request) error
}

// mayStream marks the routes whose requests end when their caller is revoked. A call or a
// command that has begun finishes, since to cut it short would leave its outcome unknown.
func (r route) mayStream() bool {
	return r.method == "GET" || r.path == "/mcp" || strings.HasPrefix(r.path, "/v1/run")
}

func (s *server) routes() []route {
	routes := []route{
		{"GET", "/healthz", anyone, s.health},
		{"GET", "/readyz", anyone, s.ready},
		{"GET", "/metrics", local | viewer, s.serveMetrics},
		{"GET", "/openapi.json", anyone, serveOpenAPI},

		{"GET", "/{$}", anyone, serveDashboard},
		{"GET", "/assets/{file}", anyone, serveDashboard},
		{"POST", "/v1/sign-in/code", viewer, s.issueCode},
		{"POST", "/v1/sign-in", anyone, s.signIn},
		{"DELETE", "/v1/sign-in", viewer, s.signOut},
		{"GET", "/v1/caller", caller | viewer, s.showCaller},

		{"GET", "/v1/plugins", local | viewer, s.listPlugins},
		{"GET", "/v1/plugins/{name}", local | viewer, s.showPlugin},
		{"GET", "/v1/plugins/{name}/diff", viewer, s.diff},
		{"GET", "/v1/plugins/{name}/effects", viewer, s.preview},
		{"POST", "/v1/plugins/{name}/reload", admin, s.act},
		{"POST", "/v1/plugins/{name}/rollback", admin, s.act},
		{"POST", "/v1/plugins/{name}/promote", admin, s.act},
		{"POST", "/v1/plugins/{name}/enable", admin, s.act},
		{"POST", "/v1/plugins/{name}/disable", admin, s.act},
		{"POST", "/v1/plugins", admin, s.addPlugin},
		{"POST", "/v1/plugins/{name}/update", admin, s.updatePlugin},
		{"POST", "/v1/imports", admin, s.importServers},
		{"POST", deploymentsPath, admin, s.deploy},
		{"DELETE", deploymentsPath + "/{name}", admin, s.undeploy},
		{"GET", "/v1/hosts", viewer, s.listHosts},
		{"POST", "/v1/plugins/{name}/login", admin, s.beginLogin},
		{"POST", "/v1/logins/{login}", admin, s.whereAsked("login", s.finishLogin)},
		{"POST", "/v1/plugins/{name}/logout", admin, s.logout},
		{"GET", "/v1/plugins/{name}/config", viewer, s.showConfig},
		{"PUT", "/v1/plugins/{name}/config", admin, s.setConfig},
		{"PATCH", "/v1/plugins/{name}/config", admin, s.editConfig},
		{"GET", "/v1/plugins/{name}/logs", viewer, s.logs},
		{"GET", "/v1/journal", viewer, s.journal},
		{"GET", "/v1/calls", viewer, s.listCalls},
		{"GET", "/v1/calls/summary", viewer, s.summariseCalls},

		{"GET", "/v1/events", local | caller | viewer, s.listEvents},
		{"GET", "/v1/tools", local | caller | viewer, s.listTools},
		{"POST", "/v1/events/{event...}", caller, s.emit},
		{"POST", "/v1/tools/{tool...}", caller, s.callTool},
		{"POST", "/v1/confirmations/{confirmation}", caller, s.whereAsked("confirmation", s.answerQuestion)},

		{"GET", "/v1/approvals", viewer, s.listApprovals},
		{"GET", "/v1/approvals/{approval}", caller | viewer, s.showApproval},
		{"POST", "/v1/approvals/{approval}", approver, s.answerApproval},

		{"POST", "/mcp", caller, s.serveMCP},
		{"GET", "/mcp", caller, s.serveMCP},
		{"DELETE", "/mcp", caller, s.serveMCP},
	}
	if s.agent == nil {
		return routes
	}
	return append(routes,
		route{"POST", "/v1/run", caller, s.runAgent},
		route{"POST", "/v1/run/{confirmation}", caller, s.whereAsked("confirmation", s.answerQuestion)},
		route{"GET", "/v1/skills", local | caller | viewer, s.listSkills},
	)
}

// pathHandler picks the method itself, because the refusals of http.ServeMux are not JSON.
func (s *server) pathHandler(routes []route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Accel-Buffering", "no") // or nginx holds back the lines of a stream
		if err := s.dispatch(w, r, routes); err != nil {
			_ = outcome{err: err}.write(w) // an error alone always encodes
		}
	}
}

func (s *server) dispatch(w http.ResponseWriter, r *http.Request, routes []route) error {
	if err := s.auth.checkSite(r); err != nil {
		return err
	}
	if routes == nil {
		return wire.Errorf(wire.NotFound, "no route %q; the plugins are at /v1/plugins", r.URL.Path)
	}
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	var allowed []string
	for _, route := range routes {
		if route.method == method {
			return s.serve(w, tracing.FromHTTP(r), route)
		}
		allowed = append(allowed, route.method)
	}
	slices.Sort(allowed)
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return wire.Errorf(methodNotAllowed, "%q takes %s, not %s", r.URL.Path, w.Header().Get("Allow"), r.Method)
}

func (s *server) health(w http.ResponseWriter, _ *request) error {
	return reply(w, object{"status": "ok"})
}

func (s *server) ready(w http.ResponseWriter, r *request) error {
	err := s.host.Ready()
	switch {
	case err == nil:
		return reply(w, object{"status": "ready"})
	case r.roles.has(local | viewer):
		return wire.Errorf(wire.Unavailable, "%v", err)
	default: // the reason names plugins, which is data
		return wire.Errorf(wire.Unavailable, "the host is not ready")
	}
}
