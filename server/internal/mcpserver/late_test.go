package mcpserver

import (
	"io"
	"net/http/httptest"
	"testing"
)

// The moment in which a host begins to stop, between taking a call and running it, cannot be hit from outside.
func TestOnlyAResponseThatBeginsByTurningAwayIsDropped(t *testing.T) {
	const turnedAway = `{"jsonrpc":"2.0","id":1,"error":{"code":-32010,"message":"the host is shutting down"}}`
	closing := make(chan struct{})
	close(closing)
	for name, c := range map[string]struct {
		writes  []string
		closing chan struct{}
		dropped bool
	}{
		"as JSON":        {[]string{turnedAway}, closing, true},
		"as an event":    {[]string{"event: message\ndata: " + turnedAway + "\n\n"}, closing, true},
		"after progress": {[]string{`{"method":"notifications/progress"}`, turnedAway}, closing, false},
		"a result":       {[]string{`{"id":1,"result":` + turnedAway + `}`}, closing, false},
		"a server's own": {[]string{turnedAway}, nil, false},
	} {
		sent := httptest.NewRecorder()
		w := &lateWriter{ResponseWriter: sent, closing: c.closing}
		for _, text := range c.writes {
			io.WriteString(w, text)
			w.Flush()
		}
		if w.late != c.dropped || sent.Flushed == c.dropped || (sent.Body.Len() == 0) != c.dropped {
			t.Errorf("%s: late is %t, and the client got %q", name, w.late, sent.Body)
		}
	}
}
