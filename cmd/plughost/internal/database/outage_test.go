package database

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
)

// allFail expects each use of the database to fail with these words.
func allFail(t *testing.T, d *DB, base fleet.State, words string) {
	t.Helper()
	ctx := t.Context()
	fails(t, d.Commit(ctx, base, putting(base, "refused", "{}")), words)
	fails(t, loadErr(t, d), words)
	if d.Shared() {
		fails(t, d.Report(ctx, inspect.Host{}), words)
		fails(t, d.Values().Put(ctx, "refused", 0, nil, 0), words)
		fails(t, d.Write(ctx, func(context.Context, *sql.Tx) error { return nil }), words)
	}
}

func TestAnOutageIsNamedAndEndsByItself(t *testing.T) {
	t.Parallel()
	for words, begin := range map[string]func(*pgtest.Proxy){"the database at 127.0.0.1:": (*pgtest.Proxy).Cut, "does not answer": (*pgtest.Proxy).Drop} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			proxy := pgtest.NewProxy(t, pgtest.URL(t))
			d := open(t, proxy.URL)
			base := put(t, d, "a", "{}")
			begin(proxy)
			fails(t, loadErr(t, d), words)
			until(t, "the outage is known", func() bool { return d.postgres.link.current().Err() != nil })
			allFail(t, d, base, words)
			hosts, err := d.Hosts(t.Context())
			equal(t, "this host is listed, with an error", len(hosts) == 1 && hosts[0].Self && err != nil, true)
			proxy.Mend()
			answers(t, d)
			equal(t, "the revision", put(t, d, "b", "{}").Revision, 2)
		})
	}
}

func TestAHostThatIsCutOffInACommitHoldsNobodyUp(t *testing.T) {
	onShared(t, func(t *testing.T, url string) {
		proxy := pgtest.NewProxy(t, url)
		cut, other := open(t, proxy.URL), open(t, url)
		base := load(t, other, fleet.State{})
		// The record is sent last, with the lock held, and breaks off in the middle.
		proxy.DropAfter(100_000)
		fails(t, cut.Commit(t.Context(), base, putting(base, "lost", strings.Repeat("x", 100_000), "file")), "does not answer")
		state := put(t, other, "kept", "{}", "file")
		equal(t, "revision and records", []int{int(state.Revision), len(state.Records)}, []int{1, 1})
	})
}

func TestHostsThatFindTheDatabaseTogetherMakeOneSchema(t *testing.T) {
	onShared(t, func(t *testing.T, url string) {
		proxy := pgtest.NewProxy(t, url)
		proxy.Cut()
		var hosts []*DB
		for range 3 {
			d, err := tryOpen(t, proxy.URL, t.TempDir())
			must(t, err)
			equal(t, "the secret before joining", d.Secret(), nil)
			hosts = append(hosts, d)
		}
		proxy.Mend()
		var joining sync.WaitGroup
		for _, d := range hosts {
			joining.Go(func() {
				if err := d.postgres.withConn(t.Context(), migrate); err != nil {
					t.Error(err)
				}
			})
		}
		joining.Wait()
		for _, d := range hosts {
			answers(t, d)
			equal(t, "the ID", load(t, d, fleet.State{}).ID, pgtest.Query[string](t, url, `SELECT id FROM plughost_state`))
			equal(t, "the secret", fmt.Sprintf("%064x", d.Secret()), pgtest.Query[string](t, url, `SELECT string_agg(encode(secret, 'hex'), '') FROM plughost_secret`))
		}
	})
}

func TestAHostThatIsTooOldIsShutOut(t *testing.T) {
	onAll(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		d := openIn(t, url, dir)
		base := put(t, d, "a", "{}")
		must(t, d.engine.use(t.Context(), changeLane, queryLimit, func(ctx context.Context, conn *sql.Conn) error {
			_, err := conn.ExecContext(ctx, `UPDATE plughost_schema SET version = 99; ALTER TABLE plughost_state RENAME COLUMN sum TO later`)
			return err
		}))
		const words = "has schema 99, and this plughost knows up to schema 1: upgrade plughost"
		if d.Shared() { // first, while nothing else has found it out
			fails(t, d.Values().Put(t.Context(), "refused", 0, nil, 0), words)
		}
		allFail(t, d, base, words)
		_, err := tryOpen(t, url, dir)
		fails(t, err, words)
	})
}

func TestAMistakeStopsOnlyAHostThatHasNeverJoined(t *testing.T) {
	t.Parallel()
	server, dir := pgtest.NewServer(t), t.TempDir()
	pgtest.Exec(t, server.URL, `CREATE ROLE app LOGIN PASSWORD 'p@ss/w:rd?#%& +å'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`)
	as := func(password, path, query string) string {
		return pgtest.Edit(t, server.URL, func(u *url.URL) { u.User, u.Path, u.RawQuery = url.UserPassword("app", password), path, query })
	}
	const password = "p@ss/w:rd?#%& +å"
	right := as(password, "/postgres", "")
	for address, fix := range map[string]string{
		as("mistyped", "/postgres", ""):              "correct the user and the password",
		as(password, "/none", ""):                    "CREATE DATABASE",
		as(password, "/postgres", "sslmode=require"): "turn TLS on",
		right: "grant it CREATE",
	} {
		_, err := tryOpen(t, address, dir)
		fails(t, err, "database: the database at 127.0.0.1:", fix)
	}

	pgtest.Exec(t, server.URL, `CREATE SCHEMA app AUTHORIZATION app`)
	d := openIn(t, right, dir)
	base, secret := put(t, d, "a", "{}"), d.Secret()
	server.Kill()
	allFail(t, d, base, "the database at 127.0.0.1:")
	must(t, d.Close())
	d, err := tryOpen(t, right, dir)
	must(t, err)
	fails(t, loadErr(t, d), "cannot be reached: connection refused")
	equal(t, "the secret in an outage", d.Secret(), secret)
	server.Start()
	answers(t, d)
	must(t, d.Close())

	d, err = tryOpen(t, as("mistyped", "/postgres", ""), dir)
	must(t, err)
	fails(t, loadErr(t, d), "correct the user and the password")
	_, err = tryOpen(t, as(password, "/none", ""), dir)
	fails(t, err, "CREATE DATABASE")
}
