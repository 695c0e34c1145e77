package database

import (
	"crypto/rand"
	"errors"
	"testing"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
)

func BenchmarkSQLite(b *testing.B)   { measure(b, "") }
func BenchmarkPostgres(b *testing.B) { measure(b, pgtest.URL(b)) }

func measure(b *testing.B, url string) {
	d, err := New(url, noLog)
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close()
	ctx, state := b.Context(), fleet.State{}
	load := func() (err error) {
		state, err = d.Load(ctx, state)
		return err
	}
	if err := errors.Join(d.Open(b.TempDir()), load()); err != nil {
		b.Fatal(err)
	}
	run := func(name string, work func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := work(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	upload := make([]byte, 64<<20)
	rand.Read(upload)
	run("Commit64MiB", func() error {
		upload[0]++
		return errors.Join(d.Commit(ctx, state, putting(state, "a", "{}", string(upload))), load())
	})
	run("File64MiB", func() error {
		_, err := d.File(ctx, state.Records["a"].Files[0])
		return err
	})
	run("LoadUnchanged", load)
	run("ReportUnchanged", func() error { return d.Report(ctx, inspect.Host{}) })
}
