package hotreload

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/internal/wire"
)

// Config returns a plugin's config in force, without its secrets, and its revision.
func (r *Reconciler) Config(name string) (config json.RawMessage, revision string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.configuredLocked(name)
	if err != nil {
		return nil, "", err
	}
	return e.shownConfig(), e.configRevision(), nil
}

// SharedConfig returns the part of a plugin's config that others may read.
func (r *Reconciler) SharedConfig(name string) (json.RawMessage, error) {
	r.mu.Lock()
	e, err := r.configuredLocked(name)
	if err != nil {
		r.mu.Unlock()
		return nil, err
	}
	rel := e.inForce()
	r.mu.Unlock()
	return rel.manifest.Shared(rel.config), nil
}

func (r *Reconciler) configuredLocked(name string) (*entry, error) {
	e, err := r.findLocked(name)
	if err == nil && e.inForce() == nil {
		return nil, r.errorf(wire.Conflict, e, "plugin %q has no config in force: %v", name, e.refusal())
	}
	return e, err
}

// shownConfig is nil if no config is in force.
func (e *entry) shownConfig() json.RawMessage {
	rel := e.inForce()
	if rel == nil {
		return nil
	}
	return e.edits.secrecy.Conceal(rel.config.Redacted)
}

// configFile returns the text that an edit changes, or nil if there is none.
func (e *entry) configFile() []byte {
	switch {
	case e.code != nil:
		return e.code.source
	case e.claim != nil:
		return e.claim.Config
	}
	return nil
}

// configRevision changes with the config in force, and with its file. It is "" if
// none is in force. It is keyed, or guesses at a secret could be tried against it.
func (e *entry) configRevision() string {
	rel := e.inForce()
	if rel == nil {
		return ""
	}
	if e.edits.key == "" {
		e.edits.key = rand.Text()
	}
	mac := hmac.New(sha256.New, []byte(e.edits.key))
	fmt.Fprintf(mac, "%s\n%s", rel.config.JSON, e.configFile())
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
