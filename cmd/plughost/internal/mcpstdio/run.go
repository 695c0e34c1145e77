// Package mcpstdio connects an MCP client on stdin and stdout to a host, and to
// the next host when that one ends.
package mcpstdio

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	// answerTimeout is how long open requests may run once the input has ended.
	answerTimeout  = 10 * time.Second
	rejoinInterval = time.Second
)

// Run relays until the client leaves, the host refuses its token, or ctx ends. It stops
// any host that it has started before it returns, but does not wait for a read of stdin.
func Run(ctx context.Context, hosts Hosts) (err error) {
	r, name := &relay{client: os.Stdout}, rand.Text()
	defer func() {
		r.disconnect()
		err = errors.Join(err, hosts.close())
	}()
	pipe, err := hosts.await(ctx, name)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	r.attach(pipe)

	input := lines(os.Stdin)
	var giveUp <-chan time.Time
	for !r.clientLeft && (input != nil || r.hasOpenCalls()) {
		var rejoin <-chan time.Time
		if r.host == nil {
			rejoin = time.After(rejoinInterval)
		}
		select {
		case line, ok := <-input:
			if ok {
				r.fromClient(line)
			} else {
				input, giveUp = nil, time.After(answerTimeout)
			}
		case line, ok := <-r.hostLines:
			if ok {
				r.fromHost(line)
			} else {
				r.detach()
			}
		case <-rejoin:
			// An idle client starts no host, so that `plughost serve` can be restarted.
			if pipe, err := hosts.join(ctx, name); err == nil {
				r.attach(pipe)
			} else if isShutOut(err) {
				return shutOut(r, err)
			}
		case <-giveUp:
			return nil
		case <-ctx.Done():
			return nil
		}
		if r.host == nil && r.hasOpenCalls() {
			if pipe, err := hosts.await(ctx, name); err == nil {
				r.attach(pipe)
			} else if isShutOut(err) {
				return shutOut(r, err)
			} else {
				r.fail("there is no host: "+err.Error(), func(*request) bool { return true })
			}
		}
	}
	return nil
}

// shutOut tells the client's open requests why it ends.
func shutOut(r *relay, cause error) error {
	err := fmt.Errorf("the host no longer takes this token: %w", cause)
	r.fail(err.Error(), func(*request) bool { return true })
	return err
}

func lines(stream io.Reader) <-chan []byte {
	found := make(chan []byte)
	go func() {
		defer close(found)
		for reader := bufio.NewReader(stream); ; {
			line, err := reader.ReadBytes('\n')
			if line = bytes.TrimSpace(line); len(line) > 0 {
				found <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return found
}
