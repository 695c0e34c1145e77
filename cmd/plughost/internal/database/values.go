package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/wakeup"
)

const (
	maxKey     = 2000 // what an index takes
	sweepEvery = time.Minute
	sweepBatch = 1000
)

type values struct{ *postgres }

func (v values) Get(ctx context.Context, key string) (fleet.Value, error) {
	found, err := v.between(ctx, key, key+"\x00")
	return found[key], err
}

func (v values) List(ctx context.Context, prefix string) (map[string]fleet.Value, error) {
	return v.between(ctx, prefix, prefix+"\xff") // no text has that byte
}

func (v values) between(ctx context.Context, first, end string) (map[string]fleet.Value, error) {
	found := map[string]fleet.Value{}
	var key []byte
	var value fleet.Value
	err := v.use(ctx, valuesLane, queryLimit, func(ctx context.Context, conn *sql.Conn) error {
		return EachRow(ctx, conn, `SELECT key, version, data FROM plughost_values WHERE key >= $1 AND key < $2 AND expires > now()`,
			[]any{[]byte(first), []byte(end)}, []any{&key, &value.Version, &value.Data}, func() { found[string(key)] = value })
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (v values) Put(ctx context.Context, key string, version int64, data []byte, lifetime time.Duration) error {
	if len(key) > maxKey {
		return fmt.Errorf("a key of %d bytes is over the limit of %d", len(key), maxKey)
	}
	const expires = `CASE WHEN $4::interval = '0' THEN 'infinity' ELSE now() + $4 END`
	// A counter would give the same versions again after a restore.
	next := 1 + rand.Int64N(1<<53)
	if lifetime > 0 {
		lifetime = max(lifetime, time.Microsecond)
	}
	if version == 0 {
		return v.write(ctx, key, `INSERT INTO plughost_values AS v (key, version, data, expires) SELECT $1, $2, $3, `+expires+` WHERE `+isCurrent()+`
			ON CONFLICT (key) DO UPDATE SET version = $2, data = $3, expires = excluded.expires WHERE v.expires <= now()`, next, notNull(data), lifetime)
	}
	return v.write(ctx, key, `UPDATE plughost_values SET version = $2, data = $3, expires = `+expires+`
		WHERE key = $1 AND version = $5 AND expires > now() AND `+isCurrent(), next, notNull(data), lifetime, version)
}

func (v values) Delete(ctx context.Context, key string, version int64) error {
	return v.write(ctx, key, `DELETE FROM plughost_values WHERE key = $1 AND version = $2 AND expires > now() AND `+isCurrent(), version)
}

// write runs a statement whose first parameter is the key, and wakes those who watch that.
func (v values) write(ctx context.Context, key, statement string, args ...any) error {
	done, err := v.change(ctx, valuesLane, `WITH changed AS (`+statement+` RETURNING key) SELECT pg_notify('`+valueChannel+`', encode(key, 'hex')) FROM changed`,
		append([]any{[]byte(key)}, args...)...)
	if !done {
		return cmp.Or(err, fleet.ErrStale)
	}
	v.wakeUps.changed(key)
	return nil
}

func (v values) Watch(ctx context.Context, prefix string) <-chan struct{} {
	return v.wakeUps.watch(ctx, prefix)
}

// sweep deletes what has expired, from time to time.
func (p *postgres) sweep(ctx context.Context) {
	for wakeup.Sleep(ctx, sweepEvery/2+rand.N(sweepEvery)) {
		_ = p.sweepOnce(ctx) // no query sees what is left, and the next sweep gets it
	}
}

func (p *postgres) sweepOnce(ctx context.Context) (err error) {
	for more := true; more; {
		more, err = p.change(ctx, valuesLane, `DELETE FROM plughost_values WHERE key IN (
			SELECT key FROM plughost_values WHERE expires <= now() LIMIT $1 FOR UPDATE SKIP LOCKED) AND `+isCurrent(), sweepBatch)
	}
	if err == nil {
		_, err = p.change(ctx, hostsLane, `DELETE FROM plughost_hosts WHERE seen < now() - $1::interval AND `+isCurrent(), forgetAfter)
	}
	return err
}
