// Package pgtest gives tests real PostgreSQL databases. They skip unless
// PLUGHOST_TEST_DATABASE names a server, as it does under scripts/with-postgres.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Variable holds the URL of a server on which tests may make databases and roles.
const Variable = "PLUGHOST_TEST_DATABASE"

const patience = time.Minute

// Need skips the test unless there is a server, and returns its URL.
func Need(t testing.TB) string {
	t.Helper()
	server := os.Getenv(Variable)
	if server == "" {
		t.Skip("needs PostgreSQL: run the tests through scripts/with-postgres, or set " + Variable)
	}
	return server
}

// URL returns that of a new, empty database, which is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	server, name := Need(t), Name()
	Exec(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)") })
	return Edit(t, server, func(u *url.URL) { u.Path = "/" + name })
}

// Name returns a new name for a database or a role.
func Name() string { return "plughost_test_" + strings.ToLower(rand.Text()[:12]) }

// Edit returns a URL with some part changed.
func Edit(t testing.TB, address string, change func(*url.URL)) string {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	change(u)
	return u.String()
}

// Exec runs statements in the database at a URL.
func Exec(t testing.TB, address, statements string) {
	t.Helper()
	must(t, connected(address, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statements)
		return err
	}))
}

// Query returns the one value that a query selects.
func Query[T any](t testing.TB, address, query string) (value T) {
	t.Helper()
	must(t, connected(address, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query, pgx.QueryExecModeSimpleProtocol).Scan(&value)
	}))
	return value
}

func connected(address string, work func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience) // the test's has ended by its cleanup
	defer cancel()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return work(ctx, conn)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Lock keeps all others from a table, until the test ends or unlock is called.
func Lock(t testing.TB, address, table string) (unlock func()) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	unlock = func() { _ = conn.Close(context.Background()) } // which ends the transaction in any case
	t.Cleanup(unlock)
	if _, err := conn.Exec(t.Context(), "BEGIN; LOCK TABLE "+table); err != nil {
		t.Fatal(err)
	}
	return unlock
}
