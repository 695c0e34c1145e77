package database

import (
	"context"
	"errors"
)

// A lane is a kind of query. Queries that wait for a lock fill only their own lanes.
type lane int

const (
	pollLane     lane = iota // the revision
	changeLane               // records and files
	hostsLane                // reports, and the list of hosts
	valuesLane               // plughost_values
	approvalLane             // Brief
	historyLane              // Read and Write
	laneCount
)

// sharedConns is how many connections all lanes have together. The pool has one more, for the check of the link.
const sharedConns = 4

var errBusy = errors.New("is too busy: earlier queries have not ended, as when a table is locked")

// lanes shares out the connections.
type lanes struct {
	each [laneCount]chan struct{}
	all  chan struct{}
}

// newLanes gives the queries that can wait for any one table fewer than sharedConns.
func newLanes() *lanes {
	l := &lanes{all: make(chan struct{}, sharedConns)}
	for kind, width := range [laneCount]int{pollLane: 1, changeLane: 2, hostsLane: 1, valuesLane: 3, approvalLane: 2, historyLane: 2} {
		l.each[kind] = make(chan struct{}, width)
	}
	return l
}

// run waits for a place in a lane, and then for one among all.
func (l *lanes) run(ctx context.Context, kind lane, work func() error) error {
	for _, places := range []chan struct{}{l.each[kind], l.all} {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		case <-ctx.Done():
			return errBusy
		}
	}
	return work()
}
