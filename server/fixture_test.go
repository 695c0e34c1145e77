package server_test

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/server"
)

const (
	adminToken = "admin-token"
	callToken  = "call-token"
)

// testServer is a real host behind a real listener.
type testServer struct {
	*testing.T
	host     *host.Host
	agent    *agent.Agent
	access   *server.Access
	store    *store
	url, dir string
}

func start(t *testing.T, loopback bool, required ...string) testServer {
	t.Helper()
	dir, deployed := t.TempDir(), &store{}
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{dir}, ManualScan: true, Required: required}, History: newHistory(), Fleet: deployed})
	if err != nil {
		t.Fatal(err)
	}
	a, err := agent.New(h, agent.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	access, err := server.NewAccess(h, server.AccessSettings{})
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(server.New(h, server.Options{
		Tokens: []string{adminToken, ""}, CallTokens: []string{callToken}, Loopback: loopback, Agent: a, Access: access, Installer: installer{},
	}))
	t.Cleanup(func() {
		if err := h.Close(context.Background()); err != nil {
			t.Error(err)
		}
		web.Close()
	})
	if err := h.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	return testServer{t, h, a, access, deployed, web.URL, dir}
}

// withKit registers a plugin that has a tool or hook for each kind of answer.
func (s testServer) withKit() testServer {
	s.Helper()
	const manifest = `{"name": "kit", "version": "1.0.0", "category": "test",
		"events": ["ask", {"name": "pre_tool_call", "tools": ["kit/secret"]}, {"name": "on_tool_error", "tools": ["kit/detour"]}],
		"tools": [{"name": "echo"}, {"name": "wipe", "risk": "high"}, {"name": "secret"}, {"name": "detour"},
			{"name": "sad"}, {"name": "broken"}, {"name": "slow", "timeout": "10ms"}]}`
	echo := func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) { return in, nil }
	fail := func(err error) plugin.Func {
		return func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return nil, err }
	}
	err := s.host.Register(s.Context(), manifest, "", plugin.Plugin{
		Tools: map[string]plugin.Func{
			"echo": echo, "wipe": echo, "secret": echo, "broken": fail(io.ErrClosedPipe),
			"detour": fail(plugin.ToolError("try another")), "sad": fail(plugin.ToolError("no such city")),
			"slow": func(ctx context.Context, _ plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			},
		},
		Hooks: map[string]plugin.Func{
			"pre_tool_call": fail(plugin.Deny("not that")),
			"on_tool_error": fail(plugin.Retry("kit/wipe", nil)),
			"ask": func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
				c.Log().Info("asked")
				if err := c.Set("kit.source", c.Source()); err != nil {
					return nil, err
				}
				return nil, plugin.Answer(42)
			},
		},
	})
	if err != nil {
		s.Fatal(err)
	}
	return s
}

// withWiper registers a skill that calls the kit's risky tool.
func (s testServer) withWiper() testServer {
	s.Helper()
	const manifest = `{"name": "wiper", "version": "1.0.0", "dependencies": ["kit"],
		"skills": [{"name": "tidy", "description": "Wipes", "category": "test", "keywords": ["wipe"]}]}`
	tidy := func(ctx context.Context, c plugin.Call, in json.RawMessage) (json.RawMessage, error) {
		return c.CallTool(ctx, "kit/wipe", in)
	}
	s.must(s.host.Register(s.Context(), manifest, "", plugin.Plugin{Skills: map[string]plugin.Func{"tidy": tidy}}))
	return s
}

func (s testServer) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s testServer) needPython() {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") != "true" {
		s.Skip("python3 is not installed")
	}
}

// putNote writes a version of a plugin folder, and loads it over HTTP.
func (s testServer) putNote(version string) {
	s.Helper()
	s.needPython()
	dir := filepath.Join(s.dir, "note")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		s.Fatal(err)
	}
	for name, text := range map[string]string{
		"plugin.py": "def on_reload(ctx): pass\n",
		"manifest.json": `{"name": "note", "version": "` + version + `", "entry": "plugin.py", "config_schema": {"properties": {
			"ttl": {"type": "integer", "minimum": 60, "default": 300}, "key": {"type": "string", "writeOnly": true}}}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			s.Fatal(err)
		}
	}
	s.admin("POST /v1/plugins/note/reload", "").want(200, `"version":"`+version+`","state":"active"`)
}

// open sends a request such as "GET /healthz", with headers as name-value pairs.
func (s testServer) open(token, request string, body io.Reader, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, body)
	if err != nil {
		s.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl -d does
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { response.Body.Close() })
	return response
}

type answer struct {
	*testing.T
	*http.Response
	request, text string
}

func (s testServer) send(token, request string, body io.Reader, headers ...string) answer {
	s.Helper()
	response := s.open(token, request, body, headers...)
	text, err := io.ReadAll(response.Body)
	if err != nil || !json.Valid(text) || response.Header.Get("Content-Type") != "application/json" {
		s.Fatalf("%s: the answer is not JSON: %.200q, %v", request, text, err)
	}
	return answer{s.T, response, request, string(text)}
}

func (s testServer) admin(request, body string) answer {
	s.Helper()
	return s.send(adminToken, request, strings.NewReader(body))
}

// team has a caller of each role.
func team() map[string]server.Caller {
	return map[string]server.Caller{"ann": {}, "vic": {Role: "viewer"}, "pat": {Role: "approver"}, "ada": {Role: "admin"}}
}

func tokenOf(caller string) string { return "token-of-" + caller }

// name replaces the named callers. Each that has no token gets its tokenOf.
func (s testServer) name(callers map[string]server.Caller) {
	s.Helper()
	callers = maps.Clone(callers)
	for name, c := range callers {
		if c.Token == "" && name != host.DefaultCaller {
			c.Token = tokenOf(name)
			callers[name] = c
		}
	}
	s.must(s.access.Configure(server.AccessSettings{Callers: callers}))
}

func (s testServer) as(caller, request, body string) answer {
	s.Helper()
	return s.send(tokenOf(caller), request, strings.NewReader(body))
}

func (a answer) want(status int, parts ...string) {
	a.Helper()
	ok := a.StatusCode == status
	for _, part := range parts {
		ok = ok && strings.Contains(a.text, part)
	}
	if !ok {
		a.Errorf("%s: got %d %.500s\nwant %d with %s", a.request, a.StatusCode, a.text, status, parts)
	}
}
