// Package spent remembers what a fleet must not take again: passes that have ended, and
// codes, approvals and confirmations that have been used.
//
// To delete such a thing from the database is not enough, since a restore or a failover can
// bring it back. So each host keeps the tombstones of all on its own disk, and writes back those that the database lacks.
package spent

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/wakeup"
)

const (
	fileName = "spent.json"
	prefix   = "spent/"
	// maxKept is how many of the latest tombstones are kept, since every host reads them all.
	// It holds for each kind, which is a key's first part, so that a flood of one cannot push out another.
	maxKept = 10_000
	// A host looks at the database when it is woken, but not oftener than pause, and at least each interval.
	pause, interval = 250 * time.Millisecond, 5 * time.Second
	roundLimit      = 5 * time.Second
)

type tombstone struct {
	Made    time.Time `json:"made"`
	Expires time.Time `json:"expires"`
}

// A List has the keys of what is spent. That of a single host is nil, and stays empty.
type List struct {
	values fleet.Values
	file   string
	life   context.Context
	added  chan struct{}

	saving sync.Mutex // held while the file is written, which Has does not wait for

	mu      sync.Mutex
	known   map[string]tombstone
	unsaved bool
}

// Share returns the list in a state folder, and keeps it the same as the fleet's until ctx ends.
func Share(ctx context.Context, values fleet.Values, stateDir string) *List {
	l := &List{values: values, file: filepath.Join(stateDir, fileName), life: ctx, added: make(chan struct{}, 1), known: map[string]tombstone{}}
	var saved map[string]tombstone
	_ = disk.ReadJSON(l.file, &saved) // without it, the other hosts still know
	maps.Copy(l.known, saved)
	changed := values.Watch(ctx, prefix)
	go func() {
		for ctx.Err() == nil {
			l.round(ctx)
			select {
			case <-l.added:
			case <-changed:
			case <-time.After(interval):
			case <-ctx.Done():
			}
			wakeup.Sleep(ctx, pause)
		}
	}()
	return l
}

// Has makes no query.
func (l *List) Has(key string) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, found := l.known[key]
	return found
}

// Add notes that something is spent, until it would have expired. It waits for the disk, and not for the database.
func (l *List) Add(key string, expires time.Time) {
	if l == nil || !time.Now().Before(expires) {
		return
	}
	l.mu.Lock()
	if _, found := l.known[key]; !found {
		l.known[key], l.unsaved = tombstone{time.Now(), expires}, true
	}
	l.mu.Unlock()
	l.save()
	wakeup.Signal(l.added)
}

// save leaves a failure to the next round.
func (l *List) save() {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	if !l.unsaved || l.life.Err() != nil { // by then the folder may be another host's
		l.mu.Unlock()
		return
	}
	known := maps.Clone(l.known)
	l.unsaved = false
	l.mu.Unlock()
	if disk.WriteJSON(l.file, filepath.Dir(l.file), known) != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.unsaved = true
	}
}

// round leaves what fails to the next.
func (l *List) round(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, roundLimit)
	defer cancel()
	stored, err := l.values.List(ctx, prefix)
	known, surplus := l.takeIn(stored)
	if l.save(); err != nil {
		return
	}
	for key, t := range known {
		if stored[prefix+key].Version == 0 {
			data, _ := json.Marshal(t) // a tombstone always encodes
			_ = l.values.Put(ctx, prefix+key, 0, data, max(time.Until(t.Expires), 1))
		}
	}
	for _, key := range surplus {
		if value := stored[prefix+key]; value.Version != 0 {
			_ = l.values.Delete(ctx, prefix+key, value.Version)
		}
	}
}

// takeIn returns all that is known then, and the keys that there is no room for.
func (l *List) takeIn(stored map[string]fleet.Value) (known map[string]tombstone, surplus []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for key, value := range stored {
		key = strings.TrimPrefix(key, prefix)
		if t, found := l.known[key]; !found && json.Unmarshal(value.Data, &t) == nil && now.Before(t.Expires) {
			l.known[key], l.unsaved = t, true
		}
	}
	maps.DeleteFunc(l.known, func(_ string, t tombstone) bool { return !now.Before(t.Expires) })
	byKind := map[string][]string{}
	for key := range l.known {
		kind, _, _ := strings.Cut(key, "/")
		byKind[kind] = append(byKind[kind], key)
	}
	for _, keys := range byKind {
		if len(keys) > maxKept {
			slices.SortFunc(keys, func(a, b string) int {
				return cmp.Or(l.known[b].Made.Compare(l.known[a].Made), cmp.Compare(a, b))
			})
			surplus = append(surplus, keys[maxKept:]...)
		}
	}
	for _, key := range surplus {
		delete(l.known, key)
	}
	return maps.Clone(l.known), surplus
}
