package mcpstdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/plughost/plughost/internal/store"
)

const (
	// pipeProtocol, as an Upgrade of /mcp, turns a connection into the stdio transport.
	pipeProtocol = "plughost-mcp"
	// hostPatience is how long another host may hold the state folder without
	// answering, as it does while it starts or drains.
	hostPatience = time.Minute
	dialPatience = 5 * time.Second
	dialPause    = 50 * time.Millisecond
)

// hosts finds the host of a state folder, or becomes it. The folder's lock
// decides between two that try at once.
type hosts struct {
	stateDir string
	serve    func(context.Context) error

	embedded chan error // gets the end of the embedded host; nil if there is none
	stop     context.CancelFunc
}

// reach returns a pipe to the running host, or else to one that it starts.
func (h *hosts) reach(ctx context.Context) (io.ReadWriteCloser, error) {
	for deadline := time.Now().Add(hostPatience); ; {
		pipe, err := h.join(ctx)
		if err == nil {
			return pipe, nil
		} else if time.Now().After(deadline) {
			return nil, fmt.Errorf("the host of the state folder %s does not answer: %w", h.stateDir, err)
		}
		if h.embedded == nil {
			h.embed()
		}
		select {
		case <-time.After(dialPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		select {
		case err := <-h.embedded:
			h.stop()
			if h.embedded = nil; err != nil && !errors.Is(err, store.ErrInUse) {
				return nil, err
			}
		default:
		}
	}
}

func (h *hosts) embed() {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	h.embedded, h.stop = ended, stop
	go func() { ended <- h.serve(ctx) }()
}

// close stops the embedded host, if there is one, and waits for it.
func (h *hosts) close() error {
	if h.embedded == nil {
		return nil
	}
	h.stop()
	if err := <-h.embedded; !errors.Is(err, store.ErrInUse) {
		return err
	}
	return nil
}

// join returns a pipe to the running host. It needs only the call token.
func (h *hosts) join(ctx context.Context) (io.ReadWriteCloser, error) {
	address, addressErr := store.Address.Read(h.stateDir)
	token, tokenErr := store.CallToken.Read(h.stateDir)
	if err := errors.Join(addressErr, tokenErr); err != nil {
		return nil, err
	} else if address == "" {
		return nil, errors.New("it has no address")
	}
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel() // an upgraded connection outlives its request
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/mcp", nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Connection": {"Upgrade"}, "Upgrade": {pipeProtocol}}
	// A transport of its own, so that the token never goes to an HTTP_PROXY.
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if pipe, upgraded := response.Body.(io.ReadWriteCloser); upgraded {
		return pipe, nil
	}
	response.Body.Close()
	return nil, fmt.Errorf("%s answered %q", address, response.Status)
}
