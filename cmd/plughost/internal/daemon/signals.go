package daemon

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals cancels stopping with ctx or on the first SIGINT or SIGTERM, and
// forced on the second.
func watchSignals(ctx context.Context) (stopping, forced context.Context, release func()) {
	forced, force := context.WithCancel(context.Background())
	stopping, stop := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// The host must survive the end of whatever reads its log. signal.Ignore
	// would do that too, but plugins would inherit it.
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
