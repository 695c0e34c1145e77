// Package flaky is one host's line to the values of a fleet, which a test can cut.
package flaky

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/fleet"
)

// ErrDown is the error of each query while the line is cut.
var ErrDown = errors.New("the database does not answer")

// Line is [fleet.Values] with faults.
type Line struct {
	To fleet.Values
	// Down fails each query. Deaf has each write made, and then fails it.
	Down, Deaf atomic.Bool
	// Quiet withholds wake-ups, as a pooler of connections does.
	Quiet   bool
	Queries atomic.Int64
}

func (l *Line) ask(ctx context.Context) error {
	if l.Queries.Add(1); l.Down.Load() {
		return ErrDown
	}
	return ctx.Err()
}

func (l *Line) written(err error) error {
	if l.Deaf.Load() {
		return ErrDown
	}
	return err
}

func (l *Line) Get(ctx context.Context, key string) (fleet.Value, error) {
	if err := l.ask(ctx); err != nil {
		return fleet.Value{}, err
	}
	return l.To.Get(ctx, key)
}

func (l *Line) List(ctx context.Context, prefix string) (map[string]fleet.Value, error) {
	if err := l.ask(ctx); err != nil {
		return nil, err
	}
	return l.To.List(ctx, prefix)
}

func (l *Line) Put(ctx context.Context, key string, version int64, data []byte, lifetime time.Duration) error {
	if err := l.ask(ctx); err != nil {
		return err
	}
	return l.written(l.To.Put(ctx, key, version, data, lifetime))
}

func (l *Line) Delete(ctx context.Context, key string, version int64) error {
	if err := l.ask(ctx); err != nil {
		return err
	}
	return l.written(l.To.Delete(ctx, key, version))
}

func (l *Line) Watch(ctx context.Context, prefix string) <-chan struct{} {
	if l.Quiet {
		return nil
	}
	return l.To.Watch(ctx, prefix)
}
