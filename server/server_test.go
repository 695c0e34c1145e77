package server_test

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
)

func TestEmptyListsAreNotNull(t *testing.T) {
	s := start(t, true)
	for request, want := range map[string]string{
		"GET /v1/plugins":               `{"plugins":[]}`,
		"GET /v1/tools":                 `{"tools":[]}`,
		"GET /v1/events":                `{"events":{}}`,
		"GET /v1/journal":               `{"entries":[]}`,
		"POST /v1/events/a/b?trace=1":   `{"context":{},"payload":{},"trace":[]}`,
		"POST /v1/events/e?trace=false": `{"context":{},"payload":{}}`,
	} {
		s.admin(request, "").want(200, want)
	}
	s.withKit()
	for _, request := range []string{"GET /v1/plugins/kit", "GET /v1/events", "GET /v1/tools"} {
		if got := s.admin(request, ""); strings.Contains(got.text, "null") {
			t.Errorf("%s: %s", request, got.text)
		}
	}
}

func TestLists(t *testing.T) {
	s := start(t, true).withKit()
	s.admin("GET /v1/plugins?state=active&category=test", "").want(200, `"name":"kit"`, `"history":[]`)
	s.admin("GET /v1/plugins?state=failed", "").want(200, `{"plugins":[]}`)
	s.admin("GET /v1/plugins?category=other", "").want(200, `{"plugins":[]}`)
	s.admin("GET /v1/plugins/kot", "").want(404, `did you mean \"kit\"`)
	s.admin("GET /v1/tools", "").want(200, `"name":"kit/wipe"`, `"risk":"high"`)
	s.admin("GET /v1/events", "").want(200, `"ask":[{"plugin":"kit"`)
}

func TestCalls(t *testing.T) {
	s := start(t, true).withKit()
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"tools/kit/echo", `{"a": "<b>&", "n": 9007199254740993}`, 200, `{"result":{"a":"<b>&","n":9007199254740993}}`},
		{"tools/echo", " \r\n", 200, `{"result":{}}`},
		{"tools/echo", "\ufeff{\"å\":\r\n1}", 200, `{"result":{"å":1}}`},
		{"tools/echo", "\xff\xfe{\x00}\x00", 200, `{"result":{}}`},
		{"tools/echo", "{\"a\": \"\xe5\"}", 400, "UTF-8"},
		{"tools/echo", "a=1", 400, `"code":"invalid"`},
		{"tools/echo", "[]", 400, `"code":"invalid"`},
		{"tools/echo?trace=maybe", "", 400, "true or false"},
		{"tools/kit/absent", "", 404, `"code":"not_found"`},
		{"tools/secret", "", 403, `"plugin":"kit"}}`},
		{"tools/secret?trace=true", "", 403, `"trace":[{"plugin":"kit","version":"1.0.0","event":"pre_tool_call"`},
		{"tools/sad", "", 422, "no such city"},
		{"tools/broken", "", 502, `"code":"plugin_fault"`},
		{"tools/slow", "", 504, `"code":"timeout"`},
		{"events/ask", `{"q": 1}`, 200, `{"answer":42,"by":"kit","context":{"kit.source":"http"},"payload":{"q":1}}`},
		{"events/ask?trace", "", 200, `"trace":[{"plugin":"kit"`},
		{"events/unheard", "{", 400, `"code":"invalid"`},
	} {
		s.admin("POST /v1/"+c.path, c.body).want(c.status, c.want)
	}
}

func TestBodyLimit(t *testing.T) {
	s := start(t, true)
	atLimit := strings.Repeat(" ", 16<<20)
	s.admin("POST /v1/events/e", atLimit).want(200)
	s.send(adminToken, "POST /v1/events/e", strings.NewReader(atLimit+" "), "Expect", "100-continue").want(413, "too_large", "16 MB")
	unsized := io.MultiReader(strings.NewReader(atLimit + " "))
	s.send(adminToken, "POST /v1/events/e", unsized).want(413, "too_large")
}

func TestLifecycleRoutes(t *testing.T) {
	s := start(t, true)
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0"} {
		s.putNote(version)
	}
	const note = "POST /v1/plugins/note/"
	for _, body := range []string{`{"too": "1.0.0"}`, `{"to": 1}`, "to=1.0.0", "{} {}"} {
		s.admin(note+"rollback", body).want(400, `\"to\"`)
	}
	s.admin(note+"reload?to=1.0.0", "").want(400, "rollback")
	s.admin(note+"rollback", `{"to": "2.0.0", "force": true}`).want(200, `"version":"2.0.0","state":"active"`, `"pinned":true`)
	s.admin(note+"rollback?to=1.0.0&force=true", `{"to": "9.0.0"}`).want(200, `"version":"1.0.0","state":"active"`)
	s.admin(note+"rollback", "").want(409, `"code":"conflict"`)
	s.admin(note+"disable", "").want(200, `"state":"disabled"`)
	s.admin(note+"enable", "").want(200, `"state":"active"`)
	s.admin(note+"reload", `{"force": true}`).want(200, `"version":"4.0.0","state":"active"`, `"pinned":false`)
}

func TestConfigRoutes(t *testing.T) {
	s := start(t, true)
	s.putNote("1.0.0")
	const config = " /v1/plugins/note/config"
	s.admin("GET"+config, "").want(200, `{"ttl":300}`)
	s.admin("PUT"+config, "\ufeff"+`{"ttl": 600, "key": "hunter2"}`).want(200, `{"key":"[redacted]","ttl":600}`)
	s.admin("PUT"+config, `{"ttl": 10}`).want(400, "ttl", "60")
	s.admin("GET"+config, "").want(200, `{"key":"[redacted]","ttl":600}`)
}

func TestFollowStreamsUntilTheHostCloses(t *testing.T) {
	s := start(t, true).withKit()
	logs := bufio.NewScanner(s.open(adminToken, "GET /v1/plugins/kit/logs?follow=true", nil).Body)
	journal := bufio.NewScanner(s.open(adminToken, "GET /v1/journal?follow=true", nil).Body)

	s.admin("POST /v1/events/ask", "").want(200)
	var logged host.LogEntry
	if !logs.Scan() || json.Unmarshal(logs.Bytes(), &logged) != nil || logged.Message != "asked" {
		t.Errorf("the log's first line is %q", logs.Text())
	}
	s.admin("GET /v1/plugins/kit/logs", "").want(200, `{"entries":[{`, `"message":"asked"`)
	s.admin("GET /v1/journal?plugin=other", "").want(200, `{"entries":[]}`)

	if err := s.host.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	var last host.JournalEntry
	for journal.Scan() {
		if err := json.Unmarshal(journal.Bytes(), &last); err != nil {
			t.Fatal(err)
		}
	}
	if journal.Err() != nil || last.State != "stopped" {
		t.Errorf("the journal ended with %+v, %v", last, journal.Err())
	}
	s.admin("GET /readyz", "").want(503)
	s.admin("POST /v1/tools/kit/echo", "").want(503, `"code":"unavailable"`)
}
