package daemon

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

// watchSignals cancels stopping with ctx or the first SIGINT or SIGTERM, and forced with the second.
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

// keepDescriptorsPrivate stops the files that this program inherited from being
// passed on to plugins, which could use them whatever their confinement.
func keepDescriptorsPrivate() {
	open, _ := os.ReadDir("/dev/fd") // without /dev/fd they cannot be listed
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
