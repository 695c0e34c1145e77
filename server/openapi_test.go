package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/server"
)

type media map[string]struct{ Schema any }

type operation struct {
	Security    *[]map[string]any
	Loopback    bool `json:"x-loopback"`
	Parameters  []struct{ Name string }
	RequestBody struct{ Content media }
	Responses   map[string]struct{ Content media }
}

// description is the OpenAPI description that a testServer serves.
type description struct {
	testServer
	components map[string]any
	operations map[string]operation // by route
	succeeded  map[string]bool
}

func (s testServer) description() description {
	text := s.send("", "GET /openapi.json", nil).text
	var doc struct {
		Paths      map[string]map[string]json.RawMessage
		Components map[string]any
	}
	s.must(json.Unmarshal([]byte(text), &doc))
	failure, err := json.Marshal(doc.Components["responses"].(map[string]any)["Error"])
	s.must(err)
	inline := strings.NewReplacer(`{"$ref":"#/components/responses/Error"}`, string(failure))
	d := description{s, doc.Components, map[string]operation{}, map[string]bool{}}
	for path, item := range doc.Paths {
		for method, source := range item {
			if method != "parameters" && method != "description" {
				var op operation
				s.must(json.Unmarshal([]byte(inline.Replace(string(source))), &op))
				d.operations[strings.ToUpper(method)+" "+path] = op
			}
		}
	}
	return d
}

// check validates text, and also refuses any field that the schema does not name.
func (d description) check(what string, schema any, text string) {
	d.Helper()
	source, err := json.Marshal(map[string]any{"allOf": []any{schema}, "components": d.components})
	d.must(err)
	closed := strings.NewReplacer(`"properties":`, `"unevaluatedProperties":false,"properties":`)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	d.must(compiler.AddResource("mem:///schema", strings.NewReader(closed.Replace(string(source)))))
	compiled, err := compiler.Compile("mem:///schema")
	d.must(err)
	var value any
	d.must(json.Unmarshal([]byte(text), &value))
	if err := compiled.Validate(value); err != nil {
		d.Errorf("%s: %.400s\n%#v", what, text, err)
	}
}

func (d description) routeOf(request string) (route string, query url.Values) {
	target, rawQuery, _ := strings.Cut(request, "?")
	query, _ = url.ParseQuery(rawQuery)
	for route := range d.operations {
		pattern := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "[^/]+")
		if regexp.MustCompile("^" + pattern + "$").MatchString(target) {
			return route, query
		}
	}
	d.Fatalf("%s is not described", request)
	return "", nil
}

// exchange makes a request as an admin, and holds it and its answer against the
// description. Of an answer in JSON it returns the first line.
func (d description) exchange(status int, request, body string, headers ...string) answer {
	d.Helper()
	route, query := d.routeOf(request)
	op := d.operations[route]
	for name := range query {
		if !slices.Contains(op.Parameters, struct{ Name string }{name}) {
			d.Errorf("%s: the parameter %s is not described", route, name)
		}
	}
	if body != "" {
		d.check("the body of "+request, op.RequestBody.Content["application/json"].Schema, body)
	}
	got := answer{T: d.T, Response: d.open(adminToken, request, strings.NewReader(body), headers...), request: request}
	defer got.Body.Close()
	key := strconv.Itoa(status)
	if status >= http.StatusBadRequest {
		key = "default"
	} else {
		d.succeeded[route] = true
	}
	response, described := op.Responses[key]
	kind, _, _ := mime.ParseMediaType(got.Header.Get("Content-Type"))
	content, known := response.Content[kind]
	if !described || kind != "" && !known {
		d.Errorf("%s: the answer %s in %q is not described", route, key, kind)
	}
	if content.Schema != nil {
		got.text, _ = bufio.NewReader(got.Body).ReadString('\n')
		d.check(request, content.Schema, got.text)
	}
	got.want(status)
	return got
}

func (a answer) field(name string) string {
	a.Helper()
	found := regexp.MustCompile(`"` + name + `":"([^"]*)"`).FindStringSubmatch(a.text)
	if found == nil {
		a.Fatalf("%s: no %s in %s", a.request, name, a.text)
	}
	return found[1]
}

