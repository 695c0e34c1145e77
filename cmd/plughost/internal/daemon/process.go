package daemon

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

// signals are the steps by which SIGINT and SIGTERM end a host.
type signals struct {
	stopping context.Context // ends with the first, or with the context of Run
	hurried  context.Context // ends with one during the shutdown delay, or with that delay
	forced   context.Context // ends with one after that
	hurry    context.CancelFunc
}

func watchSignals(ctx context.Context, hasDelay func() bool) (s *signals, release func()) {
	s = &signals{}
	var stop, force context.CancelFunc
	s.stopping, stop = context.WithCancel(ctx)
	s.forced, force = context.WithCancel(context.Background())
	s.hurried, s.hurry = context.WithCancel(s.forced)
	arrivals := make(chan os.Signal, 3)
	signal.Notify(arrivals, os.Interrupt, syscall.SIGTERM)
	// The host must survive the end of whatever reads its log. signal.Ignore
	// would do that too, but plugins would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer stop()
		for first := true; s.forced.Err() == nil; first = false {
			select {
			case <-arrivals:
			case <-s.forced.Done():
			}
			switch {
			case first:
				stop()
			case hasDelay() && s.hurried.Err() == nil:
				s.hurry()
			default:
				force()
			}
		}
	}()
	return s, func() {
		signal.Stop(arrivals)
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
