package registry

import "github.com/plughost/plughost/internal/redact"

// Secrets returns the set of what Scrub removes.
func (r *Registry) Secrets() *redact.Set { return &r.secrets }

// AddSecrets has Scrub remove these strings from now on.
func (r *Registry) AddSecrets(secrets []string) { r.secrets.Lease("", secrets) }

// Scrub returns text without the secrets of any plugin.
func (r *Registry) Scrub(text string) string { return r.secrets.Scrub(text) }
