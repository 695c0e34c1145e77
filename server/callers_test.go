package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/server"
)

type callers = map[string]server.Caller

func TestEachRoleAtEachDoor(t *testing.T) {
	o := newOffice(t)
	o.name(team())
	for name, call := range o.doors() {
		for caller, mayCall := range map[string]bool{"ann": true, "ada": true, "vic": false, "pat": false, "stranger": false} {
			if told := call(caller, "crm/search", `{"q": "hello"}`); mayCall {
				o.has(name, told, "hello")
				o.ran(caller + " crm/search")
			} else {
				o.lacks(name, told, "hello")
				o.ran()
			}
		}
	}
}

func TestTheListHoldsAtEveryDoorAndGivesNothingAway(t *testing.T) {
	o := newOffice(t)
	o.name(callers{"ann": {Tools: []string{"crm/*"}}})
	for name, call := range o.doors() {
		// What is hidden is answered as what is not there, whatever its kind and however it is named.
		for hidden, absent := range map[string]string{
			"vault/open": "vaulx/opex", "vault/spare": "vaulx/sparx", "vault/crack": "vaulx/cracx", "vault/opem": "vaulx/opex", "open": "opex", "spare": "sparx",
		} {
			normal := func(tool string) string {
				told, _, _ := strings.Cut(call("ann", tool, "{}"), `"trace"`)
				return strings.NewReplacer(tool, "NAME", strings.ReplaceAll(tool, "/", "__"), "NAME").Replace(told)
			}
			if got, want := normal(hidden), normal(absent); got != want || !strings.Contains(got, "NAME") {
				t.Errorf("%s: %s gives %s\nbut %s gives %s", name, hidden, got, absent, want)
			}
			o.ran()
		}
		o.lacks(name+", a retry", call("ann", "crm/search", `{"q": "fail"}`), "vault")
		o.ran("ann crm/search")
		o.lacks(name+", a dependency", call("ann", "crm/fetch", "{}"), "error")
		o.ran("ann vault/open")
		told := call("ann", "crm/purge", "{}")
		o.has(name+", a dependency's risky tool", told, "a step of this call did not run")
		o.lacks(name+", a dependency's risky tool", told, "vault")
		if name != "agent" {
			call("ann", "search", "{}")
			o.ran("ann crm/search")
		}
	}

	o.as("ann", "POST /v1/run", `{"input": "crack it"}`).want(200)
	for _, request := range o.model.Requests() {
		o.lacks("the model's tools", request.Offered(), "vault")
	}
	for _, route := range []string{"GET /v1/tools", "GET /v1/skills", "GET /v1/events", "POST /v1/events/checkout?trace=true"} {
		got := o.as("ann", route, "")
		got.want(200)
		o.lacks(route, got.text, "vault")
	}
	o.ran("ann vault/checkout", "ann crm/checkout")
	o.as("ann", "POST /v1/events/unlock", "").want(404)
	o.ran()

	o.name(callers{"ann": {Tools: []string{"crm/serch", "vault", "crm__search", "open", "crm/checkout"}}})
	o.as("ann", "GET /v1/tools", "").want(200, `"crm/search"`, `"vault/open"`)
	o.lacks("whether a plugin exists", o.as("ann", "POST /v1/tools/absent/open", "").text, "installed")
	alerts := o.admin("GET /v1/plugins", "").text
	if o.has("the alerts", alerts, `\"crm/serch\" matches nothing`, `\"vault\" matches nothing`); strings.Count(alerts, "unmatched_pattern") != 2 {
		t.Errorf("want two alerts in %s", alerts)
	}
}

func TestAgentsAndConversationsBelongToCallers(t *testing.T) {
	o := newOffice(t)
	o.name(callers{"ann": {}, "bob": {Agents: []string{"reckless"}}, "cat": {Agents: []string{}}})
	const erase = `{"agent": "reckless", "input": "call crm__erase {}"}`
	o.as("ann", "POST /v1/run", erase).want(404, "the agents are clerk, default\"")
	o.as("bob", "POST /v1/run", `{"input": "hi"}`).want(404, "the agents are reckless\"")
	o.as("cat", "POST /v1/run", `{"input": "hi"}`).want(404, "may run none")
	o.as("bob", "POST /v1/run", erase).want(200)
	o.ran("bob crm/erase")

	o.name(callers{"ann": {}, "bob": {}})
	say := func(token, session, input string) (heard string) {
		o.send(token, "POST /v1/run", strings.NewReader(fmt.Sprintf(`{"session": %q, "input": %q}`, session, input))).want(200)
		requests := o.model.Requests()
		return strings.Join(requests[len(requests)-1].Contents("user"), " ")
	}
	for _, turn := range []struct{ token, session, input, heard string }{
		{tokenOf("ann"), "s", "a", "a"}, {tokenOf("bob"), "s", "b", "b"}, {callToken, "s", "c", "c"},
		{tokenOf("bob"), "~ann~s", "d", "d"}, {callToken, "~ann~s", "e", "e"},
		{tokenOf("ann"), "s", "f", "a f"}, {adminToken, "s", "g", "c g"},
	} {
		if heard := say(turn.token, turn.session, turn.input); heard != turn.heard {
			t.Errorf("%+v: the model heard %q", turn, heard)
		}
	}
}

