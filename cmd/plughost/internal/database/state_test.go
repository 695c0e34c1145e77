package database

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/pgtest"
)

func TestCommits(t *testing.T) {
	onAll(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		d := openIn(t, url, dir)
		wholeOrNotAtAll(t, d)
		filesLastWhileNamed(t, d)
		others := []*DB{d, d, d}
		if url != "" {
			others = []*DB{d, open(t, url), open(t, url)}
		}
		noneIsLost(t, others)
		last := load(t, d, fleet.State{})
		must(t, d.Close())
		equal(t, "the state after a restart", load(t, openIn(t, url, dir), fleet.State{}), last)
	})
}

func wholeOrNotAtAll(t *testing.T, d *DB) {
	empty := load(t, d, fleet.State{})
	const data = "{\"it's\": \"\\ $1 å\"}\x00\xff"
	first := put(t, d, "o'dd $2", data)
	equal(t, "records", first.Records, map[string]fleet.Record{"o'dd $2": {Data: []byte(data)}})
	equal(t, "it has an ID, and revision 1", first.ID != "" && first.Revision == 1, true)
	equal(t, "a wake-up", woken(d.Changed()), true)
	equal(t, "a commit on an old base", d.Commit(t.Context(), empty, putting(empty, "b", "{}", "lost")), fleet.ErrStale)

	change := putting(first, "b", "{}", "lost", "also lost")
	bring, calls := change.File, 0
	change.File = func(sum string) ([]byte, error) {
		if calls++; calls == 2 {
			return nil, os.ErrNotExist
		}
		return bring(sum)
	}
	equal(t, "a file that cannot be read", d.Commit(t.Context(), first, change), os.ErrNotExist)
	change.File = func(string) ([]byte, error) { return []byte("other"), nil }
	fails(t, d.Commit(t.Context(), first, change), "has another sum")
	equal(t, "the state", load(t, d, fleet.State{}), first)
	equal(t, "a file is left", hasFile(t, d, "lost") || hasFile(t, d, "also lost"), false)
}

func filesLastWhileNamed(t *testing.T, d *DB) {
	large := strings.Repeat("0123456", partSize*9/7)
	put(t, d, "a", "1", large, "shared", "")
	put(t, d, "b", "1", "shared")
	equal(t, "the files are there", hasFile(t, d, large) && hasFile(t, d, ""), true)
	base := load(t, d, fleet.State{})
	must(t, d.Commit(t.Context(), base, fleet.Change{Revision: base.Revision + 10, Records: map[string]*fleet.Record{"a": nil}}))
	equal(t, "large, shared", []bool{hasFile(t, d, large), hasFile(t, d, "shared")}, []bool{false, true})
	next := load(t, d, base)
	equal(t, "revision, records, and those of the base", []int{int(next.Revision - base.Revision), len(next.Records), len(base.Records)}, []int{10, 2, 3})
}

func noneIsLost(t *testing.T, hosts []*DB) {
	var writers sync.WaitGroup
	for _, d := range hosts {
		writers.Go(func() {
			for done := 0; done < 4; {
				base, err := d.Load(t.Context(), fleet.State{})
				if err == nil {
					count := string(base.Records["count"].Data) + "x"
					err = d.Commit(t.Context(), base, putting(base, "count", count, count))
				}
				if err == nil {
					done++
				} else if !errors.Is(err, fleet.ErrStale) {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	count := string(load(t, hosts[0], fleet.State{}).Records["count"].Data)
	equal(t, "the count", len(count), 4*len(hosts))
	equal(t, "its file is there", hasFile(t, hosts[0], count), true)
}

func TestARestoredDatabaseIsNotTakenForTheKnownOne(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	proxy := pgtest.NewProxy(t, url)
	d := open(t, proxy.URL)
	large := strings.Repeat("x", 100_000)
	put(t, d, "large", large)
	pgtest.Exec(t, url, `CREATE TABLE state AS TABLE plughost_state; CREATE TABLE records AS TABLE plughost_records`)
	lost := put(t, d, "a", "lost")
	pgtest.Exec(t, url, `DELETE FROM plughost_state; INSERT INTO plughost_state TABLE state; DELETE FROM plughost_records; INSERT INTO plughost_records TABLE records`)
	equal(t, "the revision", load(t, d, lost).Revision, 1)

	again := put(t, d, "a", "other")
	equal(t, "the revision", again.Revision, lost.Revision)
	before := proxy.Passed()
	equal(t, "the state", load(t, d, lost), again)
	equal(t, "the unchanged record was fetched", proxy.Passed()-before > int64(len(large)), false)
	equal(t, "a commit on what was lost", d.Commit(t.Context(), lost, putting(lost, "b", "{}")), fleet.ErrStale)

	secret := d.Secret()
	pgtest.Exec(t, url, `DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
	answers(t, d)
	replaced := load(t, d, again)
	equal(t, "a new, empty state", replaced.ID != again.ID && replaced.Revision == 0 && len(replaced.Records) == 0, true)
	equal(t, "the secret is the old one", string(d.Secret()) == string(secret), false)
}

func TestSQLiteHasNoFileUntilTheFirstCommit(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	must(t, os.Mkdir(dir, 0o700))
	listing := func() (names []string) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			info, _ := entry.Info()
			names = append(names, fmt.Sprint(entry.Name(), " ", info.Mode()))
		}
		return names
	}
	d := openIn(t, "", dir)
	equal(t, "the state", load(t, d, fleet.State{}), fleet.State{})
	equal(t, "the folder", listing(), nil)
	equal(t, "it has values or a secret", d.Values() != nil || d.Secret() != nil, false)
	put(t, d, "a", "{}")
	equal(t, "the folder", listing(), []string{"fleet.db -rw-------"})

	must(t, os.WriteFile(filepath.Join(dir, FileName), []byte(strings.Repeat("junk", 100)), 0o600))
	d, err := tryOpen(t, "", dir)
	must(t, err)
	fails(t, loadErr(t, d), "fleet.db is damaged", "move it away")
}
