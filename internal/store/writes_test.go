package store_test

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/plughost/plughost/internal/store"
)

// shipping makes a tree of files, by path.
func shipping(t testing.TB, files map[string]string) *store.Tree {
	tree := &store.Tree{Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files))), Source: t.TempDir()}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		dir := store.Entry{Path: filepath.Dir(path), Kind: store.Directory}
		if dir.Path != "." && !slices.Contains(tree.Entries, dir) {
			tree.Entries = append(tree.Entries, dir)
		}
		tree.Entries = append(tree.Entries, store.Entry{Path: path, Kind: store.File, Size: int64(len(files[path])), Sum: sha256.Sum256([]byte(files[path]))})
		write(t, tree.Source+"/"+path, files[path])
	}
	return tree
}

func use(t testing.TB, s *store.Store, digest string) *store.Copy {
	t.Helper()
	c, err := s.Checkout(t.Context(), store.Use{Name: "a", Digest: digest})
	must(t, err)
	return c
}

// texts returns the text of each file at or below root.
func texts(t testing.TB, root string) map[string]string {
	found := map[string]string{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var text []byte
			text, err = os.ReadFile(path)
			found[strings.TrimPrefix(path, root+"/")] = string(text)
		}
		return err
	}))
	return found
}

// Whatever the order of starts, writes, ends and kills, a word that no process
// has overwritten or deleted is in the next copy, or is reported as set aside.
func TestNoWrittenByteIsLost(t *testing.T) {
	trees := []*store.Tree{
		shipping(t, map[string]string{"a": "1", "dir/b": "1", "db": "1"}),
		shipping(t, map[string]string{"a": "2", "dir/b": "1", "new/c": "2"}),
		shipping(t, map[string]string{"dir": "3", "db": "3"}),
	}
	s, plugins := open(t, t.TempDir()), 0
	for _, tree := range trees {
		put(t, s, tree)
	}
	rapid.Check(t, func(r *rapid.T) {
		plugins++
		name, owed := fmt.Sprint("p", plugins), map[string]bool{}
		start := func() *store.Copy {
			c, err := s.Checkout(t.Context(), store.Use{Name: name, Digest: trees[rapid.IntRange(0, 2).Draw(r, "version")].Digest})
			if err != nil {
				r.Fatal(err)
			}
			return c
		}
		running := []*store.Copy{start()}
		for step := range 16 {
			i := rapid.IntRange(0, len(running)-1).Draw(r, "process")
			path := running[i].Dir + "/" + rapid.SampledFrom([]string{"a", "dir", "dir/b", "new/c", "new/d", "db", "db-wal"}).Draw(r, "path")
			word := fmt.Sprintf("word%d.", step)
			switch action := rapid.SampledFrom([]string{"append", "replace", "append", "delete", "overlap", "end", "kill"}).Draw(r, "action"); action {
			case "overlap":
				running = append(running, start())
			case "kill":
				s = reopen(t, s)
				running = []*store.Copy{start()}
			case "end":
				running[i].Release()
				if running = slices.Delete(running, i, i+1); len(running) == 0 {
					running = append(running, start())
				}
			default:
				if _, err := os.Lstat(path); err == nil && action != "append" {
					for _, text := range texts(t, path) {
						maps.DeleteFunc(owed, func(word string, _ bool) bool { return strings.Contains(text, word) })
					}
					must(t, os.RemoveAll(path))
				}
				if action != "delete" && appendTo(path, word) == nil {
					owed[word] = true
				}
			}
		}
		for _, c := range running {
			c.Release()
		}
		last := start()
		defer last.Release()
		found := fmt.Sprint(texts(t, last.Dir))
		for _, aside := range s.SetAside(name) {
			found += fmt.Sprint(texts(t, aside.KeptAt))
		}
		for word := range owed {
			if !strings.Contains(found, word) {
				r.Fatalf("%s is not in %s", word, found)
			}
		}
	})
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}

