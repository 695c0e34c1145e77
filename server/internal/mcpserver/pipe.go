package mcpserver

import (
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/wire"
)

// servePipe serves one client for as long as its connection lasts.
func (s *Server) servePipe(w http.ResponseWriter, r *http.Request) error {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return wire.Errorf(wire.Invalid, "this connection cannot be upgraded: %v", err)
	}
	defer conn.Close()
	// A write that fails shows as the end of the session.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+wire.PipeProtocol+"\r\n\r\n")
	transport := &mcp.IOTransport{Reader: s.checkedLines(buffered, conn), Writer: conn, MaxLineLength: wire.MaxMessage}
	session, err := s.sdk.Connect(r.Context(), transport, nil)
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
