package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// If this fails, users' state folders no longer open. Mend the program, not the fixture.
func TestStateFolderOfFormat1Opens(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	fixture := filepath.Join(rig.Root(), "testdata", "state-v1")
	must(t, os.CopyFS(h.Path(".plughost"), os.DirFS(fixture+"/state")))
	must(t, os.CopyFS(h.Path("plugins"), os.DirFS(fixture+"/plugins")))
	h.Start()

	type result struct {
		Code, Label    string
		Calls          int
		Data, Packages []string
	}
	count := func(name string) (got result) {
		h.Call(name+"/count", nil).Result(&got)
		return got
	}
	counter := h.Serving("counter", "3.0.0")
	rig.Equal(t, "pinned", counter.Pinned, true)
	rig.Equal(t, "stack", counter.Stack(), []string{"2.0.0", "1.0.0"})
	rig.Equal(t, "the pinned version", count("counter"),
		result{"3.0.0", "größe 3.0.0", 5, []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0", "3.0.0"}, []string{}})

	h.CLI("rollback", "counter", "--to", "1.0.0")
	oldest := count("counter")
	rig.Equal(t, "the oldest version", []string{oldest.Code, oldest.Label}, []string{"1.0.0", "größe 1.0.0"})
	rig.Equal(t, "its packages", oldest.Packages, []string{"hello"})

	h.CLI("reload", "counter")
	rig.Equal(t, "the folder's version", count("counter").Code, "4.0.0")

	h.InState("sleeper", "disabled")
	h.CLI("enable", "sleeper")
	rig.Equal(t, "the enabled plugin", count("sleeper"), result{"1.0.0", "größe 1.0.0", 2, []string{"1.0.0", "1.0.0"}, []string{}})
	rig.Equal(t, "its stack, which a new kind of digest would push", h.Status("sleeper").Stack(), nil)
}
