package mcpstdio

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// begin notes a session, and listens for its notices for as long as it lasts.
func (b *bridge) begin(session, revision string) {
	b.mu.Lock()
	b.session, b.revision = session, revision
	b.mu.Unlock()
	stream := b.openStream() // before the client goes on, so that it misses no notice
	go func() {
		defer b.drain() // calls may be running at other hosts of a fleet
		defer b.pass(encode(&jsonrpc.Request{Method: wire.PipeClosing}))
		for stream != nil {
			for line := range messagesIn(stream) {
				b.pass(line)
			}
			stream.Body.Close()
			time.Sleep(redialInterval)
			if stream = b.openStream(); stream != nil { // a proxy has ended it, and a notice may have been lost
				for _, list := range []string{"tools", "prompts", "resources"} {
					b.pass(encode(listChanged(list, nil)))
				}
			}
		}
	}()
}

// openStream returns nil if the session is over.
func (b *bridge) openStream() *http.Response {
	for ; ; time.Sleep(redialInterval) {
		response, err := b.client.Send(b.ctx, b.request(http.MethodGet, &jsonrpc.Request{}, nil))
		if err != nil {
			return nil
		} else if response.StatusCode == http.StatusOK {
			return response
		}
		// Conflict means that the host has yet to notice the end of the last stream.
		if response.Body.Close(); response.StatusCode != http.StatusConflict {
			return nil
		}
	}
}

func (b *bridge) Close() error {
	defer b.end()
	if request := b.request(http.MethodDelete, &jsonrpc.Request{}, nil); request.Header.Get(sessionHeader) != "" {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if response, err := b.client.Send(ctx, request); err == nil { // otherwise the host ends the session in time
			response.Body.Close()
		}
	}
	return nil
}

// messagesIn yields the messages of a response. It leaves the body of one that has none to be read.
func messagesIn(response *http.Response) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			body, _ := io.ReadAll(response.Body) // what is cut off is no message
			response.Body = io.NopCloser(bytes.NewReader(body))
			if jsondoc.Members(body)["jsonrpc"] != nil {
				yield(bytes.TrimSpace(body))
			}
			return
		}
		for stream := bufio.NewReader(response.Body); ; {
			line, err := stream.ReadBytes('\n') // the host writes each message as one line
			data, isData := bytes.CutPrefix(line, []byte("data:"))
			if data = bytes.TrimSpace(data); err != nil || isData && len(data) > 0 && !yield(data) {
				return
			}
		}
	}
}
