// Package mcpclient tests the built program as MCP clients meet it.
package mcpclient

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type M = rig.M

const (
	oldRevision = "2025-11-25"
	newRevision = "2026-07-28"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A way is how a client reaches the host.
type way struct {
	revision       string
	stdio, elicits bool
}

func eachRevision(t *testing.T, test func(*testing.T, string)) {
	t.Parallel()
	for _, revision := range []string{oldRevision, newRevision} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			test(t, revision)
		})
	}
}

// client is an official TypeScript client, run by testdata/client.mjs.
type client struct {
	t       *testing.T
	input   io.WriteCloser
	ended   chan struct{}
	lastID  atomic.Int64
	waiting sync.Map // command id to chan outcome
}

type outcome struct {
	ID     int64
	Result json.RawMessage
	Error  string
}

func connect(t *testing.T, h *rig.Host, w way) *client {
	t.Helper()
	c := launch(t, h, w)
	c.do("connect", nil, nil)
	return c
}

func launch(t *testing.T, h *rig.Host, w way) *client {
	t.Helper()
	options := M{"revision": w.revision, "elicits": w.elicits, "command": rig.Program(t), "args": []string{"mcp"}}
	if !w.stdio {
		options["url"], options["token"] = h.URL+"/mcp", callToken(h)
	}
	cmd := exec.Command("node", bundledClient(t), jsonOf(options))
	log, err := os.OpenFile(h.Path("host.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stderr = h.Dir, h.Env, log
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())

	c := &client{t: t, input: input, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		defer cmd.Wait()
		for decoder := json.NewDecoder(output); ; {
			var o outcome
			if decoder.Decode(&o) != nil {
				return
			}
			reply, _ := c.waiting.LoadAndDelete(o.ID)
			reply.(chan outcome) <- o
		}
	}()
	t.Cleanup(c.quit)
	return c
}

func callToken(h *rig.Host) string { return strings.TrimSpace(h.Read(".plughost/call-token")) }

func jsonOf(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (c *client) quit() {
	c.input.Close()
	<-c.ended
}

// begin starts a command of the script, or a method of the client. It never
// fails the test, so any goroutine may call it.
func (c *client) begin(name string, params any) (wait func() outcome) {
	id, reply := c.lastID.Add(1), make(chan outcome, 1)
	c.waiting.Store(id, reply)
	io.WriteString(c.input, jsonOf(M{"id": id, "name": name, "params": params})+"\n")
	return func() outcome {
		select {
		case o := <-reply:
			return o
		case <-c.ended:
			return outcome{Error: "the client has ended"}
		case <-time.After(rig.Patience):
			return outcome{Error: "no answer"}
		}
	}
}

// do expects success, and decodes the result unless into is nil.
func (c *client) do(name string, params, into any) string {
	c.t.Helper()
	o := c.begin(name, params)()
	if o.Error != "" {
		c.t.Fatalf("%s %s: %s", name, jsonOf(params), o.Error)
	}
	if into != nil {
		must(c.t, json.Unmarshal(o.Result, into))
	}
	return string(o.Result)
}

type toolResult struct {
	Content           []struct{ Type, Text string }
	StructuredContent M
	IsError           bool
}

func tool(name string, args M) M {
	if args == nil {
		return M{"name": name}
	}
	return M{"name": name, "arguments": args}
}

// call expects a tool to succeed.
func (c *client) call(name string, args M) (result toolResult) {
	c.t.Helper()
	if text := c.do("callTool", tool(name, args), &result); result.IsError {
		c.t.Fatalf("%s failed: %s", name, text)
	}
	return result
}

// fails expects a tool error, as opposed to one of the protocol, with all these parts.
func (c *client) fails(name string, args M, parts ...string) {
	c.t.Helper()
	var result toolResult
	if text := c.do("callTool", tool(name, args), &result); !result.IsError {
		c.t.Fatalf("%s did not fail: %s", name, text)
	}
	rig.Contains(c.t, result.Content[0].Text, parts...)
}

// tools returns the names of the tools that start with prefix.
func (c *client) tools(prefix string) (names []string) {
	c.t.Helper()
	var list struct{ Tools []struct{ Name string } }
	c.do("listTools", nil, &list)
	for _, tool := range list.Tools {
		if strings.HasPrefix(tool.Name, prefix) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// seen is what the client has noticed so far.
type seen struct {
	Changes  struct{ Tools, Prompts, Resources int }
	Progress []struct {
		Progress, Total float64
		Message         string
	}
	Questions, Troubles []string
	Updates             []string // of the resources that it follows
	Streams             int      // over HTTP: how often it opened the stream of notifications
	PID                 int      // over stdio: that of `plughost mcp`
}

func (c *client) seen() (s seen) {
	c.t.Helper()
	c.do("seen", nil, &s)
	return s
}

// toolChanges returns how often the client has heard that the tools changed. It
// adds a prompt and waits for that news, which follows any that was due. The test
// must not have changed the prompts itself.
func (c *client) toolChanges(h *rig.Host) int {
	c.t.Helper()
	putServer(h, "marker", append(quirky(c.t), "prompts-only"), nil)
	h.Until("the client hears of a new prompt", func() bool { return c.seen().Changes.Prompts > 0 })
	return c.seen().Changes.Tools
}

// keepCalling calls a tool in a loop. A call that fails fails the test. flow
// waits for more calls than could have been under way.
func (c *client) keepCalling(h *rig.Host, name string, args M, check func(result string) bool) (flow, stop func()) {
	const callers = 3
	var group sync.WaitGroup
	var stopped atomic.Bool
	var calls atomic.Int64
	for range callers {
		group.Go(func() {
			for !stopped.Load() {
				o := c.begin("callTool", tool(name, args))()
				if result := string(o.Result); o.Error != "" || strings.Contains(result, `"isError":true`) || !check(result) {
					c.t.Errorf("a call of %s went wrong: %s%s", name, o.Error, result)
					stopped.Store(true)
				}
				calls.Add(1)
			}
		})
	}
	flow = func() {
		goal := calls.Load() + 2*callers
		h.Until("calls flow", func() bool { return calls.Load() >= goal || stopped.Load() })
	}
	stop = func() {
		stopped.Store(true)
		group.Wait()
	}
	c.t.Cleanup(stop)
	flow()
	return flow, stop
}
