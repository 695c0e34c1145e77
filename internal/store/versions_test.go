package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/testdata/alone"
)

func TestSweepKeepsWhatIsNamedHeldOrRunning(t *testing.T) {
	s := open(t, t.TempDir())
	stored := func(code, packages string) string {
		digest := put(t, s, version(t, code, packages))
		_, err := s.CacheDir(digest)
		must(t, err)
		return digest
	}
	current, past, pending := stored("current", "shared"), stored("past", ""), stored("pending", "")
	held, running := stored("held", "shared"), stored("running", "own")
	stored("unused", "unused too")
	record := serving("a", current)
	record.Stack, record.Pending = []store.Version{{Digest: past}}, pending
	must(t, s.Save(record))
	release := s.Hold(held)
	inUse, err := s.Checkout(t.Context(), store.Use{Digest: running})
	must(t, err)
	must(t, s.Sweep())
	wantStored(t, s, current, past, pending, held, running)

	release()
	inUse.Release()
	must(t, s.Save(serving("a", current)))
	must(t, s.Sweep())
	must(t, reopen(t, s).Sweep())
	wantStored(t, s, current)
	for dir, want := range map[string]int{"packages": 1, "cache": 1, "run": 0, "tmp": 0} {
		if got := names(t, s.Dir()+"/"+dir); len(got) != want {
			t.Errorf("%s holds %.8q", dir, got)
		}
	}
}

func TestPutMendsAVersionThatLostAPart(t *testing.T) {
	tree := version(t, "code", "package")
	for _, part := range []string{
		"versions/" + tree.Digest + "/index.json", "versions/" + tree.Digest + "/files", "packages/" + tree.Packages["node_modules"].Digest,
	} {
		s := open(t, t.TempDir())
		put(t, s, tree)
		must(t, os.RemoveAll(s.Dir()+"/"+part))
		s = reopen(t, s)
		_, err := s.Checkout(t.Context(), store.Use{Digest: tree.Digest})
		wantError(t, err, "is not in the state folder")
		wantText(t, checkOut(t, s, put(t, s, tree))+"/node_modules/file", "package")
	}
}

func TestCancelledPutStoresNothing(t *testing.T) {
	s := open(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Put(ctx, version(t, "code", ""), unchanged); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantStored(t, s)
}

func TestSweepsNeverTakeWhatOthersAreStoring(t *testing.T) {
	s := open(t, t.TempDir())
	trees := []*store.Tree{version(t, "1", "x"), version(t, "2", "x"), version(t, "3", "y"), version(t, "4", "z"), version(t, "5", "")}
	upgrade := func(name string, tree *store.Tree) error {
		defer s.Hold(tree.Digest)()
		if err := s.Put(t.Context(), tree, unchanged); err != nil {
			return err
		}
		c, err := s.Checkout(t.Context(), store.Use{Name: name, Digest: tree.Digest})
		if err != nil {
			return err
		}
		defer c.Release()
		return s.Save(serving(name, tree.Digest))
	}
	var plugins sync.WaitGroup
	for plugin := range 3 {
		plugins.Go(func() {
			for i := range 30 {
				if err := errors.Join(upgrade(fmt.Sprint("p", plugin), trees[(i+plugin)%len(trees)]), s.Sweep()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	plugins.Wait()
	must(t, s.Sweep())
	wantStored(t, s, trees[4].Digest, trees[0].Digest, trees[1].Digest)
}

func TestFullDiskRefusesUpgradesButNotRollbacks(t *testing.T) {
	alone.Run(t, func(ns *alone.Namespace) {
		disk := t.TempDir()
		ns.Disk(disk, 32<<20)
		s := open(t, disk+"/state")
		program := strings.Repeat("larger than the reserve ", 400_000)
		old, next := version(t, program, "package"), version(t, "next", "")
		put(t, s, old)

		ns.Fill(disk + "/filler")
		wantError(t, s.Put(t.Context(), next, unchanged), s.Dir(), "is full")
		put(t, s, old)

		ns.Fill(disk + "/filler")
		must(t, s.Save(serving("a", old.Digest)))

		ns.Fill(disk + "/filler")
		s = reopen(t, s)
		must(t, store.Address.Write(s.Dir(), "127.0.0.1:7420"))

		ns.Fill(disk + "/filler")
		running := checkOut(t, s, records(t, s)[0].Current.Digest)
		wantText(t, running+"/file", program)
		wantText(t, running+"/node_modules/file", "package")
		wantText(t, running+"/node_modules/../node_modules/file", "package") // as one package finds another

		must(t, os.Remove(disk+"/filler"))
		wantStored(t, s, old.Digest, put(t, s, next))
	})
}
