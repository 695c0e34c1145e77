package access

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/plughost/plughost/fleet"
)

const (
	ratePrefix = "rate/"
	// After a quiet time a host reports each call at once. Under load it does so in a few rounds a second.
	roundsPerSecond, roundsAtOnce = 4, 20
	// queryLimit bounds a round of work with the database.
	queryLimit = 2 * time.Second
)

// A level is how far the fleet had emptied a bucket, at some time by the writer's clock.
type level struct {
	At     time.Time     `json:"at"`
	Refill time.Duration `json:"refill"` // how long it then needed to be full again; negative if it was full
}

// rateShare keeps one host's buckets in step with the fleet's.
type rateShare struct {
	values fleet.Values
	known  map[*bucket]knownLevel
}

type knownLevel struct {
	version int64
	full    time.Time
}

// ShareRates has the callers' rates hold for a fleet, until ctx ends. No call waits
// for it, and it makes no query while no caller with a rate calls any host.
func (t *Table) ShareRates(ctx context.Context, values fleet.Values) {
	share, pace := rateShare{values: values}, rate.NewLimiter(roundsPerSecond, roundsAtOnce)
	changed := values.Watch(ctx, ratePrefix)
	for pace.Wait(ctx) == nil {
		share.round(ctx, t.buckets())
		select {
		case <-t.spent:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// buckets returns those of the callers by key. Another rate is another bucket, as on one host.
func (t *Table) buckets() map[string]*bucket {
	buckets := map[string]*bucket{}
	for name, c := range t.callers.Load().byName {
		if rule := c.rule.Load(); rule.bucket != nil {
			buckets[fmt.Sprintf("%s%s/%d/%v", ratePrefix, name, rule.Calls, rule.Period)] = rule.bucket
		}
	}
	return buckets
}

// round drops a report that fails. So in an outage each host allows the whole rate, and no debt is left of that.
func (s *rateShare) round(ctx context.Context, buckets map[string]*bucket) {
	if len(buckets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	stored, err := s.values.List(ctx, ratePrefix)
	known := map[*bucket]knownLevel{}
	for key, b := range buckets {
		known[b] = s.known[b].updated(stored[key])
		if since, taken := b.takeReport(); taken > 0 && err == nil {
			s.report(ctx, key, stored[key], b, known[b], since, taken)
		} else {
			b.learn(known[b].full)
		}
	}
	s.known = known
}

func (s *rateShare) report(ctx context.Context, key string, stored fleet.Value, b *bucket, base knownLevel, since time.Time, taken time.Duration) {
	_ = fleet.UpdateFrom(ctx, s.values, key, stored, func(stored fleet.Value) ([]byte, time.Duration, error) {
		base = base.updated(stored)
		full, now := later(base.full, since).Add(taken), time.Now()
		b.learn(full)
		data, err := json.Marshal(level{now, full.Sub(now)})
		// It is kept even if full, since other hosts have yet to report the same stretch of time.
		return data, max(full.Sub(now), 0) + queryLimit, err
	})
}

// updated takes a level from a clock that is ahead as written just now.
func (k knownLevel) updated(stored fleet.Value) knownLevel {
	if stored.Version == k.version {
		return k
	}
	var l level
	if json.Unmarshal(stored.Data, &l) != nil {
		return knownLevel{version: stored.Version}
	}
	now := time.Now()
	return knownLevel{stored.Version, now.Add(l.Refill - max(now.Sub(l.At), 0))}
}
