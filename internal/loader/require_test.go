package loader

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

func TestRequireRefusesWhatCannotBeEnforced(t *testing.T) {
	state, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close()
	l := New(state)
	l.runtimes.probe.Do(func() {}) // leaves a system that cannot limit memory
	m, dir := &manifest.Manifest{Name: "p", MemoryLimit: 64 << 20}, t.TempDir()+"/p"
	if err := l.Permit(Sandbox{}, m, dir, nil); err != nil {
		t.Errorf("without require: %v", err)
	}
	if err := l.Permit(Sandbox{Require: true}, m, dir, nil); err == nil || !strings.Contains(err.Error(), "cannot enforce: memory 64 MB") {
		t.Errorf("with require: got %v, want a refusal that names the memory limit", err)
	}
}
