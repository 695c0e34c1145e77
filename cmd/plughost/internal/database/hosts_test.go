package database

import (
	"fmt"
	"os"
	"testing"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
)

func listed(t *testing.T, d *DB) (lines []string) {
	t.Helper()
	hosts, err := d.Hosts(t.Context())
	must(t, err)
	for _, h := range hosts {
		line := fmt.Sprint(h.Name, " at ", h.Revision)
		if h.Self {
			line += ", self"
		}
		if h.Silent {
			line += ", silent"
		}
		lines = append(lines, line)
	}
	return lines
}

func report(t *testing.T, d *DB, name string, revision int64) {
	t.Helper()
	d.SetName(name)
	must(t, d.Report(t.Context(), inspect.Host{Revision: revision}))
}

func idOf(d *DB) string {
	id, _ := d.Self()
	return id
}

func TestReports(t *testing.T) {
	onAll(t, func(t *testing.T, url string) {
		b := open(t, url)
		report(t, b, "b", 1)
		report(t, b, "b", 2)
		equal(t, "hosts", listed(t, b), []string{"b at 2, self"})
		if url == "" {
			return
		}
		a := open(t, url)
		report(t, a, "a", 1)
		equal(t, "hosts", listed(t, b), []string{"a at 1", "b at 2, self"})

		pgtest.Exec(t, url, `UPDATE plughost_hosts SET seen = seen - interval '11 s', report = '{"revision": 7}' WHERE name = 'a'`)
		equal(t, "hosts", listed(t, b), []string{"a at 7, silent", "b at 2, self"})
		report(t, a, "a", 1)
		equal(t, "hosts after an unchanged report, which is not sent", listed(t, b), []string{"a at 7", "b at 2, self"})

		pgtest.Exec(t, url, `UPDATE plughost_hosts SET seen = seen - interval '61 min' WHERE name = 'a'`)
		equal(t, "hosts", listed(t, b), []string{"b at 2, self"})
		must(t, b.postgres.sweepOnce(t.Context()))
		equal(t, "rows", pgtest.Query[int](t, url, `SELECT count(*) FROM plughost_hosts`), 1)
		report(t, a, "a", 1)
		must(t, b.Close())
		equal(t, "hosts", listed(t, a), []string{"a at 1, self"})

		pgtest.Exec(t, url, `UPDATE plughost_hosts SET seen = seen - interval '11 s'`)
		successor := open(t, url)
		report(t, successor, "a", 3)
		equal(t, "hosts once a new one has the silent one's name", listed(t, successor), []string{"a at 3, self"})
	})
}

func TestAnIDOutlastsARestartButNotACopy(t *testing.T) {
	t.Parallel()
	url, dir, copied := pgtest.URL(t), t.TempDir(), t.TempDir()
	first := openIn(t, url, dir)
	id := idOf(first)
	must(t, first.Close())
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	original := openIn(t, url, dir)
	equal(t, "the id after a restart", idOf(original), id)
	equal(t, "a copy has the same id", idOf(openIn(t, url, copied)) == id, false)

	clone := openIn(t, url, dir) // as from a snapshot of the disk
	report(t, original, "original", 1)
	report(t, clone, "clone", 1)
	report(t, original, "original", 1)
	equal(t, "hosts", listed(t, clone), []string{"clone at 1, self", "original at 1"})
}
