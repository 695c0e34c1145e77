package mcpstdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

const (
	// hostTimeout is how long another host may lock the state folder without
	// answering, as it does while it starts or drains.
	hostTimeout    = time.Minute
	dialTimeout    = 5 * time.Second
	redialInterval = 50 * time.Millisecond
)

// connector finds the host of a state folder, or starts one. The folder's lock
// decides between two that try at once.
type connector struct {
	stateDir string
	serve    func(context.Context) error

	embedded chan error // receives the result of the embedded host; nil if there is none
	stop     context.CancelFunc
}

// joinOrStart returns a pipe to the running host, or else to one that it starts.
func (c *connector) joinOrStart(ctx context.Context) (io.ReadWriteCloser, error) {
	for deadline := time.Now().Add(hostTimeout); ; {
		pipe, err := c.join(ctx)
		if err == nil {
			return pipe, nil
		} else if time.Now().After(deadline) {
			return nil, fmt.Errorf("the host of the state folder %s does not answer: %w", c.stateDir, err)
		}
		if c.embedded == nil {
			c.startEmbedded()
		}
		select {
		case <-time.After(redialInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		select {
		case err := <-c.embedded:
			if c.embedded = nil; err != nil {
				return nil, err
			}
		default:
		}
	}
}

// startEmbedded starts a host in this process. Losing the folder to another host is no error.
func (c *connector) startEmbedded() {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	c.embedded, c.stop = ended, stop
	go func() {
		defer close(ended)
		defer stop()
		if err := c.serve(ctx); !errors.Is(err, statedir.ErrInUse) {
			ended <- err
		}
	}()
}

func (c *connector) close() error {
	if c.embedded == nil {
		return nil
	}
	c.stop()
	return <-c.embedded
}

// join returns a pipe to the running host. It needs only the call token.
func (c *connector) join(ctx context.Context) (io.ReadWriteCloser, error) {
	address, addressErr := statedir.Address.Read(c.stateDir)
	token, tokenErr := statedir.CallToken.Read(c.stateDir)
	if err := errors.Join(addressErr, tokenErr); err != nil {
		return nil, err
	} else if address == "" {
		return nil, errors.New("it has no address")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel() // an upgraded connection outlives its request
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/mcp", nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Connection": {"Upgrade"}, "Upgrade": {wire.PipeProtocol}}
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
