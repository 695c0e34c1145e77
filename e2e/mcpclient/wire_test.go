package mcpclient

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// These tests speak HTTP themselves, to do what the official clients would not.

type response struct {
	status        int
	body, session string
}

// send makes a request of /mcp, with headers as name-value pairs.
func send(t *testing.T, h *rig.Host, method, body string, headers ...string) *http.Response {
	request, err := http.NewRequestWithContext(t.Context(), method, h.URL+"/mcp", strings.NewReader(body))
	must(t, err)
	request.Close = true
	headers = append([]string{
		"Authorization", "Bearer " + callToken(h), "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
	}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	r, err := http.DefaultClient.Do(request)
	must(t, err)
	return r
}

func post(t *testing.T, h *rig.Host, body string, headers ...string) response {
	r := send(t, h, "POST", body, headers...)
	defer r.Body.Close()
	text, err := io.ReadAll(r.Body)
	must(t, err)
	return response{r.StatusCode, string(text), r.Header.Get("Mcp-Session-Id")}
}

func message(method string, params M) string {
	return jsonOf(M{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

// stateless returns a request of the new revision, and its headers.
func stateless(method string, params M) (string, []string) {
	params["_meta"] = M{
		"io.modelcontextprotocol/protocolVersion":    newRevision,
		"io.modelcontextprotocol/clientCapabilities": M{"elicitation": M{}},
	}
	name, _ := params["name"].(string)
	return message(method, params), []string{"Mcp-Protocol-Version", newRevision, "Mcp-Method", method, "Mcp-Name", name}
}

func TestDoorNeedsAToken(t *testing.T) {
	t.Parallel()
	h := rig.Start(t)
	rig.Equal(t, "the call token", post(t, h, hello).status, 200)
	rig.Equal(t, "the admin token", post(t, h, hello, "Authorization", "Bearer "+h.Token).status, 200)
	rig.Equal(t, "no token", post(t, h, hello, "Authorization", "").status, 401)
	rig.Equal(t, "no token for a pipe", post(t, h, "", "Authorization", "", "Connection", "Upgrade", "Upgrade", "plughost-mcp").status, 401)
	rig.Equal(t, "a foreign origin", post(t, h, hello, "Origin", "https://example.com").status, 403)
}

func TestEveryOldRevisionIsSpoken(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, kit)
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", oldRevision} {
		opened := post(t, h, strings.Replace(hello, "2025-06-18", revision, 1))
		rig.Contains(t, opened.body, `"protocolVersion":"`+revision+`"`)
		rig.Contains(t, post(t, h, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Mcp-Session-Id", opened.session).body, "kit__say")
	}
}

func TestResultOfAServerIsPassedOnWhole(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	putServer(h, "q", quirky(t), nil)
	h.Start()
	body, headers := stateless("tools/call", tool("q__answer", M{
		"content": []M{{"type": "hologram"}}, "structuredContent": M{"n": 9007199254740993}, "_meta": M{"example/trace": "t"},
	}))
	answer := post(t, h, body, headers...).body
	rig.Contains(t, answer, "hologram", "9007199254740993", "example/trace", `"resultType":"complete"`)
	rig.Equal(t, "it is plain JSON, as nothing came before it", json.Valid([]byte(answer)), true)
}

func TestApprovalFitsOneCallOnce(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, kit)
	wipe := func(disk string, more M) string {
		params := tool("kit__wipe", M{"disk": disk})
		maps.Copy(params, more)
		body, headers := stateless("tools/call", params)
		return post(t, h, body, headers...).body
	}
	yes := M{"confirm": M{"action": "accept"}}
	asked := wipe("a", M{"inputResponses": yes}) // an answer to no question counts for nothing
	rig.Contains(t, asked, `"input_required"`)
	state := regexp.MustCompile(`"requestState":"(\w+)"`).FindStringSubmatch(asked)[1]

	rig.Contains(t, wipe("a", M{"requestState": "made-up", "inputResponses": yes}), "expired or been used")
	rig.Contains(t, wipe("b", M{"requestState": state, "inputResponses": yes}), "for another call")
	rig.Contains(t, wipe("a", M{"requestState": state}), `"input_required"`, state)
	rig.Equal(t, "runs", len(h.Notes("wiped")), 0)
	rig.Contains(t, wipe("a", M{"requestState": state, "inputResponses": yes}), `"complete"`)
	rig.Contains(t, wipe("a", M{"requestState": state, "inputResponses": yes}), "expired or been used")
	rig.Equal(t, "runs", len(h.Notes("wiped")), 1)
}

// The server refuses a second initialize, and all clients use the request id 1.
func TestClientsShareOneServer(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	putServer(h, "q", quirky(t), nil)
	h.Start()
	first, second, third := post(t, h, hello).session, post(t, h, hello).session, post(t, h, hello).session
	call := func(session, name string) string {
		return post(t, h, message("tools/call", tool(name, nil)), "Mcp-Session-Id", session).body
	}
	cancel := func(session string) {
		post(t, h, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, "Mcp-Session-Id", session)
	}
	count := func() string { return call(third, "q__waiting") }
	await := func(what, n string) { h.Until(what, func() bool { return strings.Contains(count(), `"count":`+n) }) }
	wait := func(session string) *rig.Pending {
		return rig.Go(func() rig.Reply { return rig.Reply{Body: call(session, "q__wait")} })
	}
	ofFirst := wait(first)
	await("the first call runs", "1")
	cancel(second) // it has no call yet
	call(second, "q__about")
	ofSecond := wait(second)
	await("both calls run", "2")

	cancel(second)
	ofSecond.Wait()
	await("the server has been told of the second", "1")
	rig.Contains(t, count(), `"count":1`)
	cancel(first)
	await("the server has been told of the first", "0")
	ofFirst.Wait()
}

func TestACallDoesNotWaitForAnotherPluginsStart(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"}, rig.Plugin{Name: "slow", Manifest: M{"timeout": "18s"}}.With("wait('start')"))
	h.Launch()
	body, headers := stateless("tools/call", M{"name": "a__info"})
	rig.Contains(t, post(t, h, body, headers...).body, "state_version")
	rig.Equal(t, "the other plugin", h.Status("slow").State, "starting")
}