func TestOpenAPIAndTheManualHaveExactlyTheRoutes(t *testing.T) {
	s := start(t, true)
	routes := slices.Sorted(slices.Values(server.Routes(s.host, s.agent)))
	operations, manual := s.description().operations, routesInManual(t)
	if described := slices.Sorted(maps.Keys(operations)); !slices.Equal(described, routes) {
		t.Errorf("openapi.yaml has\n%q, but the routes are\n%q", described, routes)
	}
	if listed := slices.Sorted(maps.Keys(manual)); !slices.Equal(listed, routes) {
		t.Errorf("docs/api.md has\n%q, but the routes are\n%q", listed, routes)
	}
	for route, op := range operations {
		var openTo []string
		if op.Loopback {
			openTo = append(openTo, "loopback")
		}
		if op.Security != nil && len(*op.Security) == 0 {
			openTo = append(openTo, "anyone")
		}
		for _, role := range []string{"approver", "viewer", "caller"} {
			if op.Security != nil && slices.ContainsFunc(*op.Security, func(way map[string]any) bool { return way[role] != nil }) {
				openTo = append(openTo, role)
			}
		}
		if got := strings.Join(openTo, ", "); got != manual[route] {
			t.Errorf("%s: openapi.yaml opens it to %q, and the manual to %q", route, got, manual[route])
		}
	}
}

// Real answers lack most optional fields, so the types are compared too.
func TestOpenAPIHasExactlyTheFieldsOfTheTypes(t *testing.T) {
	schemas := start(t, true).description().components["schemas"].(map[string]any)
	for name, value := range map[string]any{
		"Plugin": host.Status{}, "Usage": host.Usage{}, "Change": host.Change{}, "Tool": host.Tool{}, "Hook": host.HookInfo{},
		"LogEntry": host.LogEntry{}, "JournalEntry": host.JournalEntry{}, "CallRecord": inspect.CallRecord{}, "CallBucket": inspect.CallBucket{},
		"Skill": agent.Skill{}, "Approval": inspect.Approval{}, "Progress": agent.Progress{}, "Candidate": inspect.Candidate{},
		"Host": inspect.Host{}, "HostPlugin": inspect.HostPlugin{}, "HostProgress": inspect.Progress{}, "DeployedPlugin": inspect.DeployedPlugin{},
	} {
		var fields []string
		for field := range reflect.TypeOf(value).Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" && field.IsExported() {
				fields = append(fields, key)
			}
		}
		slices.Sort(fields)
		properties := schemas[name].(map[string]any)["properties"].(map[string]any)
		if described := slices.Sorted(maps.Keys(properties)); !slices.Equal(described, fields) {
			t.Errorf("%s: openapi.yaml has\n%q, but the fields are\n%q", name, described, fields)
		}
	}
}