// The test runs itself as a host that changes versions without end.
func TestKillWhileWritesAreCarried(t *testing.T) {
	if job := strings.Fields(os.Getenv("CARRY_FOR_EVER")); len(job) > 0 {
		s := open(t, os.Getenv("CARRY_IN"))
		fmt.Println("open")
		for {
			use(t, s, job[rand.IntN(len(job))]).Release()
		}
	}
	seeds := func(text string) map[string]string {
		files := map[string]string{"doomed": text, "db": text}
		for i := range 30 {
			files[fmt.Sprint("seeds/", i)] = text
		}
		return files
	}
	s, sameSeeds := open(t, t.TempDir()), seeds("1")
	sameSeeds["code"] = "new"
	var digests []string
	for _, files := range []map[string]string{seeds("1"), sameSeeds, seeds("2"), {"code": "alone"}} {
		digests = append(digests, put(t, s, shipping(t, files)))
	}
	c := use(t, s, digests[0])
	for i := range 30 {
		write(t, fmt.Sprint(c.Dir, "/seeds/", i), "changed")
		write(t, fmt.Sprint(c.Dir, "/new", i), "created")
	}
	write(t, c.Dir+"/db-wal", "log")
	for _, name := range []string{"trip", "trip-journal", "trip-journal-wal"} { // they only look like sidecars
		write(t, c.Dir+"/"+name, name)
	}
	must(t, os.Remove(c.Dir+"/doomed"))
	want := texts(t, c.Dir)

	for round := range 25 {
		c.Release()
		must(t, s.Close())
		host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		host.Env = append(os.Environ(), "CARRY_IN="+s.Dir(), "CARRY_FOR_EVER="+strings.Join(digests, " "))
		output, err := host.StdoutPipe()
		must(t, err)
		must(t, host.Start())
		_, _ = bufio.NewReader(output).ReadString('\n')
		time.Sleep(rand.N(40 * time.Millisecond))
		must(t, host.Process.Kill())
		if _ = host.Wait(); host.ProcessState.Exited() {
			t.Fatal("the host ended by itself")
		}

		s = open(t, s.Dir())
		c = use(t, s, digests[0])
		if got := texts(t, c.Dir); !maps.Equal(got, want) || s.SetAside("a") != nil {
			t.Fatalf("after kill %d the copy holds %q, and %q is set aside", round, got, s.SetAside("a"))
		}
	}
}

func TestCopyWithADamagedBaselineIsSetAsideWhole(t *testing.T) {
	s := open(t, t.TempDir())
	digest := put(t, s, version(t, "code", ""))
	c := use(t, s, digest)
	write(t, c.Dir+"/notes", "kept")
	c.Release()
	write(t, c.Dir+"/../baseline", "damaged")
	wantText(t, use(t, s, digest).Dir+"/file", "code")
	if aside := s.SetAside("a"); len(aside) != 1 {
		t.Fatalf("%q is set aside", aside)
	}
	wantText(t, s.SetAside("a")[0].KeptAt+"/notes", "kept")
}

func TestFileThatAPowerCutEmptiedIsNoWrite(t *testing.T) {
	s := open(t, t.TempDir())
	digest := put(t, s, version(t, "code", "package"))
	file := use(t, s, digest).Dir + "/node_modules/file"
	info, err := os.Stat(file)
	must(t, err)
	must(t, os.Truncate(file, 0))
	must(t, os.Chtimes(file, time.Time{}, info.ModTime()))
	s = reopen(t, s)
	wantText(t, use(t, s, digest).Dir+"/node_modules/file", "package")
}

func TestWritesGoThroughNoLink(t *testing.T) {
	s, outside := open(t, t.TempDir()), t.TempDir()
	c := use(t, s, put(t, s, version(t, "1", "")))
	write(t, c.Dir+"/data/notes", "kept")
	c.Release()
	linking := version(t, "2", "")
	linking.Entries = append(linking.Entries, store.Entry{Path: "data", Kind: store.Link, Target: outside, Sum: sha256.Sum256([]byte(outside))})
	use(t, s, put(t, s, linking))
	if aside := s.SetAside("a"); len(aside) != 1 || names(t, outside) != nil {
		t.Fatalf("%q is set aside, and %q is outside", aside, names(t, outside))
	}
}

