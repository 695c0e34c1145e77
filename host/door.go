package host

import (
	"encoding/json"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
)

// This file has what a door needs beside a [Task], to take input from callers
// whom it does not trust and to answer them.

// CheckOutsideEvent returns a Denied error if event is one of the host's own,
// whose hooks trust that it really happened. Only the program that embeds the host
// may emit those, so a door that lets others name an event must ask here first.
func CheckOutsideEvent(event string) error { return hostevent.CheckOutside(event) }

// CheckJSON says whether a door can safely decode text, which its error calls what.
// Text with more than maxValues values, which decoded take many times their size,
// is TooLarge. Text that parsers would read differently, as with a repeated key,
// is Invalid. Errors of syntax are left for the decoder to find.
func CheckJSON(what string, text json.RawMessage, maxValues int) error {
	if jsondoc.CountValues(text) > maxValues {
		return wire.Errorf(TooLarge, "%s is over the limit of %d JSON values", what, maxValues)
	}
	if !json.Valid(text) {
		return nil
	}
	if err := jsondoc.Ambiguity(text); err != nil {
		return wire.Errorf(Invalid, "in %s, %v", what, err)
	}
	return nil
}

// Disambiguate returns valid JSON in a form that all parsers read alike, as
// [Task.Emit] demands. The last of a repeated key stays, and a broken character
// becomes U+FFFD. It is for what cannot be refused, such as a model's response.
func Disambiguate(text json.RawMessage) json.RawMessage { return jsondoc.Disambiguate(text) }

// WithoutOutput returns err less the last output of a plugin's process. That is
// part of the plugin's log and may tell of anyone's calls, so it is for admins alone.
func WithoutOutput(err error) error { return redact.WithoutOutput(err) }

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