func TestARateCountsAtAllDoorsTogether(t *testing.T) {
	o := newOffice(t)
	limited := server.Caller{Rate: server.Rate{Calls: 5, Period: 5 * time.Hour}}
	o.name(callers{"ann": limited, "bob": limited})
	for name, call := range o.doors() { // a run and its tool are two
		o.lacks(name, call("ann", "crm/fetch", "{}"), "rate")
		o.ran("ann vault/open")
	}
	limited.Token, limited.Tools = tokenOf("ann-again"), []string{"*"}
	o.name(callers{"ann": limited, "bob": {Rate: limited.Rate}}) // no edit refills it
	for name, call := range o.doors() {
		o.has(name, call("ann-again", "crm/search", "{}"), "over its rate", "try again in 3")
	}
	refused := o.as("ann-again", "POST /v1/events/checkout", "")
	refused.want(429, `"code":"rate_limited"`)
	if wait, _ := time.ParseDuration(refused.Header.Get("Retry-After") + "s"); wait < 50*time.Minute || wait > time.Hour {
		t.Errorf("Retry-After is %v", wait)
	}
	o.ran()
	o.as("bob", "POST /v1/tools/crm/search", "").want(200)
}

func TestAChangedListIsNewsToItsCallerAlone(t *testing.T) {
	for _, revision := range revisions() {
		o := newOffice(t)
		narrow := server.Caller{Tools: []string{"crm/search"}}
		o.name(callers{"ann": narrow, "bob": narrow})
		listen := func(caller string) (*mcp.ClientSession, *atomic.Int64, chan struct{}) {
			var count atomic.Int64
			news := make(chan struct{}, 100)
			session, err := o.connect(caller, revision, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
				count.Add(1)
				news <- struct{}{}
			}})
			o.must(err)
			return session, &count, news
		}
		ann, _, annsNews := listen("ann")
		_, bobsCount, bobsNews := listen("bob")
		wide := server.Caller{Tools: []string{"crm/search", "vault/open"}}
		o.name(callers{"ann": wide, "bob": narrow})
		o.await("ann hears of it", annsNews)
		if listed, err := ann.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 2 {
			t.Errorf("ann's tools are %v, %v", listed, err)
		}
		o.must(o.host.Register(t.Context(), `{"name": "crm", "version": "2.0.0"}`, "", plugin.Plugin{}))
		o.await("ann hears of what they share", annsNews)
		o.await("bob hears of that", bobsNews)
		if bobsCount.Load() != 1 {
			t.Errorf("%s: bob had %d notices", revision, bobsCount.Load())
		}
	}
}

