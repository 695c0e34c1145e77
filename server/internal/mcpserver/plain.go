package mcpserver

import (
	"bytes"
	"net/http"
	"regexp"
)

// firstWithoutBatches is the first revision in which a POST has just one response.
const firstWithoutBatches = "2025-06-18"

var resultEvent = regexp.MustCompile(`^event: message\ndata: \{"jsonrpc":"2\.0","id":(\d+|"[^"]*"),"result":`)

// plainResult sends a result that nothing precedes as plain JSON, which takes one
// packet and no stream parser. The SDK can only do that for all requests or for
// none, and progress and elicitation need the stream.
type plainResult struct {
	http.ResponseWriter
	begun, plain bool
}

func preferPlain(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	if r.Method != http.MethodPost || r.Header.Get(revisionHeader) < firstWithoutBatches {
		return w
	}
	return &plainResult{ResponseWriter: w}
}

func (w *plainResult) WriteHeader(status int) {
	w.begun = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *plainResult) Write(event []byte) (int, error) {
	if w.begun || !resultEvent.Match(event) {
		w.begun = true
		return w.ResponseWriter.Write(event)
	}
	w.begun, w.plain = true, true
	w.Header().Set("Content-Type", "application/json")
	_, err := w.ResponseWriter.Write(event[bytes.IndexByte(event, '{'):])
	return len(event), err
}

func (w *plainResult) Flush() {
	if !w.plain {
		w.begun = true
		_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write fails too
	}
}
