package redact

// Scrub is replaced by [Set.Redact].
func (s *Set) Scrub(text string) string { return s.Redact(text) }

// Scrub is replaced by [Lease.Redact].
func (l *Lease) Scrub(text string, limit int) string { return l.Redact(text, limit) }
