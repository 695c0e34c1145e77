package mcpserver

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/plughost/plughost/internal/wire"
)

// unlessTooLate serves a call in a fleet. One that did not run because the host is stopping
// gets an HTTP error in place of JSON-RPC's, so that a balancer can try another host.
func (s *Server) unlessTooLate(w http.ResponseWriter, serve func(http.ResponseWriter) error) error {
	if isClosed(s.host.Closing()) {
		return errShuttingDown()
	}
	watched := &lateWriter{ResponseWriter: w, closing: s.host.Closing()}
	if err := serve(watched); !watched.late {
		return err
	}
	return errShuttingDown()
}

func errShuttingDown() error { return wire.Errorf(wire.Unavailable, "the host is shutting down") }

// A lateWriter drops a response that begins by turning its request away.
type lateWriter struct {
	http.ResponseWriter
	closing     <-chan struct{}
	begun, late bool
}

func (w *lateWriter) Write(p []byte) (int, error) {
	if !w.begun && isClosed(w.closing) {
		var response struct{ Error struct{ Code int } }
		_ = json.Unmarshal(p[max(0, bytes.IndexByte(p, '{')):], &response) // it may be an event
		w.late = response.Error.Code == wire.PipeTurnedAway
	}
	if w.begun = true; w.late {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w *lateWriter) Flush() {
	if !w.late {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // not every writer can
	}
}
