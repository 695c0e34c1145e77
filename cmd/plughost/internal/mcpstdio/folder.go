package mcpstdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/statedir"
)

const (
	// hostTimeout is how long another host may lock the state folder without
	// answering, as it does while it starts or drains.
	hostTimeout    = time.Minute
	redialInterval = 50 * time.Millisecond
)

// Folder finds the host of a state folder, or starts one. The folder's lock
// decides between two that try at once.
type Folder struct {
	StateDir string
	Token    string // the user's own, or ""
	// Serve runs a host on StateDir until its context ends.
	Serve func(ctx context.Context) error
	// HasCallers says that the settings name callers. An unknown Token is then a mistake.
	HasCallers bool

	embedded chan error // receives the result of the embedded host; nil if there is none
	stop     context.CancelFunc
}

// await returns a pipe to the running host, or else to one that it starts.
func (f *Folder) await(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	for deadline := time.Now().Add(hostTimeout); ; {
		pipe, err := f.join(ctx, name)
		if err == nil || f.Token != "" && isShutOut(err) {
			return pipe, err
		} else if time.Now().After(deadline) {
			return nil, fmt.Errorf("the host of the state folder %s does not answer: %w", f.StateDir, err)
		}
		if f.embedded == nil {
			f.startEmbedded()
		}
		select {
		case <-time.After(redialInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		select {
		case err := <-f.embedded:
			if f.embedded = nil; err != nil {
				return nil, err
			}
		default:
		}
	}
}

// startEmbedded starts a host in this process. Losing the folder to another host is no error.
func (f *Folder) startEmbedded() {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	f.embedded, f.stop = ended, stop
	go func() {
		defer close(ended)
		defer stop()
		if err := f.Serve(ctx); !errors.Is(err, statedir.ErrInUse) {
			ended <- err
		}
	}()
}

func (f *Folder) close() error {
	if f.embedded == nil {
		return nil
	}
	f.stop()
	return <-f.embedded
}

// join needs only the call token, and takes the user's own if that is a named caller's.
func (f *Folder) join(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	if f.Token != "" {
		own := client.Find(f.StateDir, f.Token, statedir.CallToken)
		caller, err := own.Caller(ctx)
		switch {
		case err == nil && caller != host.AdminCaller:
			return dial(ctx, own, name)
		case isShutOut(err) && !f.HasCallers && !statedir.WasCallers(f.StateDir, f.Token): // the token was meant for a host of its own
		case err != nil:
			return nil, err
		}
	}
	return dial(ctx, client.Find(f.StateDir, "", statedir.CallToken), name)
}
