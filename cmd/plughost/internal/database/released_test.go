package database

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/pgtest"
)

// The samples were made by hosts of schema 1, and never change. In each, hello 1.0.0 and
// 2.0.0 have been deployed, and the second rolled back.
const samples = "testdata/schema-1"

func TestEveryLaterReleaseOpensSchema1(t *testing.T) {
	onAll(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		if url == "" {
			sample, err := os.ReadFile(filepath.Join(samples, FileName))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(dir, FileName), sample, 0o600))
		} else {
			restoreSample(t, url)
		}
		d := openIn(t, url, dir)
		hello := load(t, d, fleet.State{}).Records["hello"]
		equal(t, "the number of files", len(hello.Files), 2)
		for _, sum := range hello.Files {
			_, err := d.File(t.Context(), sum)
			must(t, err)
		}
		equal(t, "records", len(put(t, d, "next", "{}", "file").Records), 2)
	})
}

func restoreSample(t *testing.T, url string) {
	sample, err := os.ReadFile(filepath.Join(samples, "postgres.sql"))
	must(t, err)
	pgtest.Exec(t, url, string(sample))
}

// This fails if a released migration is edited, where a new one is needed.
func TestAMigratedDatabaseIsLikeANewOne(t *testing.T) {
	t.Parallel()
	migrated, fresh := pgtest.URL(t), pgtest.URL(t)
	restoreSample(t, migrated)
	shape := func(url string) string {
		open(t, url)
		return pgtest.Query[string](t, url, `SELECT string_agg(line, E'\n' ORDER BY line) FROM (
			SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default) FROM information_schema.columns WHERE table_schema = 'public'
			UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public') AS lines (line)`)
	}
	equal(t, "columns and indexes", shape(migrated), shape(fresh))
}