// putTracker adds a plugin whose server is its own issuer, gives a token for any code, and takes none.
func (s testServer) putTracker() {
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/.well-known/oauth-authorization-server":
			fmt.Fprintf(w, `{"issuer": "http://%[1]s", "authorization_endpoint": "http://%[1]s/page", "token_endpoint": "http://%[1]s/token",
				"code_challenge_methods_supported": ["S256"]}`, r.Host)
		case "/token":
			fmt.Fprint(w, `{"access_token": "any-token", "token_type": "Bearer"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	s.Cleanup(remote.Close)
	manifest := `{"name": "tracker", "version": "1.0.0", "mcp": {"url": "` + remote.URL + `", "oauth": {"client_id": "desk"}}}`
	s.must(os.CopyFS(filepath.Join(s.dir, "tracker"), fstest.MapFS{"manifest.json": {Data: []byte(manifest)}}))
}

func TestRealAnswersFitOpenAPI(t *testing.T) {
	s := start(t, true).withKit().withWiper()
	s.putNote("1.0.0")
	s.putNote("2.0.0")
	d := s.description()
	for _, c := range []struct {
		status        int
		request, body string
	}{
		{200, "GET /healthz", ""}, {200, "GET /readyz", ""}, {200, "GET /metrics", ""},
		{200, "GET /openapi.json", ""}, {200, "GET /", ""}, {200, "GET /assets/main.js", ""},
		{404, "GET /assets/absent.js", ""},

		{200, "GET /v1/events", ""}, {200, "GET /v1/tools", ""}, {200, "GET /v1/skills?category=test", ""},
		{200, "POST /v1/events/ask?trace=true", `{"a": 1}`},
		{200, "POST /v1/tools/kit/echo?trace=true", `{"a": 1}`},
		{200, "POST /v1/tools/wipe?confirm=true", ""},
		{403, "POST /v1/tools/kit/secret?trace=true", ""},
		{422, "POST /v1/tools/kit/sad", ""}, {428, "POST /v1/tools/kit/wipe", ""},
		{502, "POST /v1/tools/kit/broken", ""}, {504, "POST /v1/tools/kit/slow", ""},

		{200, "GET /v1/plugins?state=active", ""}, {200, "GET /v1/plugins/note", ""}, {404, "GET /v1/plugins/absent", ""},
		{200, "GET /v1/plugins/note/diff?to=1.0.0", ""}, {200, "GET /v1/plugins/note/effects?action=rollback&force=true", ""},
		{200, "POST /v1/plugins/note/rollback", `{"to": "1.0.0", "force": true}`},
		{409, "POST /v1/plugins/note/rollback", ""}, {409, "POST /v1/plugins/note/promote", ""},
		{200, "POST /v1/plugins/note/reload?force=true", ""},
		{200, "PUT /v1/plugins/note/config", `{"ttl": 90}`}, {400, "PUT /v1/plugins/note/config", `{"ttl": 1}`},
		{200, "GET /v1/plugins/note/config", ""}, {200, "PATCH /v1/plugins/note/config", `[{"op": "add", "path": "/ttl", "value": 120}]`},
		{200, "POST /v1/plugins/note/disable", ""}, {200, "POST /v1/plugins/note/enable", ""},
		{200, "GET /v1/plugins/kit/logs?last=5", ""}, {200, "GET /v1/plugins/kit/logs?follow=true", ""},
		{200, "GET /v1/journal?plugin=note", ""}, {200, "GET /v1/journal?follow=true", ""}, {200, "GET /v1/journal?search=note&last=1", ""},
		{200, "GET /v1/calls?caller=admin&tool=kit/*&since=2h", ""}, {200, "GET /v1/calls/summary?outcome=ok,denied", ""},

		{200, "POST /v1/plugins", `{"source": "npm:a"}`}, {200, "POST /v1/plugins/a/update", `{"dry_run": true}`},
		{200, "POST /v1/imports", `{"servers": [{"name": "a"}]}`},

		{200, "POST /v1/run?stream=true", `{"input": "wipe"}`},
		{200, "DELETE /v1/sign-in", ""},
	} {
		d.exchange(c.status, c.request, c.body)
	}

	code := d.exchange(200, "POST /v1/sign-in/code", "").field("code")
	d.exchange(200, "POST /v1/sign-in", `{"code": "`+code+`"}`)

	id := d.exchange(428, "POST /v1/run?trace=true", `{"input": "wipe", "session": "a", "headers": {"a": "b"}}`).field("id")
	d.exchange(200, "POST /v1/run/"+id, `{"approve": true}`)

	id = d.exchange(428, "POST /v1/tools/kit/wipe?confirm=ask", "").field("id")
	d.exchange(200, "POST /v1/confirmations/"+id, `{"approve": true}`)

	d.holdAndPromoteTax()
	d.deployAndUndeployNote()
	s.putTracker()
	begun := d.exchange(200, "POST /v1/plugins/tracker/login", `{"redirect_url": "http://127.0.0.1:1/back"}`)
	state := regexp.MustCompile(`state=\w+`).FindString(begun.field("url"))
	d.exchange(200, "POST /v1/logins/"+begun.field("id"), `{"redirected_to": "http://127.0.0.1:1/back?code=c&`+state+`"}`)
	d.exchange(200, "POST /v1/plugins/tracker/logout", "")

	s.name(team())
	id = s.as("ann", "POST /v1/tools/kit/wipe", "").field("id")
	d.check("a queued call", map[string]any{"$ref": "#/components/schemas/Failure"}, s.as("ann", "POST /v1/tools/kit/wipe", "").text)
	d.exchange(200, "GET /v1/caller", "")
	d.exchange(200, "GET /v1/approvals?state=all", "")
	d.exchange(200, "GET /v1/approvals/"+id, "")
	d.exchange(200, "POST /v1/approvals/"+id, `{"approve": true}`)

	mcp := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	hello := d.exchange(200, "POST /mcp", `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
		{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`, mcp...)
	mcp = append(mcp, "Mcp-Session-Id", hello.Header.Get("Mcp-Session-Id"))
	d.exchange(202, "POST /mcp", `{"jsonrpc": "2.0", "method": "notifications/initialized"}`, mcp...)
	d.exchange(200, "GET /mcp", "", mcp...)
	d.exchange(204, "DELETE /mcp", "", mcp...)
	d.exchange(404, "GET /mcp", "", mcp...)

	for route := range d.operations {
		if !d.succeeded[route] {
			t.Errorf("no success of %s was checked", route)
		}
	}
}
