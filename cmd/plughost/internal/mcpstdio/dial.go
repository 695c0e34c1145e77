package mcpstdio

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

const (
	dialTimeout = 15 * time.Second
	// restartTimeout is how long a request waits for a remote host that has gone.
	restartTimeout = 10 * time.Second
	retryInterval  = 250 * time.Millisecond
)

// Hosts is where a client's host comes from, each time that it needs one.
type Hosts interface {
	// join returns a pipe to the host if that runs. name is the relay's, and the same each time.
	join(ctx context.Context, name string) (io.ReadWriteCloser, error)
	// await is join for a client that has a request waiting.
	await(ctx context.Context, name string) (io.ReadWriteCloser, error)
	close() error
}

// dial returns a pipe to a host: an upgraded connection, or a bridge if a proxy passes no Upgrade.
func dial(ctx context.Context, c *client.Client, name string) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel() // an upgraded connection outlives its request
	request := client.Request{Path: "/mcp", Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {wire.PipeProtocol}, wire.RelayHeader: {name}}}
	response, err := c.Send(ctx, request)
	if err != nil {
		return nil, err
	}
	if pipe, upgraded := response.Body.(io.ReadWriteCloser); upgraded {
		return pipe, nil
	}
	defer response.Body.Close()
	err = c.Explain(request, response)
	if _, refused := errors.AsType[*client.Refusal](err); refused || !c.Remote() {
		return nil, err
	}
	if _, err := c.Caller(ctx); err != nil { // so it is the host that is behind the proxy
		return nil, err
	}
	return newBridge(c, name), nil
}

// isShutOut reports whether the host refuses the token, which no further try mends.
func isShutOut(err error) bool {
	return client.Refused(err, wire.Unauthorized) || client.Refused(err, host.Denied)
}

// Remote returns the one host that c reaches. It never starts a host.
func Remote(c *client.Client) Hosts { return &remote{client: c} }

type remote struct {
	client *client.Client
	joined bool
}

func (r *remote) join(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	return dial(ctx, r.client, name)
}

func (r *remote) await(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	for deadline := time.Now().Add(restartTimeout); ; {
		pipe, err := r.join(ctx, name)
		// A host that has never answered is most likely a wrong address.
		if r.joined = r.joined || err == nil; err == nil || !r.joined || isShutOut(err) || time.Now().After(deadline) {
			return pipe, err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *remote) close() error { return nil }
