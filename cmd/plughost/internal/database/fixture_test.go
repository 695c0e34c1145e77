package database

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/pgtest"
)

func noLog() *zerolog.Logger { return new(zerolog.Nop()) }

func tryOpen(t *testing.T, url, dir string) (*DB, error) {
	t.Helper()
	d, err := New(url, noLog)
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return d, d.Open(dir)
}

// openIn also waits until the database answers, which on a busy machine Open may not.
func openIn(t *testing.T, url, dir string) *DB {
	t.Helper()
	d, err := tryOpen(t, url, dir)
	must(t, err)
	answers(t, d)
	return d
}

func open(t *testing.T, url string) *DB {
	t.Helper()
	return openIn(t, url, t.TempDir())
}

func answers(t *testing.T, d *DB) {
	t.Helper()
	until(t, "the database answers", func() bool { return loadErr(t, d) == nil })
}

// onShared runs a test on PostgreSQL, and on PostgreSQL behind PgBouncer.
func onShared(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, pgtest.URL(t))
	})
	t.Run("pgbouncer", func(t *testing.T) {
		t.Parallel()
		test(t, pgtest.Bouncer(t, pgtest.URL(t)))
	})
}

// onAll is onShared, and SQLite, whose URL is "".
func onAll(t *testing.T, test func(t *testing.T, url string)) {
	onShared(t, test)
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
}

func load(t *testing.T, d *DB, known fleet.State) fleet.State {
	t.Helper()
	state, err := d.Load(t.Context(), known)
	must(t, err)
	return state
}

func loadErr(t *testing.T, d *DB) error {
	_, err := d.Load(t.Context(), fleet.State{})
	return err
}

// putting is the change that gives a plugin this data and these files.
func putting(base fleet.State, name, data string, files ...string) fleet.Change {
	record, contents := &fleet.Record{Data: []byte(data)}, map[string]string{}
	for _, content := range files {
		sum := sumOf([]byte(content))
		record.Files, contents[sum] = append(record.Files, sum), content
	}
	return fleet.Change{
		Revision: base.Revision + 1, Records: map[string]*fleet.Record{name: record},
		File: func(sum string) ([]byte, error) { return []byte(contents[sum]), nil },
	}
}

func put(t *testing.T, d *DB, name, data string, files ...string) fleet.State {
	t.Helper()
	base := load(t, d, fleet.State{})
	must(t, d.Commit(t.Context(), base, putting(base, name, data, files...)))
	return load(t, d, base)
}

func hasFile(t *testing.T, d *DB, content string) bool {
	got, err := d.File(t.Context(), sumOf([]byte(content)))
	return err == nil && string(got) == content
}

func until(t *testing.T, description string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", description)
		}
	}
}

// woken takes a wake-up, if one is there.
func woken(wakeUps <-chan struct{}) bool {
	select {
	case <-wakeUps:
		return true
	default:
		return false
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
