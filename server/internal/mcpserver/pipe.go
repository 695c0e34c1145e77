package mcpserver

import (
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/wire"
)

// What `plughost mcp` and the host agree on.
const (
	// pipeProtocol, as an Upgrade, turns a connection into MCP's stdio transport.
	pipeProtocol = "plughost-mcp"
	// closingNotice says that further requests should wait for the next host.
	closingNotice = `{"jsonrpc":"2.0","method":"plughost/closing"}` + "\n"
	// codeTurnedAway answers a request that came too late, and so did not run.
	codeTurnedAway = -32010
)

// servePipe serves one client for as long as its connection lasts.
func (s *Server) servePipe(w http.ResponseWriter, r *http.Request) error {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return wire.Errorf(wire.Invalid, "this connection cannot be upgraded: %v", err)
	}
	defer conn.Close()
	// A write that fails shows as the end of the session.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+pipeProtocol+"\r\n\r\n")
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
			_, _ = io.WriteString(conn, closingNotice) // each message is one write, so they cannot mix
		case <-ended:
		}
	}()
	_ = session.Wait()
	return nil
}
