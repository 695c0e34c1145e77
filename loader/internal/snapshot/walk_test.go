package snapshot

import (
	"os"
	"strings"
	"testing"
)

// The walk starts just below the limit, as making that many files takes too long.
func TestTooManyFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b~", "c", "d"} {
		if err := os.WriteFile(dir+"/"+name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	w, err := list(&Snapshot{limits: localLimits, ignores: func(string) bool { return false }}, dir)
	if err != nil {
		t.Fatal(err)
	}
	w.entries = localLimits.Entries - 2
	err = w.visitDir(position{tree: w.version})
	if err == nil || !strings.Contains(err.Error(), `more than 250000 files and folders (reached at "d")`) {
		t.Errorf("got %v", err)
	}
}
