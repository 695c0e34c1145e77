package mcpplugin

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

// upgraded returns a stage on which version 2.0.0 of "s" is on probation.
func upgraded(t *testing.T, fields ...M) *stage {
	s := newStage(t, host.Settings{Probation: time.Hour})
	must(t, s.load("s", fields[0]))
	must(t, s.load("s", append(fields, M{"version": "2.0.0"})...))
	return s
}

func (s *stage) stillServesTheUpgrade() {
	s.t.Helper()
	must(s.t, s.Settle(s.t.Context()))
	status := s.status("s")
	rig.Equal(s.t, "the version and the pin", []any{status.Version, status.Pinned}, []any{"2.0.0", false})
}

func TestAnsweredErrorsAreNoEvidence(t *testing.T) {
	t.Parallel()
	s := upgraded(t, quirky(t))
	for _, code := range []int{-32603, -32600, -32700} {
		for range 3 {
			fails(t, s.try("s/refuse", M{"code": code, "message": "no such id"}), host.ToolError, "no such id")
		}
	}
	s.stillServesTheUpgrade()
	rig.Equal(t, "faults", s.status("s").Counts.Faults, 0)
}

func TestRemoteOutagesAreNoEvidence(t *testing.T) {
	eachKind(t, func(t *testing.T, r *remote) {
		s := upgraded(t, r.manifest(), M{"tools": []M{{"name": "wait", "timeout": "20ms"}}})
		const internal = `{"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "in its own words"}}`
		for _, test := range []struct {
			status           int
			retryAfter, body string
			code             host.Code
			says             string
			wait             time.Duration
		}{
			{429, "7", "", host.Unavailable, "429 Too Many Requests", 7 * time.Second},
			{429, "soon", internal, host.Unavailable, "in its own words", 0},
			{503, "Fri, 31 Dec 2100 23:59:59 GMT", "", host.Unavailable, "503", 24 * time.Hour},
			{500, "", "<html>", host.Unavailable, "500", 0},
			{500, "", internal, host.ToolError, "in its own words", 0},
			{401, "", "", host.Unavailable, `"headers"`, 0},
			{403, "", "", host.Unavailable, `"headers"`, 0},
		} {
			r.on("tools/call", func(w http.ResponseWriter, _ *http.Request, _ string) {
				w.Header().Set("Retry-After", test.retryAfter)
				http.Error(w, test.body, test.status)
			})
			for range 3 {
				err := s.try("s/run", nil)
				fails(t, err, test.code, test.says)
				failure, _ := errors.AsType[*host.Error](err)
				rig.Equal(t, "the wait after "+test.says, failure.RetryAfter, test.wait)
			}
		}
		r.on(`"wait"`, func(_ http.ResponseWriter, request *http.Request, _ string) { <-request.Context().Done() })
		for range 3 {
			fails(t, s.try("s/wait", nil), host.Timeout)
		}
		r.goAway()
		for range 3 {
			fails(t, s.try("s/run", nil), host.Unavailable, "cannot be reached")
		}
		r.comeBack()
		s.call("s/run", nil)
		s.stillServesTheUpgrade()
	})
}

func TestRemoteThatIsAwayAtLoadIsFoundLater(t *testing.T) {
	t.Parallel()
	r, s := newRemote(t, mcp.StreamableHTTPOptions{}), newStage(t, host.Settings{})
	r.on("", func(w http.ResponseWriter, _ *http.Request, _ string) { w.WriteHeader(http.StatusBadGateway) })
	refused(t, s.load("s", r.manifest()), "502")
	r.comeBack()
	s.until("it serves", func() bool { return s.try("s/run", nil) == nil })
}

func TestTimeInAServersQueueIsNoEvidence(t *testing.T) {
	t.Parallel()
	s := upgraded(t, quirky(t, `tool={"name": "block"}`), M{"tools": []M{{"name": "about", "timeout": "50ms"}}})
	must(t, s.load("stuck", quirky(t), M{"tools": []M{{"name": "freeze", "timeout": "50ms"}}}))
	pid, gate := s.status("s").PID, filepath.Join(t.TempDir(), "gate")
	must(t, syscall.Mkfifo(gate, 0o600))
	blocked := make(chan error)
	go func() { blocked <- s.try("s/block", M{"gate": gate}) }()
	held, err := os.OpenFile(gate, os.O_WRONLY, 0) // returns once the server reads
	must(t, err)
	for range 4 {
		fails(t, s.try("s/about", nil), host.Timeout, "busy with earlier calls")
	}
	// A server that gets stuck later is ended, so the busy one would have been too.
	stuck := s.status("stuck").PID
	fails(t, s.try("stuck/freeze", nil), host.Timeout)
	s.until("the stuck server has ended", func() bool {
		_ = s.try("stuck/freeze", nil) // on a busy machine a call can time out before it is sent
		return !rig.Alive(stuck)
	})
	must(t, held.Close())
	must(t, <-blocked)
	s.stillServesTheUpgrade()
	rig.Equal(t, "the process and its faults", []int{s.status("s").PID, int(s.status("s").Counts.Faults)}, []int{pid, 0})
}

func TestToolThatNeverAnswersIsRolledBack(t *testing.T) {
	t.Parallel()
	s := upgraded(t, quirky(t), M{"tools": []M{{"name": "wait", "timeout": "50ms"}}})
	s.until("it is rolled back", func() bool {
		if s.status("s").Version == "1.0.0" {
			return true
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // in 1.0.0 the tool has longer
		defer cancel()
		<-s.begin(ctx, "s/wait")
		return false
	})
}
