package redact

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// recentConfigs is for how many of a plugin's configs the secrets are kept when
// no process holds them. Its saved state and its files may still have them.
const recentConfigs = 32

// Set holds the secrets of all plugins, since one's secret can turn up in
// another's log. Its zero value is ready, and it is safe for concurrent use.
type Set struct {
	matcher atomic.Pointer[matcher] // nil after a change, until it is needed

	mu     sync.Mutex
	recent map[string][][]string // by plugin, oldest first
	leases map[*Lease]struct{}
}

// Add adds the secrets of one config of a plugin.
func (s *Set) Add(plugin string, secrets []string) {
	if len(secrets) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recent == nil {
		s.recent = map[string][][]string{}
	}
	before := len(s.recent[plugin])
	others := slices.DeleteFunc(s.recent[plugin], func(known []string) bool { return slices.Equal(known, secrets) })
	if len(others) == before {
		s.matcher.Store(nil)
	}
	s.recent[plugin] = append(slices.Delete(others, 0, max(0, len(others)+1-recentConfigs)), secrets)
	for lease := range s.leases {
		if lease.plugin == plugin {
			lease.keepLocked(secrets)
		}
	}
}

// Forget drops the secrets of a plugin that is gone. Those under a Lease stay until it ends.
func (s *Set) Forget(plugin string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recent[plugin] != nil {
		delete(s.recent, plugin)
		s.matcher.Store(nil)
	}
}

// Scrub returns text without secrets. It passes over those of under four bytes,
// which only their own plugin's Lease removes.
func (s *Set) Scrub(text string) string {
	return replace(text, s.current().find(text, maxLayers), len(text))
}

func (s *Set) current() *matcher {
	if m := s.matcher.Load(); m != nil {
		return m
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.matcher.Load() == nil {
		var all []string
		for _, configs := range s.recent {
			all = append(all, slices.Concat(configs...)...)
		}
		for lease := range s.leases {
			all = slices.AppendSeq(all, maps.Keys(lease.secrets))
		}
		slices.Sort(all)
		m := newMatcher(slices.Compact(all))
		m.words = nil
		s.matcher.Store(m)
	}
	return s.matcher.Load()
}

// Lease keeps in a Set all secrets that one running instance may have been
// given, however many configs follow.
type Lease struct {
	set     *Set
	plugin  string
	short   *matcher        // the instance's own secrets that the Set passes over
	secrets map[string]bool // under set.mu
}

// Lease begins a lease for an instance of a plugin that starts with these secrets.
func (s *Set) Lease(plugin string, secrets []string) *Lease {
	s.Add(plugin, secrets)
	short := slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return len(secret) >= anchorLength })
	lease := &Lease{set: s, plugin: plugin, short: newMatcher(short), secrets: map[string]bool{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	lease.keepLocked(secrets)
	lease.keepLocked(slices.Concat(s.recent[plugin]...))
	if s.leases == nil {
		s.leases = map[*Lease]struct{}{}
	}
	s.leases[lease] = struct{}{}
	return lease
}

func (l *Lease) keepLocked(secrets []string) {
	for _, secret := range secrets {
		l.secrets[secret] = true
	}
}

// End ends the lease. It is safe to call twice.
func (l *Lease) End() {
	s := l.set
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.leases, l)
	if len(l.secrets) > 0 {
		s.matcher.Store(nil)
	}
}

// Scrub returns the first limit bytes of the instance's text, without secrets.
// It reads on past the limit, so that no secret is cut in two and half shown.
func (l *Lease) Scrub(text string, limit int) string {
	found := append(l.set.current().find(text, maxLayers), l.short.find(text, maxLayers)...)
	return replace(text, merge(found), min(limit, len(text)))
}