func TestWouldSetAsideForetellsTheNextStart(t *testing.T) {
	s := open(t, t.TempDir())
	c := use(t, s, put(t, s, shipping(t, map[string]string{"seed": "1", "same": "1"})))
	for _, path := range []string{"seed", "same", "mine", "stray", "dir/mine", "dir/other"} {
		write(t, c.Dir+"/"+path, "data")
	}
	next := shipping(t, map[string]string{"seed": "2", "same": "1", "mine": "2", "stray": "", "dir/mine": "2", "dir/new": "2"})
	foretold := s.WouldSetAside("a", next, nil)
	c.Release()
	use(t, s, put(t, s, next))
	var aside []string
	for _, file := range s.SetAside("a") {
		aside = append(aside, file.Path)
	}
	if want := []string{"dir/mine", "mine", "seed"}; !slices.Equal(foretold, want) || !slices.Equal(aside, want) {
		t.Errorf("%q was foretold, and %q is set aside", foretold, aside)
	}
}

func TestWrittenIsBounded(t *testing.T) {
	s := open(t, t.TempDir())
	c := use(t, s, put(t, s, version(t, "code", "")))
	write(t, c.Dir+"/__pycache__/x.pyc", "")
	if written := s.Written("a"); len(written) > 0 {
		t.Errorf("litter is listed: %q", written)
	}
	for i := range 2 * store.ListLimit {
		write(t, fmt.Sprint(c.Dir, "/records/", i), "")
	}
	if written := s.Written("a"); len(written) != store.ListLimit {
		t.Errorf("%d paths are listed", len(written))
	}
}

// Only a user other than root is held back by modes.
func TestWritesInFoldersThatThePluginClosedAreCarried(t *testing.T) {
	s := open(t, t.TempDir())
	c := use(t, s, put(t, s, version(t, "1", "package")))
	write(t, c.Dir+"/node_modules/file", "changed in place")
	write(t, c.Dir+"/closed/notes", "kept")
	must(t, errors.Join(os.Chmod(c.Dir+"/closed", 0o500), os.Chmod(c.Dir+"/node_modules", 0), os.Chmod(c.Dir, 0o500)))
	c.Release()
	c = use(t, s, put(t, s, version(t, "2", "package")))
	wantText(t, c.Dir+"/node_modules/file", "changed in place")
	wantText(t, c.Dir+"/closed/notes", "kept")
	must(t, os.Chmod(c.Dir+"/closed", 0o700))
}

// A kill between the move of a log and that of its database leaves a copy like this one.
func TestDatabaseThatAKillPartedFromItsLogIsNotDeleted(t *testing.T) {
	s := open(t, t.TempDir())
	first := put(t, s, shipping(t, map[string]string{"db": "seed"}))
	second := put(t, s, shipping(t, map[string]string{"db": "seed", "code": "new"}))
	c := use(t, s, first)
	write(t, c.Dir+"/db-wal", "log")
	must(t, os.Remove(c.Dir+"/db"))
	c.Release()
	if got := texts(t, use(t, s, second).Dir); got["db"] != "seed" || got["db-wal"] != "log" {
		t.Errorf("the copy holds %q", got)
	}
}

func TestDatabaseFollowsItsLogBackAfterAKill(t *testing.T) {
	s := open(t, t.TempDir())
	first, second := put(t, s, shipping(t, map[string]string{"db": "1"})), put(t, s, shipping(t, map[string]string{"db": "2"}))
	c := use(t, s, first)
	write(t, c.Dir+"/db", "rows")
	write(t, c.Dir+"/db-wal", "log")
	c.Release()
	use(t, s, second).Release()

	// With its baseline hidden the batch stays, and the test does the half of its return that came before the kill.
	kept := s.SetAside("a")[0].KeptAt
	baseline := filepath.Join(kept, "..", "..", "baseline")
	must(t, os.Rename(baseline, baseline+".hidden"))
	c = use(t, s, first)
	must(t, os.Rename(kept+"-wal", c.Dir+"/db-wal"))
	must(t, os.Rename(baseline+".hidden", baseline))
	c.Release()

	c = use(t, s, put(t, s, shipping(t, map[string]string{"db": "1", "code": "new"})))
	if got := texts(t, c.Dir); got["db"] != "rows" || got["db-wal"] != "log" || s.SetAside("a") != nil {
		t.Errorf("the copy holds %q, and %q is set aside", got, s.SetAside("a"))
	}
}
