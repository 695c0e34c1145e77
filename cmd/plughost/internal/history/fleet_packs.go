package history

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/observe"
)

const (
	packsAtOnce = 16
	// The dashboard asks for a summary every second, so a host keeps the packs that it has read for a while.
	maxCachedBytes = 64 << 20
	cacheLifetime  = time.Minute
)

// A packKey names the content of a stored pack: it only ever loses calls.
type packKey struct{ last, count int64 }

// A packCache takes no more once it is full. Each scan reads packs in order, so eviction would leave it no hits.
type packCache struct {
	mu    sync.Mutex
	packs map[packKey]*pack
	size  int
	begun time.Time
}

func (c *packCache) get(key packKey) *pack {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.packs[key]
}

func (c *packCache) put(key packKey, p *pack, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.packs == nil {
		c.packs, c.begun = map[packKey]*pack{}, time.Now()
	}
	if c.size+size <= maxCachedBytes && c.packs[key] == nil {
		c.packs[key], c.size = p, c.size+size
	}
}

func (c *packCache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.begun) > cacheLifetime {
		c.packs, c.size = nil, 0
	}
}

// scanShared runs a scan of the fleet's calls.
func (f *Fleet) scanShared(ctx context.Context, tx *sql.Tx, s *scan) error {
	packed := func() error {
		var keys []packKey
		var key packKey
		err := eachShared(ctx, tx, `SELECT last, count FROM plughost_packs WHERE last > $1 AND first < $2 AND newest >= $3 AND oldest < $4 ORDER BY last`,
			[]any{s.after, s.before, s.since, s.until}, []any{&key.last, &key.count}, func() { keys = append(keys, key) })
		for _, some := range observe.InOrder(slices.Collect(slices.Chunk(keys, packsAtOnce)), s.query.Newest) {
			var packs []*pack
			if packs, err = f.fetchPacks(ctx, tx, some); err != nil {
				break
			}
			if s.searchAll(packs); s.done {
				break
			}
		}
		return err
	}
	unpacked := func() error {
		after, err := lastPacked(ctx, tx)
		if err != nil {
			return err
		}
		packs, err := makePacks(ctx, tx, max(after, s.after), s.before, math.MaxInt64)
		s.searchAll(packs)
		return err
	}
	for _, part := range observe.InOrder([]func() error{packed, unpacked}, s.query.Newest) {
		if err := part(); err != nil || s.done {
			return errors.Join(err, s.err)
		}
	}
	return nil
}

func lastPacked(ctx context.Context, tx *sql.Tx) (place int64, err error) {
	err = tx.QueryRowContext(ctx, `SELECT coalesce(max(last), 0) FROM plughost_packs`).Scan(&place)
	return place, err
}

func (f *Fleet) fetchPacks(ctx context.Context, tx *sql.Tx, keys []packKey) ([]*pack, error) {
	packs := make([]*pack, len(keys))
	var missing []int64
	for i, key := range keys {
		if packs[i] = f.packs.get(key); packs[i] == nil {
			missing = append(missing, key.last)
		}
	}
	if missing == nil {
		return packs, nil
	}
	var p pack // Scan gives it new slices for each row
	var key packKey
	var names []byte
	return packs, eachShared(ctx, tx, `SELECT last, count, first, names, calls, hosts FROM plughost_packs WHERE last = ANY ($1)`,
		[]any{missing}, []any{&key.last, &key.count, &p.first, &names, &p.calls, &p.hosts}, func() {
			p.names = strings.Split(string(names), nameEnd)
			fetched := new(p)
			packs[slices.Index(keys, key)] = fetched
			f.packs.put(key, fetched, len(p.calls)+len(p.hosts)+len(names)+16*len(p.names))
		})
}

// makePacks packs the first calls between two places. A fleet's places leap with the clock, so a pack may end early.
func makePacks(ctx context.Context, tx *sql.Tx, after, before, limit int64) (packs []*pack, _ error) {
	var p *packer
	var place, ended, duration int64
	var caller, tool, outcome, host string
	err := eachShared(ctx, tx, `SELECT place, time, duration_us, caller, tool, outcome, host FROM plughost_calls WHERE place > $1 AND place < $2 ORDER BY place LIMIT $3`,
		[]any{after, before, limit}, []any{&place, &ended, &duration, &caller, &tool, &outcome, &host}, func() {
			if p == nil || p.len() == packSize || place-p.first > math.MaxUint32 {
				p = &packer{}
				packs = append(packs, &p.pack)
			}
			p.add(place, ended, duration, caller, tool, outcome)
			p.hosts = p.appendName(p.hosts, host)
		})
	return packs, err
}
