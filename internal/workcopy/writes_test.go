package workcopy_test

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

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/testdata/statetest"
)

// treeOf makes a tree of files, by path.
func treeOf(t testing.TB, files map[string]string) *versions.Tree {
	tree := &versions.Tree{Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files))), Source: t.TempDir()}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		dir := versions.Entry{Path: filepath.Dir(path), Kind: versions.Directory}
		if dir.Path != "." && !slices.Contains(tree.Entries, dir) {
			tree.Entries = append(tree.Entries, dir)
		}
		tree.Entries = append(tree.Entries, versions.Entry{Path: path, Kind: versions.File, Size: int64(len(files[path])), Sum: sha256.Sum256([]byte(files[path]))})
		statetest.Write(t, tree.Source+"/"+path, files[path])
	}
	return tree
}

func checkOut(t testing.TB, s *statetest.Folder, digest string) *workcopy.Copy {
	t.Helper()
	c, err := s.Copies.Checkout(t.Context(), workcopy.Request{Name: "a", Digest: digest})
	statetest.Must(t, err)
	return c
}

// texts returns the text of each file at or below root.
func texts(t testing.TB, root string) map[string]string {
	found := map[string]string{}
	statetest.Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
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
	trees := []*versions.Tree{
		treeOf(t, map[string]string{"a": "1", "dir/b": "1", "db": "1"}),
		treeOf(t, map[string]string{"a": "2", "dir/b": "1", "new/c": "2"}),
		treeOf(t, map[string]string{"dir": "3", "db": "3"}),
	}
	s, plugins := statetest.Open(t, t.TempDir()), 0
	for _, tree := range trees {
		statetest.Put(t, s, tree)
	}
	rapid.Check(t, func(r *rapid.T) {
		plugins++
		name, expected := fmt.Sprint("p", plugins), map[string]bool{}
		start := func() *workcopy.Copy {
			c, err := s.Copies.Checkout(t.Context(), workcopy.Request{Name: name, Digest: trees[rapid.IntRange(0, 2).Draw(r, "version")].Digest})
			if err != nil {
				r.Fatal(err)
			}
			return c
		}
		running := []*workcopy.Copy{start()}
		for step := range 16 {
			i := rapid.IntRange(0, len(running)-1).Draw(r, "process")
			path := running[i].Dir + "/" + rapid.SampledFrom([]string{"a", "dir", "dir/b", "new/c", "new/d", "db", "db-wal"}).Draw(r, "path")
			word := fmt.Sprintf("word%d.", step)
			switch action := rapid.SampledFrom([]string{"append", "replace", "append", "delete", "overlap", "end", "kill"}).Draw(r, "action"); action {
			case "overlap":
				running = append(running, start())
			case "kill":
				s = statetest.Reopen(t, s)
				running = []*workcopy.Copy{start()}
			case "end":
				running[i].Release()
				if running = slices.Delete(running, i, i+1); len(running) == 0 {
					running = append(running, start())
				}
			default:
				if _, err := os.Lstat(path); err == nil && action != "append" {
					for _, text := range texts(t, path) {
						maps.DeleteFunc(expected, func(word string, _ bool) bool { return strings.Contains(text, word) })
					}
					statetest.Must(t, os.RemoveAll(path))
				}
				if action != "delete" && appendTo(path, word) == nil {
					expected[word] = true
				}
			}
		}
		for _, c := range running {
			c.Release()
		}
		last := start()
		defer last.Release()
		found := fmt.Sprint(texts(t, last.Dir))
		for _, aside := range s.Copies.SetAside(name) {
			found += fmt.Sprint(texts(t, aside.KeptAt))
		}
		for word := range expected {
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
func TestKillWhileWritesAreMoved(t *testing.T) {
	if job := strings.Fields(os.Getenv("CYCLE_VERSIONS")); len(job) > 0 {
		s := statetest.Open(t, os.Getenv("CYCLE_IN"))
		fmt.Println("open")
		for {
			checkOut(t, s, job[rand.IntN(len(job))]).Release()
		}
	}
	seeds := func(text string) map[string]string {
		files := map[string]string{"deleted": text, "db": text}
		for i := range 30 {
			files[fmt.Sprint("seeds/", i)] = text
		}
		return files
	}
	s, sameSeeds := statetest.Open(t, t.TempDir()), seeds("1")
	sameSeeds["code"] = "new"
	var digests []string
	for _, files := range []map[string]string{seeds("1"), sameSeeds, seeds("2"), {"code": "alone"}} {
		digests = append(digests, statetest.Put(t, s, treeOf(t, files)))
	}
	c := checkOut(t, s, digests[0])
	for i := range 30 {
		statetest.Write(t, fmt.Sprint(c.Dir, "/seeds/", i), "changed")
		statetest.Write(t, fmt.Sprint(c.Dir, "/new", i), "created")
	}
	statetest.Write(t, c.Dir+"/db-wal", "log")
	for _, name := range []string{"trip", "trip-journal", "trip-journal-wal"} { // they only look like sidecars
		statetest.Write(t, c.Dir+"/"+name, name)
	}
	statetest.Must(t, os.Remove(c.Dir+"/deleted"))
	want := texts(t, c.Dir)

	for round := range 25 {
		c.Release()
		statetest.Must(t, s.Dir.Close())
		host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		host.Env = append(os.Environ(), "CYCLE_IN="+s.Dir.Path(), "CYCLE_VERSIONS="+strings.Join(digests, " "))
		output, err := host.StdoutPipe()
		statetest.Must(t, err)
		statetest.Must(t, host.Start())
		_, _ = bufio.NewReader(output).ReadString('\n')
		time.Sleep(rand.N(40 * time.Millisecond))
		statetest.Must(t, host.Process.Kill())
		if _ = host.Wait(); host.ProcessState.Exited() {
			t.Fatal("the host ended by itself")
		}

		s = statetest.Open(t, s.Dir.Path())
		c = checkOut(t, s, digests[0])
		if got := texts(t, c.Dir); !maps.Equal(got, want) || s.Copies.SetAside("a") != nil {
			t.Fatalf("after kill %d the copy holds %q, and %q is set aside", round, got, s.Copies.SetAside("a"))
		}
	}
}

func TestCopyWithADamagedBaselineIsSetAsideWhole(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	digest := statetest.Put(t, s, statetest.Version(t, "code", ""))
	c := checkOut(t, s, digest)
	statetest.Write(t, c.Dir+"/notes", "kept")
	c.Release()
	statetest.Write(t, c.Dir+"/../baseline", "damaged")
	statetest.WantText(t, checkOut(t, s, digest).Dir+"/file", "code")
	if aside := s.Copies.SetAside("a"); len(aside) != 1 {
		t.Fatalf("%q is set aside", aside)
	}
	statetest.WantText(t, s.Copies.SetAside("a")[0].KeptAt+"/notes", "kept")
}

func TestFileThatAPowerCutEmptiedIsNoWrite(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	digest := statetest.Put(t, s, statetest.Version(t, "code", "package"))
	file := checkOut(t, s, digest).Dir + "/node_modules/file"
	info, err := os.Stat(file)
	statetest.Must(t, err)
	statetest.Must(t, os.Truncate(file, 0))
	statetest.Must(t, os.Chtimes(file, time.Time{}, info.ModTime()))
	s = statetest.Reopen(t, s)
	statetest.WantText(t, checkOut(t, s, digest).Dir+"/node_modules/file", "package")
}

func TestWritesGoThroughNoLink(t *testing.T) {
	s, outside := statetest.Open(t, t.TempDir()), t.TempDir()
	c := checkOut(t, s, statetest.Put(t, s, statetest.Version(t, "1", "")))
	statetest.Write(t, c.Dir+"/data/notes", "kept")
	c.Release()
	linking := statetest.Version(t, "2", "")
	linking.Entries = append(linking.Entries, versions.Entry{Path: "data", Kind: versions.Link, Target: outside, Sum: sha256.Sum256([]byte(outside))})
	checkOut(t, s, statetest.Put(t, s, linking))
	if aside := s.Copies.SetAside("a"); len(aside) != 1 || statetest.Names(t, outside) != nil {
		t.Fatalf("%q is set aside, and %q is outside", aside, statetest.Names(t, outside))
	}
}

func TestWouldSetAsidePredictsTheNextStart(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	c := checkOut(t, s, statetest.Put(t, s, treeOf(t, map[string]string{"seed": "1", "same": "1"})))
	for _, path := range []string{"seed", "same", "mine", "stray", "dir/mine", "dir/other"} {
		statetest.Write(t, c.Dir+"/"+path, "data")
	}
	next := treeOf(t, map[string]string{"seed": "2", "same": "1", "mine": "2", "stray": "", "dir/mine": "2", "dir/new": "2"})
	predicted := s.Copies.WouldSetAside("a", next, nil)
	c.Release()
	checkOut(t, s, statetest.Put(t, s, next))
	var aside []string
	for _, file := range s.Copies.SetAside("a") {
		aside = append(aside, file.Path)
	}
	if want := []string{"dir/mine", "mine", "seed"}; !slices.Equal(predicted, want) || !slices.Equal(aside, want) {
		t.Errorf("%q was predicted, and %q is set aside", predicted, aside)
	}
}

func TestWrittenIsBounded(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	c := checkOut(t, s, statetest.Put(t, s, statetest.Version(t, "code", "")))
	statetest.Write(t, c.Dir+"/__pycache__/x.pyc", "")
	if written := s.Copies.Written("a"); len(written) > 0 {
		t.Errorf("a disposable file is listed: %q", written)
	}
	for i := range 2 * workcopy.ListLimit {
		statetest.Write(t, fmt.Sprint(c.Dir, "/records/", i), "")
	}
	if written := s.Copies.Written("a"); len(written) != workcopy.ListLimit {
		t.Errorf("%d paths are listed", len(written))
	}
}

// Only a user other than root is held back by modes.
func TestWritesInFoldersThatThePluginClosedAreMoved(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	c := checkOut(t, s, statetest.Put(t, s, statetest.Version(t, "1", "package")))
	statetest.Write(t, c.Dir+"/node_modules/file", "changed in place")
	statetest.Write(t, c.Dir+"/closed/notes", "kept")
	statetest.Must(t, errors.Join(os.Chmod(c.Dir+"/closed", 0o500), os.Chmod(c.Dir+"/node_modules", 0), os.Chmod(c.Dir, 0o500)))
	c.Release()
	c = checkOut(t, s, statetest.Put(t, s, statetest.Version(t, "2", "package")))
	statetest.WantText(t, c.Dir+"/node_modules/file", "changed in place")
	statetest.WantText(t, c.Dir+"/closed/notes", "kept")
	statetest.Must(t, os.Chmod(c.Dir+"/closed", 0o700))
}

// A kill between the move of a log and that of its database leaves a copy like this one.
func TestDatabaseThatAKillPartedFromItsLogIsNotDeleted(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	first := statetest.Put(t, s, treeOf(t, map[string]string{"db": "seed"}))
	second := statetest.Put(t, s, treeOf(t, map[string]string{"db": "seed", "code": "new"}))
	c := checkOut(t, s, first)
	statetest.Write(t, c.Dir+"/db-wal", "log")
	statetest.Must(t, os.Remove(c.Dir+"/db"))
	c.Release()
	if got := texts(t, checkOut(t, s, second).Dir); got["db"] != "seed" || got["db-wal"] != "log" {
		t.Errorf("the copy holds %q", got)
	}
}

func TestDatabaseFollowsItsLogBackAfterAKill(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	first, second := statetest.Put(t, s, treeOf(t, map[string]string{"db": "1"})), statetest.Put(t, s, treeOf(t, map[string]string{"db": "2"}))
	c := checkOut(t, s, first)
	statetest.Write(t, c.Dir+"/db", "rows")
	statetest.Write(t, c.Dir+"/db-wal", "log")
	c.Release()
	checkOut(t, s, second).Release()

	// With its baseline hidden the batch stays, and the test does the half of its return that came before the kill.
	kept := s.Copies.SetAside("a")[0].KeptAt
	baseline := filepath.Join(kept, "..", "..", "baseline")
	statetest.Must(t, os.Rename(baseline, baseline+".hidden"))
	c = checkOut(t, s, first)
	statetest.Must(t, os.Rename(kept+"-wal", c.Dir+"/db-wal"))
	statetest.Must(t, os.Rename(baseline+".hidden", baseline))
	c.Release()

	c = checkOut(t, s, statetest.Put(t, s, treeOf(t, map[string]string{"db": "1", "code": "new"})))
	if got := texts(t, c.Dir); got["db"] != "rows" || got["db-wal"] != "log" || s.Copies.SetAside("a") != nil {
		t.Errorf("the copy holds %q, and %q is set aside", got, s.Copies.SetAside("a"))
	}
}
