package database

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/pgtest"
)

func TestValues(t *testing.T) {
	onShared(t, func(t *testing.T, url string) {
		d, ctx := open(t, url), t.Context()
		a, b := d.Values(), open(t, url).Values()
		get := func(key string) fleet.Value {
			value, err := b.Get(ctx, key)
			must(t, err)
			return value
		}
		keys := func(prefix string) []string {
			found, err := b.List(ctx, prefix)
			must(t, err)
			return slices.Sorted(maps.Keys(found))
		}
		for _, key := range []string{"k", "k/%", "k/å\x00", "k0", "K/"} {
			must(t, a.Put(ctx, key, 0, []byte(key), 0))
		}
		equal(t, "keys", keys("k/"), []string{"k/%", "k/å\x00"})
		equal(t, "no value", get("none"), fleet.Value{})

		first := get("k")
		equal(t, "a second creation", b.Put(ctx, "k", 0, nil, 0), fleet.ErrStale)
		var winners atomic.Int32
		var racers sync.WaitGroup
		for _, v := range []fleet.Values{a, b, a, b} {
			racers.Go(func() {
				if v.Put(ctx, "k", first.Version, []byte("next"), time.Hour) == nil {
					winners.Add(1)
				}
			})
		}
		racers.Wait()
		equal(t, "winners", winners.Load(), 1)
		equal(t, "deleting an old version", a.Delete(ctx, "k", first.Version), fleet.ErrStale)
		must(t, a.Delete(ctx, "k0", get("k0").Version))

		last := get("k")
		equal(t, "data", string(last.Data), "next")
		pgtest.Exec(t, url, `UPDATE plughost_values SET expires = expires - interval '1 h'`)
		equal(t, "keys once k has expired", keys(""), []string{"K/", "k/%", "k/å\x00"})
		equal(t, "renewing it", a.Put(ctx, "k", last.Version, nil, time.Hour), fleet.ErrStale)
		equal(t, "deleting it", a.Delete(ctx, "k", last.Version), fleet.ErrStale)
		must(t, a.Put(ctx, "k", 0, nil, time.Nanosecond))
		must(t, d.postgres.sweepOnce(ctx))
		equal(t, "rows after a sweep", pgtest.Query[int](t, url, `SELECT count(*) FROM plughost_values`), 3)
	})
}

const listeners = `FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%' AND state = 'idle'`

func TestWakeUpsReachOtherHostsAlsoAfterALostConnection(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	a, b := open(t, url), open(t, url)
	ctx, stop := context.WithCancel(t.Context())
	wanted, other := b.Values().Watch(ctx, "wanted/"), b.Values().Watch(ctx, "other/")
	for _, round := range []string{"1", "2"} {
		until(t, "both listen", func() bool { return pgtest.Query[int](t, url, `SELECT count(*) `+listeners) == 2 })
		// Notifications keep their order, so these take the wake-ups that came with the connection.
		for range 2 {
			pgtest.Exec(t, url, `SELECT pg_notify('plughost_value', encode('wanted/', 'hex'))`)
			until(t, "a notification comes", func() bool { return woken(wanted) })
		}
		woken(other)
		woken(b.Changed())

		put(t, a, "a", round)
		until(t, "the commit wakes b", func() bool { return woken(b.Changed()) })
		woken(wanted)
		must(t, a.Values().Put(ctx, "wanted/"+round, 0, nil, 0))
		until(t, "the value wakes b", func() bool { return woken(wanted) })
		equal(t, "another prefix was woken", woken(other), false)
		pgtest.Exec(t, url, `SELECT pg_terminate_backend(pid, 10000) `+listeners)
	}
	stop()
	until(t, "the watches are forgotten", func() bool {
		b.wakeUps.mu.Lock()
		defer b.wakeUps.mu.Unlock()
		return len(b.wakeUps.prefixes) == 0
	})
}

func TestNoListenIsLeftOnAPoolersConnections(t *testing.T) {
	t.Parallel()
	d := open(t, pgtest.Bouncer(t, pgtest.URL(t)))
	equal(t, "the end of listening", d.postgres.listenOnce(t.Context(), t.Context()), errPooler)
}
