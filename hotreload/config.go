package hotreload

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/internal/wire"
)

// Config returns a plugin's config in force, without its secrets, and its revision.
func (r *Reconciler) Config(name string) (config json.RawMessage, revision string, err error) {
	v, err := r.configured(name)
	if err != nil {
		return nil, "", err
	}
	return v.shownConfig(), r.revision(v), nil
}

// SharedConfig returns the part of a plugin's config that others may read.
func (r *Reconciler) SharedConfig(name string) (json.RawMessage, error) {
	v, err := r.configured(name)
	if err != nil {
		return nil, err
	}
	return v.inForce.config.Shared, nil
}

func (r *Reconciler) configured(name string) (*view, error) {
	_, v, err := r.published.find(name)
	if err == nil && v.inForce == nil {
		return nil, r.errorf(wire.Conflict, name, "plugin %q has no config in force: %s", name, v.problem)
	}
	return v, err
}

// shownConfig is nil if no config is in force.
func (v *view) shownConfig() json.RawMessage {
	if v.inForce == nil {
		return nil
	}
	return v.secrets.Redact(v.inForce.config.Redacted)
}

// configFile returns the text that an edit changes, or nil if there is none.
func (v *view) configFile() []byte {
	if v.claim == nil {
		return nil
	}
	return v.claim.Config
}

// revision changes with the config in force, and with its file. It is "" if none
// is in force. It is keyed, or guesses at a secret could be tried against it.
func (r *Reconciler) revision(v *view) string {
	if v.inForce == nil {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(r.revisionKey))
	fmt.Fprintf(mac, "%s\n%s\n%s", v.name, v.inForce.config.JSON, v.configFile())
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
