package history

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// A Database is the PostgreSQL of a fleet. Its methods fail quickly in an outage.
type Database interface {
	Self() (id, name string)
	// Read runs work in a transaction that sees one moment, and Write in one that sees each commit.
	Read(ctx context.Context, work func(context.Context, *sql.Tx) error) error
	Write(ctx context.Context, work func(context.Context, *sql.Tx) error) error
	// Brief is Write for what a call waits for. It has a short limit, and does not queue behind the other two.
	Brief(ctx context.Context, work func(context.Context, *sql.Tx) error) error
}

const (
	// catchUpWait is how long a query waits for this host's latest records to be shipped.
	catchUpWait = 2 * time.Second
	// lastShipWait is how long a host that stops goes on shipping.
	lastShipWait = 10 * time.Second
	// silenceTold is how long answers tell of a silent host, which is as long as the list of hosts has it.
	silenceTold = time.Hour
)

// Fleet is a host.SharedHistory and a server.SharedApprovalStore. Entries and records
// go to the host's own Store, are shipped from there, and are read from the database.
type Fleet struct {
	*Store
	shared  Database
	shipper shipper
	packs   packCache

	running context.Context // ends at Close
	end     context.CancelFunc
	tasks   sync.WaitGroup
}

// Share returns a Fleet for a host to open in place of own.
func Share(own *Store, shared Database) *Fleet {
	own.flushed = make(chan struct{}, 1)
	f := &Fleet{Store: own, shared: shared, shipper: shipper{run: rand.Text(), limit: fullBatch}}
	f.running, f.end = context.WithCancel(context.Background())
	return f
}

func (f *Fleet) Open(stateDir string) error {
	if err := f.Store.Open(stateDir); err != nil {
		return err
	}
	grown := make(chan struct{}, 1)
	f.tasks.Go(func() { f.keepShipping(grown) })
	f.tasks.Go(func() { f.keepTidy(grown) })
	return nil
}

// Close ships what is left, since a container's disk may go with it.
func (f *Fleet) Close() error {
	if f.running.Err() != nil {
		return nil
	}
	f.end()
	f.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), lastShipWait)
	defer cancel()
	f.catchUp(ctx)
	err := errBacklog
	for errors.Is(err, errBacklog) {
		err = f.ship(ctx)
	}
	if err != nil {
		f.log().Warn().Err(err).Msg("the latest records stay in " + FileName + ", and reach the fleet once a host starts on this state folder")
	}
	return f.Store.Close()
}

func (f *Fleet) name() string {
	_, name := f.shared.Self()
	return name
}

// shipForQuery ships what waits, so that a query sees it. It returns what the answer will lack, or "".
func (f *Fleet) shipForQuery(ctx context.Context) (lacks string) {
	f.catchUp(ctx)
	err := errors.New("the database is slow to take them")
	select {
	case shipped := <-f.shipNext():
		err = shipped.Err
	case <-time.After(catchUpWait):
	case <-ctx.Done():
	}
	if err == nil && f.Err() != nil {
		err = f.unavailable(nil)
	}
	if err == nil {
		return ""
	}
	return fmt.Sprintf("it lacks the latest records of host %s: %v", f.name(), err)
}

// A scope is what all kinds of queries say of the records that they want.
type scope struct {
	host string
	inspect.Period
	inspect.Paging
}

// answer reads the database. Failing that, it has this host's own Store give a first page. Partial says what
// either lacks. A cursor of the Store's would be of no use on another host, so own must drop them.
func (f *Fleet) answer(ctx context.Context, q scope, shared func(context.Context, *sql.Tx) error, own func() error) (partial string, _ error) {
	unshipped := f.shipForQuery(ctx)
	var silent []string
	err := f.shared.Read(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if silent, err = f.silentHosts(ctx, tx, q); err != nil {
			return err
		}
		return shared(ctx, tx)
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return cmp.Or(unshipped, lacksThoseOf(silent)), err
	case q.After != 0 || q.Before != 0 || q.host != "" && q.host != f.name() || own() != nil:
		return "", wire.Errorf(wire.Unavailable, "the fleet's history cannot be read: %v", err)
	}
	return fmt.Sprintf("it has only the records of host %s, and one page at most, since %v", f.name(), err), nil
}

// silentHosts names the other hosts that may have records for a query, and cannot ship them.
func (f *Fleet) silentHosts(ctx context.Context, tx *sql.Tx, q scope) (names []string, _ error) {
	id, _ := f.shared.Self()
	var name string
	var seen time.Time
	err := eachShared(ctx, tx, `SELECT name, seen FROM plughost_hosts WHERE seen BETWEEN now() - $1::interval AND now() - $2::interval
		AND id <> $3 AND $4 IN ('', name) ORDER BY name`, []any{silenceTold, inspect.SilentAfter, id, q.host}, []any{&name, &seen}, func() {
		if q.Until.IsZero() || q.Until.After(seen) {
			names = append(names, name)
		}
	})
	return names, err
}

func lacksThoseOf(silent []string) string {
	const named = 3
	if len(silent) == 0 {
		return ""
	} else if len(silent) > named {
		silent = append(silent[:named], fmt.Sprintf("and %d more", len(silent)-named))
	}
	return "it lacks whatever these hosts have recorded since they fell silent: " + strings.Join(silent, ", ")
}
