package database

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
)

const (
	slowAfter  = time.Second     // a query that lasts this long puts the link in doubt
	checkLimit = 3 * time.Second // for the query that settles the doubt
	checkEvery = 300 * time.Millisecond
)

// A link knows whether the database can be used, so that in an outage no query waits to find that out.
type link struct {
	doubts chan struct{}

	mu  sync.Mutex
	up  context.Context // has ended, with the reason as its cause, while it cannot be used
	cut context.CancelCauseFunc
}

func newLink() *link {
	l := &link{doubts: make(chan struct{}, 1)}
	l.up, l.cut = context.WithCancelCause(context.Background())
	l.cut(errClosed)
	return l
}

func (l *link) current() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.up
}

// doubt asks for a check.
func (l *link) doubt() { wakeup.Signal(l.doubts) }

// set records why the database cannot be used, or nil, and returns what held before.
func (l *link) set(reason error) (before error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if before = context.Cause(l.up); before != nil {
		l.up, l.cut = context.WithCancelCause(context.Background())
	}
	if reason != nil {
		l.cut(reason)
	}
	return before
}

// keepJoined checks the link when it is in doubt, and for as long as it is down.
func (p *postgres) keepJoined(ctx context.Context) {
	for {
		select {
		case <-p.link.doubts:
		case <-p.link.current().Done():
		case <-ctx.Done():
		}
		err := p.join(ctx)
		if p.link.current().Err() == nil && p.isBusy(err) {
			err = nil
		} else if err != nil && ctx.Err() == nil && p.link.current().Err() == nil {
			// The connection may have been one from before a restart or a failover.
			p.dropIdle()
			if !isSilence(err) {
				err = p.join(ctx)
			}
		}
		if ctx.Err() != nil {
			return
		}
		p.note(err)
		wait := checkEvery
		if advice(err) != "" { // each try is a line in the server's log
			wait *= 5
		}
		wakeup.Sleep(ctx, wait/2+rand.N(wait)) // hosts do not all come back at once
	}
}

// isBusy reports whether a check has failed for a reason that the queries under way may outlast.
func (p *postgres) isBusy(err error) bool {
	return errors.Is(err, errBusy) || codeOf(err) == tooManyConnections && p.pool.Stats().InUse > 0
}

func (p *postgres) dropIdle() {
	p.pool.SetMaxIdleConns(0)
	p.pool.SetMaxIdleConns(poolSize)
}

// note takes in the result of a check.
func (p *postgres) note(err error) {
	if err != nil {
		err = p.explain(err)
	}
	if p.link.set(err) != nil && err == nil {
		p.wakeUps.all()
	}
}
