package daemon

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals ends stopping on the first SIGINT or SIGTERM, and forced on the second.
func watchSignals() (stopping, forced context.Context, release func()) {
	forced, force := context.WithCancel(context.Background())
	stopping, stop := context.WithCancel(forced)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// The host outlives whoever reads its log. Unlike signal.Ignore, this is
	// not inherited by plugins.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for _, cancel := range []context.CancelFunc{stop, force} {
			select {
			case <-signals:
			case <-forced.Done():
			}
			cancel()
		}
	}()
	return stopping, forced, func() {
		signal.Stop(signals)
		force()
	}
}