func TestARevokedTokenLosesAllThatItHasOpen(t *testing.T) {
	o := newOffice(t)
	entered, release := make(chan struct{}, 2), make(chan struct{})
	wait := func(ctx context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
		entered <- struct{}{}
		select {
		case <-release:
			return in, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	o.must(o.host.Register(t.Context(), `{"name": "slow", "version": "1.0.0", "tools": [{"name": "wait"}]}`, "", plugin.Plugin{Tools: map[string]plugin.Func{"wait": wait}}))
	o.name(callers{"ada": {Role: "admin"}, "bob": {}})
	token := tokenOf("ada")

	mcpHeaders := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	hello := o.open(token, "POST /mcp", strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
		{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`), mcpHeaders...)
	inSession := append(mcpHeaders, "Mcp-Session-Id", hello.Header.Get("Mcp-Session-Id"))
	for _, request := range []string{"GET /mcp", "DELETE /mcp"} {
		if got := o.open(tokenOf("bob"), request, nil, inSession...); got.StatusCode != 404 {
			t.Errorf("%s in another's session: got %s", request, got.Status)
		}
	}
	code := o.as("ada", "POST /v1/sign-in/code", "").field("code")
	pass := o.send("", "POST /v1/sign-in", strings.NewReader(`{"code": "`+code+`"}`)).field("token")
	o.send(pass, "GET /v1/caller", nil).want(200, `"caller":"ada"`, `"role":"admin"`)

	streams := map[string]io.Reader{
		"the journal":      o.open(token, "GET /v1/journal?follow=true", nil).Body,
		"a log, by a pass": o.open(pass, "GET /v1/plugins/crm/logs?follow=true", nil).Body,
		"a session":        o.open(token, "GET /mcp", nil, inSession...).Body,
		"a pipe":           o.open(token, "GET /mcp", nil, "Connection", "Upgrade", "Upgrade", "plughost-mcp").Body,
		"a run":            o.open(token, "POST /v1/run?stream=true", strings.NewReader(`{"input": "call slow__wait {}"}`)).Body,
		"a subscription": o.open(token, "POST /mcp", strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params":
			{"notifications": {"toolsListChanged": true}, "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}}}`),
			append(mcpHeaders, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen")...).Body,
	}
	late, finish := io.Pipe()
	rejected := make(chan answer)
	reading := make(chan struct{})
	go func() {
		traced := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(reading) }})
		request, _ := http.NewRequestWithContext(traced, "POST", o.url+"/v1/plugins/crm/reload", late)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Expect": {"100-continue"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			panic(err)
		}
		defer response.Body.Close()
		rejected <- answer{T: t, Response: response, request: "a request whose body comes late"}
	}()
	o.await("the host reads a body", reading)
	answered := make(chan answer)
	go func() { answered <- o.as("ada", "POST /v1/tools/slow/wait", "") }()
	o.await("the run has reached its tool", entered)
	o.await("the call has", entered)

	o.name(callers{"ada": {Role: "admin", Token: "another-token"}, "bob": {}})
	for name, stream := range streams {
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			if text, _ := io.ReadAll(stream); name == "a subscription" && !strings.Contains(string(text), "acknowledged") {
				t.Errorf("there was no subscription: %s", text)
			}
		}()
		o.await(name+" ends", ended)
	}
	o.as("ada", "GET /v1/tools", "").want(401)
	o.send(pass, "GET /v1/tools", nil).want(401)
	finish.Close()
	(<-rejected).want(401)
	close(release)
	(<-answered).want(200)
}

func TestAReleasedExampleThatMixesCallersDrawsAnAlert(t *testing.T) {
	s := start(t, true)
	s.must(s.host.Register(t.Context(), `{"name": "cache", "version": "1.0.0", "description": "Answers repeated calls of the tools that its config names"}`, "", plugin.Plugin{}))
	s.must(s.host.Register(t.Context(), `{"name": "storage", "version": "1.1.0",
		"description": "Keeps JSON values in SQLite, with separate keys for each plugin that calls it"}`, "", plugin.Plugin{}))
	if got := s.admin("GET /v1/plugins", ""); strings.Contains(got.text, "alerts") {
		t.Errorf("without callers: %s", got.text)
	}
	s.name(callers{"ann": {Token: "short"}})
	s.admin("GET /v1/plugins", "").want(200, "cache 1.0.0 gives one caller", "storage 1.1.0 gives one caller", `"short_token"`)
}

func TestAPassTakesItsStreamsAlong(t *testing.T) {
	s := start(t, true)
	code := s.admin("POST /v1/sign-in/code", "").field("code")
	pass := s.send("", "POST /v1/sign-in", strings.NewReader(`{"code": "`+code+`"}`)).field("token")
	stream := s.open(pass, "GET /v1/journal?follow=true", nil).Body
	defer time.AfterFunc(time.Minute, func() { stream.Close() }).Stop()
	s.send(pass, "DELETE /v1/sign-in", nil).want(200)
	_, err := io.ReadAll(stream)
	s.must(err)
}

func TestAViewerReadsAllButSecrets(t *testing.T) {
	s := start(t, true)
	s.must(s.host.Register(t.Context(), `{"name": "a", "version": "1.0.0", "config_schema": {"properties":
		{"key": {"type": "string", "writeOnly": true, "default": "the-default-key"}}}}`, `{"key": "the-set-key"}`, plugin.Plugin{}))
	s.name(team())
	for _, route := range []string{"GET /v1/plugins", "GET /v1/plugins/a", "GET /v1/plugins/a/config"} {
		got := s.as("vic", route, "")
		if got.want(200, `"key"`); strings.Contains(got.text, "-key") {
			t.Errorf("%s: %s", route, got.text)
		}
	}
	s.as("vic", "GET /v1/plugins/a", "").want(200, `"reason"`)
}
