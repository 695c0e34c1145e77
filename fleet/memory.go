package fleet

import (
	"bytes"
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
)

// Memory has [Values] for the hosts of one process, as in a test. The zero value is ready for use.
type Memory struct {
	mu       sync.Mutex
	values   map[string]expiring
	version  int64
	watchers map[chan struct{}]string // to its prefix
}

type expiring struct {
	Value
	expires time.Time // zero for never
}

// lock also drops what has expired.
func (m *Memory) lock() (unlock func()) {
	m.mu.Lock()
	if m.values == nil {
		m.values, m.watchers = map[string]expiring{}, map[chan struct{}]string{}
	}
	now := time.Now()
	maps.DeleteFunc(m.values, func(_ string, v expiring) bool { return !v.expires.IsZero() && !now.Before(v.expires) })
	return m.mu.Unlock
}

// Get implements [Values].
func (m *Memory) Get(_ context.Context, key string) (Value, error) {
	defer m.lock()()
	v := m.values[key]
	return Value{bytes.Clone(v.Data), v.Version}, nil
}

// List implements [Values].
func (m *Memory) List(_ context.Context, prefix string) (map[string]Value, error) {
	defer m.lock()()
	found := map[string]Value{}
	for key, v := range m.values {
		if strings.HasPrefix(key, prefix) {
			found[key] = Value{bytes.Clone(v.Data), v.Version}
		}
	}
	return found, nil
}

// Put implements [Values].
func (m *Memory) Put(_ context.Context, key string, version int64, data []byte, lifetime time.Duration) error {
	defer m.lock()()
	if m.values[key].Version != version {
		return ErrStale
	}
	m.version++
	v := expiring{Value: Value{bytes.Clone(data), m.version}}
	if lifetime != 0 {
		v.expires = time.Now().Add(lifetime)
	}
	m.values[key] = v
	m.wake(key)
	return nil
}

// Delete implements [Values].
func (m *Memory) Delete(_ context.Context, key string, version int64) error {
	defer m.lock()()
	if v, found := m.values[key]; !found || v.Version != version {
		return ErrStale
	}
	delete(m.values, key)
	m.wake(key)
	return nil
}

// Watch implements [Values].
func (m *Memory) Watch(ctx context.Context, prefix string) <-chan struct{} {
	defer m.lock()()
	changed := make(chan struct{}, 1)
	m.watchers[changed] = prefix
	context.AfterFunc(ctx, func() {
		defer m.lock()()
		delete(m.watchers, changed)
	})
	return changed
}

func (m *Memory) wake(key string) {
	for changed, prefix := range m.watchers {
		if strings.HasPrefix(key, prefix) {
			wakeup.Signal(changed)
		}
	}
}
