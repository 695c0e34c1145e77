package mcpplugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

// novelResult has all that a typed round trip would lose.
const novelResult = `{"content": [{"type": "hologram", "depth": 3}, {"type": "image", "data": "AAAA", "mimeType": "image/png"}], ` +
	`"structuredContent": {"z": 9007199254740993, "a": "isError"}, "isError": false, "novel": true}`

func TestTheResultIsTheServersOwn(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	rig.Equal(t, "result", s.call("s/answer", json.RawMessage(novelResult)), novelResult)
}

func TestErrors(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	text := []M{{"type": "text", "text": "no such"}, {"type": "image"}, {"type": "text", "text": "city"}}
	fails(t, s.try("s/answer", M{"isError": true, "content": text}), host.ToolError, "no such\ncity")
	fails(t, s.try("s/answer", M{"isError": true, "structuredContent": M{"why": 1}}), host.ToolError, `{"why": 1}`)
	fails(t, s.try("s/answer", M{"isError": true}), host.ToolError, "no reason")
	question := M{"q": M{"method": "elicitation/create", "params": M{"message": "Sure?"}}}
	fails(t, s.try("s/answer", M{"resultType": "input_required", "inputRequests": question}), host.ToolError, "asks for more input")
	for number, code := range map[int]host.Code{-32602: host.Invalid, -32002: host.NotFound, 7: host.ToolError} {
		fails(t, s.try("s/refuse", M{"code": number, "message": "because"}), code, "because")
	}
	rig.Equal(t, "faults", s.status("s").Counts.Faults, 0)
	fails(t, s.try("s/refuse", M{"code": -32603, "message": "a bug"}), host.ToolError, "a bug")
}

func TestProgressArrivesBeforeTheResult(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	for range 50 {
		rig.Equal(t, "chunks", s.progressOf("s/count", M{}),
			`{"progress":1,"total":2,"message":"step 1"}`+"\n"+`{"progress":2,"total":2,"message":"step 2"}`)
	}
}

func (s *stage) untilWaiting(count int) {
	s.t.Helper()
	s.until(fmt.Sprintf("the server has %d calls waiting", count), func() bool {
		return strings.Contains(s.call("s/waiting", nil), fmt.Sprintf(`"count": %d`, count))
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	ctx, cancel := context.WithCancel(t.Context())
	ended := s.begin(ctx, "s/wait")
	s.untilWaiting(1)
	cancel()
	rig.Equal(t, "the call was cancelled", errors.Is(<-ended, context.Canceled), true)
	s.untilWaiting(0)
	rig.Equal(t, "faults", s.status("s").Counts.Faults, 0)
}

func TestTimeoutReplacesOnlyAServerThatIsStuck(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t), M{"tools": []M{{"name": "wait", "timeout": "50ms"}, {"name": "freeze", "timeout": "1s"}}})
	pid := s.status("s").PID
	fails(t, s.try("s/wait", nil), host.Timeout, "50ms")
	s.untilWaiting(0)
	rig.Equal(t, "the process", s.status("s").PID, pid)

	fails(t, s.try("s/freeze", nil), host.Timeout)
	fails(t, s.try("s/wait", M{"more than a pipe holds": strings.Repeat("x", 80<<10)}), host.Timeout)
	s.until("the process has ended", func() bool { return !rig.Alive(pid) })
	s.call("s/about", nil)
}

func TestLargeResults(t *testing.T) {
	t.Parallel()
	for _, quirk := range []string{"id-first", "id-last"} {
		s := start(t, quirky(t, quirk))
		fails(t, s.try("s/large", M{"size": 17 << 20}), host.TooLarge, "16 MiB")
		rig.Equal(t, "the text's length", strings.Count(s.call("s/large", M{"size": 5 << 20}), "xxxx"), 5<<18)
	}
}

func TestHandshakes(t *testing.T) {
	t.Parallel()
	for quirk, want := range map[string]string{
		"ignore-discover":  `["initialize"]`,
		"exit-on-discover": `["initialize"]`,
		"new-only":         `["initialize", "server/discover"]`,
	} {
		rig.Contains(t, start(t, quirky(t, quirk)).call("s/about", nil), `"handshakes": `+want)
	}
}

func TestCallersShareOneInitialize(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 25 {
				want := fmt.Sprintf(`{"caller": %d, "call": %d}`, caller, i)
				if got, err := s.CallTool(t.Context(), "s/answer", json.RawMessage(want)); err != nil || string(got) != want {
					t.Errorf("got %s, %v; want %s", got, err, want)
				}
			}
		})
	}
	callers.Wait()
	rig.Contains(t, s.call("s/about", nil), `"handshakes": ["initialize"]`)
}

func BenchmarkCall(b *testing.B) {
	s := start(b, quirky(b))
	args := json.RawMessage(`{"content":[{"type":"text","text":"hello"}]}`)
	b.ReportAllocs()
	for b.Loop() {
		s.call("s/answer", args)
	}
}
