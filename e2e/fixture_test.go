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
	h := startOn(t, "state-v1")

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
	h.Restart()
	rig.Contains(t, h.CLI("journal", "--outcome", "rolled_back,gap")+h.CLI("calls"), "it was rolled back", "(by admin)", "counter/count")

	h.CLI("reload", "counter")
	rig.Equal(t, "the folder's version", count("counter").Code, "4.0.0")

	h.InState("sleeper", "disabled")
	h.CLI("enable", "sleeper")
	rig.Equal(t, "the enabled plugin", count("sleeper"), result{"1.0.0", "größe 1.0.0", 2, []string{"1.0.0", "1.0.0"}, []string{}})
	rig.Equal(t, "its stack, which a new kind of digest would push", h.Status("sleeper").Stack(), nil)
}

func TestStateFolderOfAKilledReleaseOpens(t *testing.T) {
	t.Parallel()
	h := startOn(t, "state-e842839")
	tell := func(name string) (text string) {
		h.Call(name+"/tell", nil).Result(&text)
		return text
	}
	ledger := h.Serving("Ledger", "2.0.0")
	rig.Equal(t, "pinned", ledger.Pinned, true)
	rig.Equal(t, "stack", ledger.Stack(), []string{"1.0.0"})
	rig.Equal(t, "the pinned version", tell("Ledger"), "2.0.0, größe 2.0.0, words 2.0.0, call 4")
	h.CLI("rollback", "Ledger")
	rig.Equal(t, "the oldest version", tell("Ledger"), "1.0.0, größe 1.0.0, words 1.0.0, call 5")
	h.CLI("reload", "Ledger")
	rig.Equal(t, "the folder's version", tell("Ledger"), "3.0.0, größe 3.0.0, words 3.0.0, call 6")

	h.Refused("picky", "this config will not do")
	rig.Equal(t, "a config that was refused", tell("picky"), "accepted")
	h.Serving("locker", "1.0.0")
	rig.Equal(t, "a config that only failed to start", tell("locker"), "second")
}

func TestStateFolderWithADeployedPluginOpens(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	// Each of the two would make up for the other if that no longer opened.
	for _, lost := range []string{"", "fleet.db", "fleet"} {
		h := rig.New(t)
		must(t, os.CopyFS(h.Path(".plughost"), os.DirFS(filepath.Join(rig.Root(), "testdata", "state-fleet-v1", "state"))))
		if lost != "" {
			h.Remove(".plughost/" + lost)
			h.Remove(".plughost/versions")
		}
		h.Start()
		tell := func() (text string) {
			h.Call("tax/tell", nil).Result(&text)
			return text
		}
		tax := h.Serving("tax", "2.0.0")
		rig.Equal(t, "pin and stack", []any{tax.Pinned, tax.Stack()}, []any{true, []string{"1.0.0"}})
		rig.Contains(t, h.CLI("show", "tax"), "wrong rates")
		rig.Equal(t, "the pinned version", tell(), "2.0.0, größe 2.0.0, rate 7, call 5")
		h.CLI("rollback", "tax")
		rig.Equal(t, "the oldest version", tell(), "1.0.0, größe 1.0.0, rate 19, call 6")
		h.CLI("reload", "tax")
		rig.Equal(t, "the rejected version", tell(), "3.0.0, größe 3.0.0, rate 7, call 7")
		h.Stop()
	}
}

// startOn starts a host on the plugins and the state of a fixture.
func startOn(t *testing.T, fixture string) *rig.Host {
	rig.Need(t, "python3")
	h := rig.New(t)
	dir := filepath.Join(rig.Root(), "testdata", fixture)
	must(t, os.CopyFS(h.Path(".plughost"), os.DirFS(dir+"/state")))
	must(t, os.CopyFS(h.Path("plugins"), os.DirFS(dir+"/plugins")))
	h.Start()
	return h
}
