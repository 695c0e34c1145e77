package host

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/wire"
)

// Config returns a plugin's config in force, with each secret as "[redacted]".
func (h *Host) Config(name string) (json.RawMessage, error) {
	config, _, err := h.ConfigWithRevision(name)
	return config, err
}

// ConfigWithRevision is [Host.Config] with a revision for [ConfigOptions]. That
// changes with the config, with its file, and when the host is restarted.
func (h *Host) ConfigWithRevision(name string) (config json.RawMessage, revision string, err error) {
	return h.reconciler.Config(name)
}

// ConfigOptions are the options of [Host.PatchConfig] and [Host.ReplaceConfig].
type ConfigOptions struct {
	// Revision, if set, makes the edit a Conflict unless the config still has it.
	Revision string
}

// SavedConfig says what became of an edit that was saved.
type SavedConfig struct {
	// Config and Revision are those of [Host.ConfigWithRevision] after the edit.
	// They are empty if no config is in force.
	Config   json.RawMessage `json:"config,omitempty"`
	Revision string          `json:"-"`
	// InForce says that the plugin serves with the edit. If not, Reason says why.
	InForce bool   `json:"in_force"`
	Reason  string `json:"reason,omitempty"`
	// Failed says that the plugin should serve with it, but its folder does not
	// load. It is false for a plugin that is idle, disabled or blocked.
	Failed bool `json:"failed,omitempty"`
}

// Err returns a Conflict if s has Failed, and otherwise nil.
func (s SavedConfig) Err() error {
	if !s.Failed {
		return nil
	}
	return wire.Errorf(Conflict, "the config is saved, but is not in force: %s", s.Reason)
}

// PatchConfig applies a JSON Patch to the config as [Host.Config] shows it. It
// checks the result, changes those values and nothing else in config.json, and
// waits for the effect. After an [Error] the file is as it was. If ctx ends once
// the file is written, the wait ends, and the edit stands unless the plugin refuses it.
func (h *Host) PatchConfig(ctx context.Context, name string, patch []byte, options ConfigOptions) (SavedConfig, error) {
	return h.editConfig(ctx, name, configedit.ParsePatch, patch, options)
}

// ReplaceConfig is [Host.PatchConfig] with what differs between [Host.Config] and
// source. A secret given as "[redacted]" keeps its value. A source with no
// value in it is Invalid: {} removes every setting.
func (h *Host) ReplaceConfig(ctx context.Context, name string, source []byte, options ConfigOptions) (SavedConfig, error) {
	return h.editConfig(ctx, name, configedit.ParseReplacement, source, options)
}

// SetConfig is [Host.ReplaceConfig] followed by [SavedConfig.Err].
func (h *Host) SetConfig(ctx context.Context, name string, source []byte) error {
	saved, err := h.ReplaceConfig(ctx, name, source, ConfigOptions{})
	if err != nil {
		return err
	}
	return saved.Err()
}

func (h *Host) editConfig(ctx context.Context, name string, parse func([]byte) (configedit.Edit, error), source []byte, options ConfigOptions) (SavedConfig, error) {
	edit, err := parse(source)
	if err != nil {
		return SavedConfig{}, &Error{Code: Invalid, Message: err.Error(), Plugin: name}
	}
	saved, err := h.reconciler.EditConfig(ctx, name, edit, options.Revision)
	if err != nil {
		return SavedConfig{}, err
	}
	return SavedConfig{Config: saved.Config, Revision: saved.Revision, InForce: saved.Reason == "", Reason: saved.Reason, Failed: saved.Failed}, nil
}
