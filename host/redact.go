package host

// Redact makes the host treat the application's own secrets as it does a plugin's:
// logs, errors and confirmations show "[redacted]" for them. Packages agent and
// server do so with their keys and tokens. A text of under eight bytes, such as
// the "none" that stands for a key, is passed over.
func (h *Host) Redact(secrets ...string) {
	const shortest = 8
	for _, secret := range secrets {
		if len(secret) >= shortest {
			h.observer.Secrets.Keep(secret)
		}
	}
}

// Redacted returns text with "[redacted]" for every secret that the host knows,
// and for those given here, however short they are.
func (h *Host) Redacted(text string, secrets ...string) string {
	return h.observer.Secrets.Redact(text, secrets...)
}
