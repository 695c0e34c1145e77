package versions_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/testdata/alone"
	"github.com/plughost/plughost/testdata/statetest"
)

func TestSweepKeepsWhatIsNamedHeldOrRunning(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	stored := func(code, packages string) string {
		digest := statetest.Put(t, s, statetest.Version(t, code, packages))
		_, err := s.Versions.CacheDir(digest)
		statetest.Must(t, err)
		return digest
	}
	current, past, pending := stored("current", "shared"), stored("past", ""), stored("pending", "")
	held, running := stored("held", "shared"), stored("running", "own")
	stored("unused", "unused too")
	saved := statetest.Serving("a", 1, current)
	saved.Stack, saved.Pending = []record.Version{{Digest: past}}, pending
	statetest.Must(t, s.Records.Save(saved))
	release := s.Versions.Hold(held)
	inUse, err := s.Copies.Checkout(t.Context(), workcopy.Request{Digest: running})
	statetest.Must(t, err)
	statetest.Must(t, s.Sweep())
	statetest.WantStored(t, s, current, past, pending, held, running)

	release()
	inUse.Release()
	statetest.Must(t, s.Records.Save(statetest.Serving("a", 2, current)))
	statetest.Must(t, s.Sweep())
	statetest.Must(t, statetest.Reopen(t, s).Sweep())
	statetest.WantStored(t, s, current)
	for dir, want := range map[string]int{"packages": 1, "cache": 1, "run": 0, "tmp": 0} {
		if got := statetest.Names(t, s.Dir.Path()+"/"+dir); len(got) != want {
			t.Errorf("%s holds %.8q", dir, got)
		}
	}
}

func TestPutMendsAVersionThatLostAPart(t *testing.T) {
	tree := statetest.Version(t, "code", "package")
	for _, part := range []string{
		"versions/" + tree.Digest + "/index.json", "versions/" + tree.Digest + "/files", "packages/" + tree.Packages["node_modules"].Digest,
	} {
		s := statetest.Open(t, t.TempDir())
		statetest.Put(t, s, tree)
		statetest.Must(t, os.RemoveAll(s.Dir.Path()+"/"+part))
		s = statetest.Reopen(t, s)
		_, err := s.Copies.Checkout(t.Context(), workcopy.Request{Digest: tree.Digest})
		statetest.WantError(t, err, "is not in the state folder")
		statetest.WantText(t, statetest.CheckOut(t, s, statetest.Put(t, s, tree))+"/node_modules/file", "package")
	}
}

func TestCancelledPutStoresNothing(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Versions.Put(ctx, statetest.Version(t, "code", ""), statetest.Unchanged); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	statetest.WantStored(t, s)
}

func TestSweepsNeverTakeWhatOthersAreStoring(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	trees := []*versions.Tree{statetest.Version(t, "1", "x"), statetest.Version(t, "2", "x"), statetest.Version(t, "3", "y"), statetest.Version(t, "4", "z"), statetest.Version(t, "5", "")}
	upgrade := func(name string, revision int, tree *versions.Tree) error {
		defer s.Versions.Hold(tree.Digest)()
		if err := s.Versions.Put(t.Context(), tree, statetest.Unchanged); err != nil {
			return err
		}
		c, err := s.Copies.Checkout(t.Context(), workcopy.Request{Name: name, Digest: tree.Digest})
		if err != nil {
			return err
		}
		defer c.Release()
		return s.Records.Save(statetest.Serving(name, uint64(revision), tree.Digest))
	}
	var plugins sync.WaitGroup
	for plugin := range 3 {
		plugins.Go(func() {
			for i := range 30 {
				if err := errors.Join(upgrade(fmt.Sprint("p", plugin), i+1, trees[(i+plugin)%len(trees)]), s.Sweep()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	plugins.Wait()
	statetest.Must(t, s.Sweep())
	statetest.WantStored(t, s, trees[4].Digest, trees[0].Digest, trees[1].Digest)
}

func TestFullDiskRefusesUpgradesButNotRollbacks(t *testing.T) {
	alone.Run(t, func(ns *alone.Namespace) {
		disk := t.TempDir()
		ns.Disk(disk, 32<<20)
		s := statetest.Open(t, disk+"/state")
		program := strings.Repeat("larger than the reserve ", 400_000)
		old, next := statetest.Version(t, program, "package"), statetest.Version(t, "next", "")
		statetest.Put(t, s, old)

		ns.Fill(disk + "/filler")
		statetest.WantError(t, s.Versions.Put(t.Context(), next, statetest.Unchanged), s.Dir.Path(), "is full")
		statetest.Put(t, s, old)

		ns.Fill(disk + "/filler")
		statetest.Must(t, s.Records.Save(statetest.Serving("a", 1, old.Digest)))

		ns.Fill(disk + "/filler")
		s = statetest.Reopen(t, s)
		statetest.Must(t, statedir.Address.Write(s.Dir.Path(), "127.0.0.1:7420"))

		ns.Fill(disk + "/filler")
		saved, err := s.Records.Get("a")
		statetest.Must(t, err)
		running := statetest.CheckOut(t, s, saved.Current.Digest)
		statetest.WantText(t, running+"/file", program)
		statetest.WantText(t, running+"/node_modules/file", "package")
		statetest.WantText(t, running+"/node_modules/../node_modules/file", "package") // as one package finds another

		statetest.Must(t, os.Remove(disk+"/filler"))
		statetest.WantStored(t, s, old.Digest, statetest.Put(t, s, next))
	})
}

// The sweep's list of what is in use is out of date by the time that it deletes.
func TestSweepSparesWhatWasHeldWhileItAsked(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	before, during := statetest.Put(t, s, statetest.Version(t, "1", "x")), statetest.Put(t, s, statetest.Version(t, "2", "y"))
	release := s.Versions.Hold(before)
	statetest.Must(t, s.Versions.Sweep(func() ([]string, error) {
		release()
		s.Versions.Hold(during)()
		return nil, nil
	}))
	statetest.WantStored(t, s, before, during)
	statetest.Must(t, s.Sweep())
	statetest.WantStored(t, s)
}

func TestSweepDeletesNothingWhileTheRecordsCannotBeRead(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	digest := statetest.Put(t, s, statetest.Version(t, "code", ""))
	statetest.Must(t, os.Remove(s.Dir.Path("records")))
	statetest.WantError(t, s.Sweep(), "no version was deleted, because the records cannot be read")
	statetest.WantStored(t, s, digest)
}
