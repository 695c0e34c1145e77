// Package roster keeps a recent list of a fleet's hosts. Alerts read that,
// so however many ask, they cost the database one query and hardly wait for it.
package roster

import (
	"context"
	"sync"
	"time"

	"github.com/plughost/plughost/inspect"
)

const (
	freshFor     = 3 * time.Second
	maxWait      = 250 * time.Millisecond
	queryTimeout = 10 * time.Second
)

// Roster is safe for concurrent use. While nobody asks, it does nothing.
type Roster struct {
	query func(context.Context) ([]inspect.Host, error)

	mu      sync.Mutex
	hosts   []inspect.Host
	staleAt time.Time
	// querying is nil between queries. It ends with its query, or once that is slow.
	querying context.Context
}

// New takes a query that lists this host even when it fails.
func New(query func(context.Context) ([]inspect.Host, error)) *Roster {
	return &Roster{query: query}
}

// Hosts returns the latest list, which must not be changed. It is empty before the first answer.
func (r *Roster) Hosts() []inspect.Host {
	if querying := r.refresh(); querying != nil {
		<-querying.Done()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hosts
}

// Self returns this host's entry.
func (r *Roster) Self() (self inspect.Host) {
	for _, h := range r.Hosts() {
		if h.Self {
			return h
		}
	}
	return self
}

func (r *Roster) refresh() (querying context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.querying == nil && time.Now().After(r.staleAt) {
		var answered context.CancelFunc
		r.querying, answered = context.WithTimeout(context.Background(), maxWait)
		go func() {
			defer answered()
			r.read()
		}()
	}
	return r.querying
}

func (r *Roster) read() {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	hosts, _ := r.query(ctx) // an outage has an alert of its own
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hosts, r.staleAt, r.querying = hosts, time.Now().Add(freshFor), nil
}
