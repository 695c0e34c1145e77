package loader

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/loader/internal/launch"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

// oldFields goes, with the line that embeds it in Loader and the line that reads it in newStarter.
type oldFields struct{ throwaway bool }

// New is replaced by Open.
func New(state *store.Store) *Loader {
	l := &Loader{launcher: new(launch.Launcher), system: sync.OnceValue(sandbox.Probe)}
	l.Dir, l.Records, l.Versions, l.Copies = state.Parts()
	return l
}

// Throwaway is replaced by Spec.Throwaway.
func (l *Loader) Throwaway() *Loader {
	trial := *l
	trial.throwaway = true
	return &trial
}

// Look is replaced by ReadFolder.
func Look(dir string, previous *Folder) *Folder { return ReadFolder(dir, previous) }

// Matters is replaced by AffectedBy.
func (f *Folder) Matters(path string) bool { return f.AffectedBy(path) }

// Stored is replaced by Manifest.
func (l *Loader) Stored(digest, shownDir string) (*manifest.Manifest, error) {
	return l.Manifest(digest, shownDir)
}

// ErrConfigChanged is replaced by ErrChanged.
var ErrConfigChanged = ErrChanged

// ReadConfig is replaced by the argument of EditConfig's edit.
func ReadConfig(dir string) ([]byte, error) {
	return readSettingsFile(filepath.Join(dir, manifest.ConfigFileName))
}

// WriteConfig is replaced by its body.
func WriteConfig(dir string, source []byte) error {
	return EditConfig(dir, func([]byte) ([]byte, error) { return source, nil })
}

// ReplaceConfig is replaced by its body, with ErrChanged for configChanged{}.
func ReplaceConfig(dir string, old, source []byte) error {
	return EditConfig(dir, func(now []byte) ([]byte, error) {
		if !bytes.Equal(now, old) {
			return nil, configChanged{}
		}
		return source, nil
	})
}

// SyntaxChecker is replaced by Loader.CheckSyntax.
type SyntaxChecker struct{ launcher launch.Launcher }

// Check is replaced by Loader.CheckSyntax.
func (c *SyntaxChecker) Check(ctx context.Context, f *Folder) error {
	return (&Loader{launcher: &c.launcher}).CheckSyntax(ctx, f)
}

// Written is replaced by Report, or by Copies.Written of the host's own Loader.
func (l *Loader) Written(name string) []string {
	if l.throwaway {
		return nil
	}
	return l.Copies.Written(name)
}

// SetAside is replaced by Report, or by Copies.SetAside of the host's own Loader.
func (l *Loader) SetAside(name string) []inspect.SetAside {
	if l.throwaway {
		return nil
	}
	return l.setAside(name)
}

// Behind is replaced by Copies.LacksWrites of the host's own Loader.
func (l *Loader) Behind(name string) bool { return !l.throwaway && l.Copies.LacksWrites(name) }

// WouldSetAside is replaced by Report.
func (l *Loader) WouldSetAside(name string, f *Folder) []string {
	if l.throwaway || f.Err != nil {
		return nil
	}
	return l.Copies.WouldSetAside(name, f.tree, programOf(f.Manifest))
}

// NotRestored is replaced by Report.
func (l *Loader) NotRestored(digest, sourceDir string) []string {
	return l.notRestored(digest, sourceDir)
}

// LacksServers is replaced by the field Retryable, and the first result of RetryParts.
func (i *Instance) LacksServers() bool {
	parts, ok := i.backend.(*partsBackend)
	return ok && len(parts.missing()) > 0
}

// Mend is replaced by RetryParts.
func (i *Instance) Mend() error {
	_, trouble := i.RetryParts()
	return trouble
}

// Expected moves to package registry. It returns what a plugin that has not run yet will
// probably declare: for an MCP server, the tools that its manifest names. They have no handlers.
func Expected(m *manifest.Manifest) (expected Declared) {
	if m.MCP != nil {
		for _, tool := range m.Tools {
			if tool.Extra = json.RawMessage("{}"); !tool.RiskDeclared {
				tool.Risk = manifest.RiskMedium
			}
			expected.Tools = append(expected.Tools, tool)
		}
	}
	return expected
}

// Missing moves to package survey. It returns those of the paths that are no directory.
func Missing(dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		info, err := os.Stat(dir)
		return err == nil && info.IsDir()
	})
}
