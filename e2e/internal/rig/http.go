package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
)

// Reply is the host's answer to a request. Status is 0 if there was none.
type Reply struct {
	Status int
	Body   string
	t      testing.TB
}

// Failure is the error in a Reply.
type Failure struct{ Code, Message, Plugin string }

// Do sends a request with the admin token, and body as JSON unless it is nil.
// It never fails the test, so any goroutine may call it.
func (h *Host) Do(method, path string, body any) Reply { return h.DoAs(h.Token, method, path, body) }

// DoAs is Do with another token, or with none.
func (h *Host) DoAs(token, method, path string, body any) Reply {
	status, text, err := h.send(token, method, path, body)
	if err != nil {
		return Reply{Body: err.Error(), t: h.t}
	}
	return Reply{Status: status, Body: string(text), t: h.t}
}

func (h *Host) send(token, method, path string, body any) (status int, text []byte, err error) {
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	request, err := http.NewRequest(method, h.URL+path, bytes.NewReader(text))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := h.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	return response.StatusCode, text, err
}

// Call calls a tool. The name may be followed by a query, such as ?confirm=true.
func (h *Host) Call(tool string, args M) Reply {
	if args == nil {
		args = M{}
	}
	return h.Do("POST", "/v1/tools/"+tool, args)
}

// Emit emits an event.
func (h *Host) Emit(event string, payload M) Reply { return h.Do("POST", "/v1/events/"+event, payload) }

func (r Reply) String() string { return fmt.Sprintf("%d %s", r.Status, r.Body) }

// OK expects success.
func (r Reply) OK() {
	r.t.Helper()
	if r.Status != http.StatusOK {
		r.t.Fatalf("got %v, want 200", r)
	}
}

// Decode expects success, and decodes the body.
func (r Reply) Decode(into any) {
	r.t.Helper()
	r.OK()
	if err := json.Unmarshal([]byte(r.Body), into); err != nil {
		r.t.Fatalf("decoding %v: %v", r, err)
	}
}

// Result expects success, and decodes a tool's result.
func (r Reply) Result(into any) {
	r.t.Helper()
	r.Decode(&struct{ Result any }{into})
}

// Info expects success, and returns a probe's result.
func (r Reply) Info() (info Info) {
	r.t.Helper()
	r.Result(&info)
	return info
}

// Fails expects an error with this code, and a message with all these parts.
func (r Reply) Fails(code string, parts ...string) Failure {
	r.t.Helper()
	var body struct{ Error Failure }
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil || r.Status < 400 || body.Error.Code != code {
		r.t.Fatalf("got %v, want the error %q", r, code)
	}
	Contains(r.t, body.Error.Message, parts...)
	return body.Error
}
