package database

import (
	"context"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plughost/plughost/internal/wakeup"
)

// The channels of NOTIFY.
const (
	commitChannel = "plughost_commit"
	valueChannel  = "plughost_value" // with the key in hex
)

const pingEvery = 30 * time.Second

// wakeUps tells those who wait in this host that there may be news.
type wakeUps struct {
	commits chan struct{}

	mu       sync.Mutex
	prefixes map[chan struct{}]string
}

func newWakeUps() *wakeUps {
	return &wakeUps{commits: make(chan struct{}, 1), prefixes: map[chan struct{}]string{}}
}

func (w *wakeUps) watch(ctx context.Context, prefix string) <-chan struct{} {
	waiter := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.prefixes[waiter] = prefix
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.prefixes, waiter)
	})
	return waiter
}

func (w *wakeUps) committed() { wakeup.Signal(w.commits) }

func (w *wakeUps) changed(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for waiter, prefix := range w.prefixes {
		if strings.HasPrefix(key, prefix) {
			wakeup.Signal(waiter)
		}
	}
}

// all is for when notifications may have been missed.
func (w *wakeUps) all() {
	w.committed()
	w.mu.Lock()
	defer w.mu.Unlock()
	for waiter := range w.prefixes {
		wakeup.Signal(waiter)
	}
}

var errPooler = errors.New("the connection leads to a pooler")

// listen passes on the other hosts' notifications, for as long as it can get any.
func (p *postgres) listen(ctx context.Context) {
	for ctx.Err() == nil {
		wait := checkEvery
		if up := p.link.current(); up.Err() == nil {
			err := p.listenOnce(ctx, up)
			if errors.Is(err, errPooler) {
				p.log().Debug().Msg("the database is behind a pooler, so this host polls it and does not listen")
				return
			} else if codeOf(err) == tooManyConnections { // queries need them more
				wait = pingEvery
			}
		}
		wakeup.Sleep(ctx, wait+rand.N(wait))
	}
}

// listenOnce returns when its connection fails, or either context ends.
func (p *postgres) listenOnce(ctx, up context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(up, cancel)()
	setUp, done := context.WithTimeout(ctx, queryLimit)
	defer done()
	conn, err := pgx.ConnectConfig(setUp, p.config)
	if err != nil {
		return err
	}
	defer within(context.WithoutCancel(ctx), signOffLimit, conn.Close)

	// A pooler makes up the process id that it greets with. A LISTEN would stay
	// behind on one of its connections to the server, which other clients get next.
	var pid uint32
	if err := conn.QueryRow(setUp, `SELECT pg_backend_pid()`).Scan(&pid); err != nil {
		return err
	} else if pid != conn.PgConn().PID() {
		return errPooler
	}
	if _, err := conn.Exec(setUp, "LISTEN "+commitChannel+"; LISTEN "+valueChannel); err != nil {
		return err
	}
	p.wakeUps.all()
	for err == nil {
		err = within(ctx, pingEvery, func(ctx context.Context) error { return p.passOn(ctx, conn) })
		if isSilence(err) {
			err = within(ctx, queryLimit, conn.Ping)
		}
	}
	p.link.doubt()
	return err
}

func (p *postgres) passOn(ctx context.Context, conn *pgx.Conn) error {
	notice, err := conn.WaitForNotification(ctx)
	if err != nil {
		return err
	}
	if notice.Channel == commitChannel {
		p.wakeUps.committed()
	} else if key, err := hex.DecodeString(notice.Payload); err == nil {
		p.wakeUps.changed(string(key))
	}
	return nil
}

func within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return work(ctx)
}
