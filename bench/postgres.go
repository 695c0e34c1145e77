package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
)

const needServer = "run it through ../scripts/with-postgres --measure"

// A database is a new one, on a server of this machine that has no other work.
type database struct {
	name   string
	url    url.URL
	admin  *pgx.Conn // to another database, so that it is not counted
	server int       // the process whose children serve the connections
}

func (hn *harness) database() (*database, error) {
	address := os.Getenv("PLUGHOST_TEST_DATABASE")
	parsed, err := url.Parse(address)
	if address == "" || err != nil {
		return nil, errors.New("PLUGHOST_TEST_DATABASE holds no URL: " + needServer)
	}
	ctx := context.Background()
	db := &database{name: "plughost_bench_" + strings.ToLower(rand.Text()[:12]), url: *parsed}
	db.url.Path = "/" + db.name
	if db.admin, err = pgx.Connect(ctx, address); err != nil {
		return nil, err
	}
	hn.onCleanUp(func() error { return db.admin.Close(ctx) })
	run := func(statement string) error {
		_, err := db.admin.Exec(ctx, statement)
		return err
	}
	if err := run("CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT FROM pg_stat_statements"); err != nil {
		return nil, fmt.Errorf("%w: %s", err, needServer)
	}
	backend, err := processStat(int(db.admin.PgConn().PID()))
	if err != nil || backend.Comm != "postgres" {
		return nil, errors.New("the server's processes are not on this machine: " + needServer)
	}
	db.server = backend.PPID
	hn.onCleanUp(func() error { return run("DROP DATABASE IF EXISTS " + db.name + " WITH (FORCE)") })
	return db, run("CREATE DATABASE " + db.name)
}

// bouncer starts PgBouncer with its default pool of 20, and returns the database's URL through it.
func (hn *harness) bouncer(db *database) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	through, server := db.url, db.admin.Config()
	through.Host = listener.Addr().String()
	listener.Close()
	login := "user=" + server.User
	if server.Password != "" {
		login += " password=" + server.Password
	}
	dir, err := hn.folder(files{"pgbouncer.ini": fmt.Sprintf(`[databases]
%s = host=%s port=%d %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
max_client_conn = 6000
`, db.name, server.Host, server.Port, login, through.Port())})
	if err != nil {
		return "", err
	}
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	cmd := exec.Command(program, filepath.Join(dir, "pgbouncer.ini"))
	if os.Getuid() == 0 { // it refuses to run as root
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	if err := hn.spawn(cmd); err != nil {
		return "", err
	}
	return through.String(), await(func() error {
		conn, err := pgx.Connect(context.Background(), through.String())
		if err != nil {
			return err
		}
		return conn.Close(context.Background())
	})
}

// A usage is what the server has done in some time, or up to some moment.
type usage struct{ seconds, statements, transactions, walBytes, cpuSeconds float64 }

// less returns u without a multiple of another usage.
func (u usage) less(other usage, times float64) usage {
	return usage{
		u.seconds - other.seconds*times, u.statements - other.statements*times, u.transactions - other.transactions*times,
		u.walBytes - other.walBytes*times, u.cpuSeconds - other.cpuSeconds*times,
	}
}

func (db *database) usage() (u usage, err error) {
	err = db.admin.QueryRow(context.Background(), `SELECT extract(epoch FROM now()),
		(SELECT coalesce(sum(calls), 0) FROM pg_stat_statements(false) WHERE dbid = datid),
		xact_commit + xact_rollback, pg_current_wal_insert_lsn() - '0/0'
		FROM pg_stat_database WHERE datname = $1`, db.name).Scan(&u.seconds, &u.statements, &u.transactions, &u.walBytes)
	if err != nil {
		return u, err
	}
	processes, err := procfs.AllProcs()
	for _, process := range processes {
		stat, err := process.Stat()
		if err == nil && (stat.PID == db.server || stat.PPID == db.server) && stat.PID != int(db.admin.PgConn().PID()) {
			const ticks = 100 // in a second
			u.cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticks
		}
	}
	return u, err
}

// during returns what the server does while work runs, and the most connections that it has meanwhile.
func (db *database) during(work func() error) (used usage, connections int, err error) {
	before, err := db.usage()
	if err != nil {
		return used, 0, err
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		var now int
		if err := db.admin.QueryRow(context.Background(), `SELECT numbackends FROM pg_stat_database WHERE datname = $1`, db.name).Scan(&now); err != nil {
			return used, 0, errors.Join(err, <-done)
		}
		connections = max(connections, now)
		select {
		case <-time.After(200 * time.Millisecond):
		case failed := <-done:
			after, err := db.usage()
			return after.less(before, 1), connections, errors.Join(failed, err)
		}
	}
}
