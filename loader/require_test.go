package loader

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/loader/internal/sandbox"
	"github.com/plughost/plughost/manifest"
)

func TestWhatCannotBeEnforcedIsRefused(t *testing.T) {
	l, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	l.system = func() sandbox.System { return sandbox.System{} } // it can enforce nothing
	m, dir := &manifest.Manifest{Name: "p", MemoryLimit: 64 << 20}, t.TempDir()+"/p"
	for _, require := range []bool{false, true} {
		if err := l.Permit(Sandbox{Require: require}, m, dir, nil); err == nil || !strings.Contains(err.Error(), "memory 64 MB") {
			t.Errorf("require is %t: got %v, want a refusal that names the memory limit", require, err)
		}
		if err := l.Permit(Sandbox{Require: require, AllowUnenforced: true}, m, dir, nil); err != nil {
			t.Errorf("require is %t, with allow_unenforced: %v", require, err)
		}
	}
}
