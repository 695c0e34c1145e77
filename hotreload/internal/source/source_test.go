package source

import (
	"slices"
	"testing"

	"github.com/plughost/plughost/loader"
)

func claimAt(dir string, shadowed ...string) *Claim {
	return &Claim{Folder: &loader.Folder{Dir: dir}, Shadowed: shadowed}
}

func TestTheStrongestSourceWinsAndAWeakerOneComesBack(t *testing.T) {
	strong, weak := NewMemory(func() {}), NewMemory(func() {})
	ranked := Rank(strong, weak)
	want := func(dir string, shadowed ...string) {
		t.Helper()
		claim, changed := ranked.Changes()["a"]
		if !changed || (claim == nil) != (dir == "") || claim != nil && (claim.Dir != dir || !slices.Equal(claim.Shadowed, shadowed)) {
			t.Fatalf("got %+v (changed: %t), want the claim of %q over %q", claim, changed, dir, shadowed)
		}
	}
	weak.Set("a", claimAt("folder", "older"))
	want("folder", "older")
	undo := strong.Set("a", claimAt("code"))
	want("code", "older", "folder")
	undo()
	want("folder", "older")
	weak.Set("a", nil)
	want("")
	if changes := ranked.Changes(); len(changes) > 0 {
		t.Errorf("nothing has changed, but got %v", changes)
	}
}

func TestUndoLeavesALaterClaim(t *testing.T) {
	m := NewMemory(func() {})
	undo := m.Set("a", claimAt("first"))
	m.Set("a", claimAt("second"))
	undo()
	if claim := m.Changes()["a"]; claim == nil || claim.Dir != "second" {
		t.Errorf("got %+v, want the second claim", claim)
	}
}
