package pgtest

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Server is a PostgreSQL of one test's own. It takes about a second of CPU to make;
// for an outage alone, a [Proxy] is cheaper.
type Server struct {
	URL string // stays the same over restarts
	*daemon
}

// NewServer starts a server, which is stopped when the test ends.
// Its user postgres needs no password, and any other does.
func NewServer(t testing.TB) *Server {
	t.Helper()
	Need(t)
	d, port := newDaemon(t), FreePort(t)
	data := filepath.Join(d.dir, "data")
	if out, err := d.command("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	must(t, os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"), 0o600))
	d.url = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres", port)
	d.args = []string{"postgres", "-D", data, "-p", fmt.Sprint(port), "-h", "127.0.0.1", "-k", "", "-F", "-c", "shared_buffers=16MB"}
	d.Start()
	return &Server{d.url, d}
}

// Stop shuts the server down cleanly, and ends its sessions.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Kill ends all the server's processes at once, so that its next start is a recovery.
func (s *Server) Kill() { s.end(syscall.SIGQUIT) }

// Bouncer starts a PgBouncer that pools transactions, and returns the URL of a database through it.
func Bouncer(t testing.TB, database string) string {
	t.Helper()
	d, port := newDaemon(t), FreePort(t)
	d.url = Edit(t, database, func(u *url.URL) {
		login := "user=" + u.User.Username()
		if password, ok := u.User.Password(); ok {
			login += " password=" + password
		}
		must(t, os.WriteFile(filepath.Join(d.dir, "pgbouncer.ini"), fmt.Appendf(nil, `[databases]
%s = host=%s port=%s %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, u.Path[1:], u.Hostname(), u.Port(), login, port), 0o644))
		u.Host = fmt.Sprintf("127.0.0.1:%d", port)
	})
	d.args = []string{"pgbouncer", "pgbouncer.ini"}
	d.Start()
	return d.url
}
