package mcpserver

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/wire"
)

// maxKeptRequest is the largest request that may stay in memory with its session.
const maxKeptRequest = 64 << 10

func (s *Server) handler(options mcp.StreamableHTTPOptions) http.Handler {
	options.PropagateRequestCancellation = true
	options.MaxRequestBodyBytes = maxWithRawCopy
	options.DisableLocalhostProtection = true // package server has checked Host and Origin
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.sdk }, &options)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, body []byte) error {
	if _, err := checkEnvelope(body); err != nil {
		return err
	}
	if answer := s.refuseBadPrompt(r.Context(), body); answer != nil {
		writeJSON(w, answer)
		return nil
	}
	if copied := withRawCopy(body); len(copied) != len(body) {
		setBody(r, copied)
	}
	if s.inFleet() {
		return s.serveInFleet(w, r, body)
	}
	return s.serveAlone(w, r, body)
}

// serveAlone serves a request that concerns no other host.
func (s *Server) serveAlone(w http.ResponseWriter, r *http.Request, body []byte) error {
	switch {
	case isClosed(s.host.Done()):
		return wire.Errorf(wire.Unavailable, "the host has shut down")
	case r.Header.Get("Upgrade") == wire.PipeProtocol:
		return s.servePipe(w, r)
	case r.Header.Get(revisionHeader) < firstStateless:
		session := r.Header.Get(sessionHeader)
		if len(body) > maxKeptRequest && session != "" {
			defer releaseLastMessage(s.stateful, r)
		}
		defer s.sessions.use(session)()
		s.stateful.ServeHTTP(w, r)
	default:
		s.serveStateless(w, r, body)
	}
	return nil
}

func (s *Server) serveStateless(w http.ResponseWriter, r *http.Request, body []byte) {
	if bytes.Contains(body, []byte(`"progressToken"`)) || bytes.Contains(body, []byte(`logLevel"`)) { // a false match only costs a stream
		s.statelessStream.ServeHTTP(w, r)
	} else {
		s.statelessJSON.ServeHTTP(w, r)
	}
}

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

func writeJSON(w http.ResponseWriter, message []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(message) // a client that has left cannot be told
}

// releaseLastMessage sends r's session a notification that has no effect, because the SDK
// keeps each session's latest message until the next.
func releaseLastMessage(session http.Handler, r *http.Request) {
	const notice = `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`
	r = r.Clone(context.WithoutCancel(r.Context()))
	setBody(r, []byte(notice))
	session.ServeHTTP(discard{}, r)
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

func (s *Server) servePipe(w http.ResponseWriter, r *http.Request) error {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return wire.Errorf(wire.Invalid, "this connection cannot be upgraded: %v", err)
	}
	defer conn.Close()
	defer context.AfterFunc(s.caller.Life(), func() { conn.Close() })()
	// A write that fails shows as the end of the session.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+wire.PipeProtocol+"\r\n\r\n")
	transport := &mcp.IOTransport{Reader: s.checkedLines(buffered, conn), Writer: conn, MaxLineLength: maxWithRawCopy}
	session, err := s.sdk.Connect(pipeContext(r), transport, nil)
	if err != nil {
		return nil // too late for an HTTP answer
	}
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		select {
		case <-s.host.Closing():
			_, _ = io.WriteString(conn, `{"jsonrpc":"2.0","method":"`+wire.PipeClosing+`"}`+"\n") // each message is one write, so they cannot mix
		case <-ended:
		}
	}()
	_ = session.Wait()
	return nil
}
