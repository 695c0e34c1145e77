package registry

import "github.com/plughost/plughost/internal/redact"

// Secrets returns the set of what Scrub removes.
func (r *Registry) Secrets() *redact.Set { return &r.secrets }

// Scrub returns text without the secrets of any plugin.
func (r *Registry) Scrub(text string) string { return r.secrets.Scrub(text) }
