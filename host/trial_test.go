package host_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
)

func TestExamplesNeverRunARegisteredPlugin(t *testing.T) {
	dir := t.TempDir()
	s := startWith(t, host.Options{Settings: host.Settings{Dirs: []string{dir}, ManualScan: true}})
	s.tool("base", "", s.noting("base"))
	must(t, os.Mkdir(filepath.Join(dir, "a"), 0o755))
	for name, text := range map[string]string{
		"manifest.json": `{"name": "a", "version": "1", "command": ["true"], "dependencies": ["base"], "test_on_reload": true}`,
		"examples.json": `[{"tool": "base/run"}]`,
	} {
		must(t, os.WriteFile(filepath.Join(dir, "a", name), []byte(text), 0o644))
	}
	err := s.Reload(t.Context(), "a", host.ReloadOptions{})
	if err == nil || !strings.Contains(err.Error(), `need "base", which is registered in code`) {
		t.Errorf("got %v", err)
	}
	s.wantNotes()
}
