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

	mu      sync.Mutex
	holders map[string]int        // by secret: how many configs and leases have it
	recent  map[string][][]string // by plugin, oldest first
	leases  map[string][]*Lease   // by plugin
}

// Add adds the secrets of one config of a plugin.
func (s *Set) Add(plugin string, secrets []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addLocked(plugin, secrets)
}

// Keep adds a secret that belongs to no plugin, for as long as the Set lasts.
func (s *Set) Keep(secret string) {
	s.Add("/"+secret, []string{secret}) // no plugin has such a name
}

func (s *Set) addLocked(plugin string, secrets []string) {
	if s.holders == nil {
		s.holders, s.recent, s.leases = map[string]int{}, map[string][][]string{}, map[string][]*Lease{}
	}
	if len(secrets) == 0 {
		return
	}
	s.countLocked(secrets, 1)
	configs := s.recent[plugin]
	at := slices.IndexFunc(configs, func(known []string) bool { return slices.Equal(known, secrets) })
	if at >= 0 || len(configs) == recentConfigs {
		at = max(at, 0) // the same one moves to the end, or else the oldest goes
		s.countLocked(configs[at], -1)
		configs = slices.Delete(configs, at, at+1)
	}
	s.recent[plugin] = append(configs, secrets)
	for _, lease := range s.leases[plugin] {
		lease.keepLocked(secrets)
	}
}

func (s *Set) countLocked(secrets []string, change int) {
	for _, secret := range secrets {
		before := s.holders[secret]
		if s.holders[secret] = before + change; before+change == 0 {
			delete(s.holders, secret)
		}
		if before == 0 || before+change == 0 {
			s.matcher.Store(nil)
		}
	}
}

// Forget drops the secrets of a plugin that is gone. Those under a Lease stay until it ends.
func (s *Set) Forget(plugin string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countLocked(slices.Concat(s.recent[plugin]...), -1)
	delete(s.recent, plugin)
}

// Redact returns text without the Set's secrets and those in also. Of the Set's it
// passes over those of under four bytes, which only their own plugin's Lease removes.
func (s *Set) Redact(text string, also ...string) string {
	found := s.current().find(text, maxLayers)
	if len(also) > 0 {
		found = merge(append(found, newMatcher(also).find(text, maxLayers)...))
	}
	return replace(text, found, len(text))
}

func (s *Set) current() *matcher {
	if m := s.matcher.Load(); m != nil {
		return m
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.matcher.Load() == nil {
		m := newMatcher(slices.Collect(maps.Keys(s.holders)))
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
	short := slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return len(secret) >= anchorLength })
	lease := &Lease{set: s, plugin: plugin, short: newMatcher(short), secrets: map[string]bool{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addLocked(plugin, secrets)
	lease.keepLocked(slices.Concat(s.recent[plugin]...))
	s.leases[plugin] = append(s.leases[plugin], lease)
	return lease
}

func (l *Lease) keepLocked(secrets []string) {
	for _, secret := range secrets {
		if !l.secrets[secret] {
			l.secrets[secret] = true
			l.set.countLocked([]string{secret}, 1)
		}
	}
}

// End ends the lease. It is safe to call twice.
func (l *Lease) End() {
	s := l.set
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countLocked(slices.Collect(maps.Keys(l.secrets)), -1)
	clear(l.secrets)
	s.leases[l.plugin] = slices.DeleteFunc(s.leases[l.plugin], func(other *Lease) bool { return other == l })
	if len(s.leases[l.plugin]) == 0 {
		delete(s.leases, l.plugin)
	}
}

// Redact returns the first limit bytes of the instance's text, without secrets.
// It reads on past the limit, so that no secret is cut in two and half shown.
func (l *Lease) Redact(text string, limit int) string {
	found := append(l.set.current().find(text, maxLayers), l.short.find(text, maxLayers)...)
	return replace(text, merge(found), min(limit, len(text)))
}
