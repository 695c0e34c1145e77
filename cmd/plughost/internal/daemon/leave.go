package daemon

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
)

// admitTime is the longest wait for the last requests to become calls. Streams use it up.
const admitTime = time.Second

// A front is the host's side of a load balancer.
type front struct {
	listener net.Listener // without TLS
	leaving  atomic.Bool
	conns    atomic.Int64
}

// handler ends each connection with its answer, once the host is leaving. To close
// an idle one instead would lose a request that is on its way.
func (f *front) handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.leaving.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func (f *front) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		f.conns.Add(1)
	case http.StateClosed, http.StateHijacked:
		f.conns.Add(-1)
	}
}

// leave takes the host out of a balancer's turn before the drain, which refuses calls.
// One that checks /readyz has the delay to notice. One that does not, such as
// nginx, goes to the next host only if its connection is refused.
func (d *daemon) leave(signals *signals, served <-chan error) {
	delay := time.Duration(d.delay.Load())
	if delay == 0 {
		return
	}
	d.front.leaving.Store(true)
	d.host.Leave()
	d.log.Logger().Info().Stringer("admin.shutdown_delay", delay).Msg("leaving: the host is not ready, and serves on for the delay; a second signal skips that")
	wakeup.Sleep(signals.hurried, delay)

	// The connections that wait to be accepted may have sent a call already.
	emptyQueue(signals.forced, d.front.listener)
	_ = d.front.listener.Close() // the server has no more use for it
	<-served
	d.httpServer.SetKeepAlivesEnabled(false)
	await(signals.forced, func() bool { return d.front.conns.Load() == 0 })
}

// await waits for a condition, for admitTime at most.
func await(ctx context.Context, holds func() bool) {
	ctx, cancel := context.WithTimeout(ctx, admitTime)
	defer cancel()
	for ctx.Err() == nil && !holds() {
		wakeup.Sleep(ctx, 5*time.Millisecond)
	}
}
