package access

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/server/internal/spent"
)

const (
	ticketPrefix = "ticket/"
	// Without a wake-up a host looks for ended tickets each busyInterval, or for a first one each idleInterval.
	busyInterval, idleInterval = time.Second, 5 * time.Second
	// maxTickets is how many a caller may have in a fleet, since every host reads them all.
	maxTickets = 100
)

// A mirror brings all of a fleet's tickets to one host. So a pass needs no query, and works in an outage. Requests
// with unknown tickets share the next round, of which there are only a few a second.
type mirror struct {
	values fleet.Values
	due    chan struct{}

	mu   sync.Mutex
	next *round // the one that has not yet begun
}

type round struct {
	done chan struct{}
	err  error
}

// Share makes the tickets those of a fleet, until ctx ends. It must be called before any is issued.
func (ts *Tickets) Share(ctx context.Context, values fleet.Values, ended *spent.List) {
	m := &mirror{values: values, due: make(chan struct{}, 1), next: &round{done: make(chan struct{})}}
	ts.mirror, ts.spent = m, ended
	changed, pace := values.Watch(ctx, ticketPrefix), rate.NewLimiter(roundsPerSecond, roundsAtOnce)
	go func() {
		for pace.Wait(ctx) == nil {
			interval := idleInterval
			if err := m.run(func() error { return ts.refresh(ctx) }); err != nil || len(ts.sharedTickets()) > 0 {
				interval = busyInterval
			}
			select {
			case <-m.due:
			case <-changed:
			case <-time.After(interval):
			case <-ctx.Done():
			}
		}
	}()
}

func (m *mirror) run(work func() error) error {
	m.mu.Lock()
	r := m.next
	m.next = &round{done: make(chan struct{})}
	m.mu.Unlock()
	defer close(r.done)
	r.err = work()
	return r.err
}

// catchUp waits for a round that begins after the call.
func (m *mirror) catchUp(ctx context.Context) error {
	m.mu.Lock()
	r := m.next
	m.mu.Unlock()
	wakeup.Signal(m.due)
	select {
	case <-r.done:
		return r.err
	case <-time.After(queryLimit):
		return errors.New("the database does not answer")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *mirror) publish(ctx context.Context, key string, s stub) error {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	data, _ := json.Marshal(s) // a stub always encodes
	return m.values.Put(ctx, key, 0, data, max(time.Until(s.Expires), 1))
}

// withdraw reports whether it was this call that deleted a ticket.
func (m *mirror) withdraw(ctx context.Context, key string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	stored, err := m.values.Get(ctx, key)
	if err == nil {
		err = m.values.Delete(ctx, key, stored.Version)
	}
	if errors.Is(err, fleet.ErrStale) {
		return false, nil
	}
	return err == nil, err
}

func (ts *Tickets) sharedTickets() map[string]*ticket {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	shared := maps.Clone(ts.issued)
	maps.DeleteFunc(shared, func(_ string, t *ticket) bool { return !t.shared })
	return shared
}

// refresh takes in the fleet's tickets, and deletes those that have ended here.
func (ts *Tickets) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	before := ts.sharedTickets() // one that is issued later may be missing from the list
	stored, err := ts.mirror.values.List(ctx, ticketPrefix)
	if err != nil {
		return err
	}
	for _, key := range ts.takeIn(before, stored) {
		_ = ts.mirror.values.Delete(ctx, key, stored[key].Version) // or else in the next round
	}
	return nil
}

// takeIn returns the keys to delete.
func (ts *Tickets) takeIn(before map[string]*ticket, stored map[string]fleet.Value) (ended []string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for key := range before {
		if t := ts.issued[key]; stored[key].Version == 0 {
			if delete(ts.issued, key); t.end != nil {
				t.end()
			}
		}
	}
	byCaller := map[string][]string{}
	for key, value := range stored {
		t := ts.issued[key]
		if t == nil {
			t = &ticket{shared: true}
			_ = json.Unmarshal(value.Data, &t.stub) // a damaged one has expired
			ts.issued[key] = t
		}
		if t.over() || ts.spent.Has(key) {
			ended = append(ended, key)
		} else {
			byCaller[t.Caller] = append(byCaller[t.Caller], key)
		}
	}
	for _, keys := range byCaller {
		slices.SortFunc(keys, func(a, b string) int { return ts.issued[b].Issued.Compare(ts.issued[a].Issued) })
		ended = append(ended, keys[min(len(keys), maxTickets):]...)
	}
	return ended
}
