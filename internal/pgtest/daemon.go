package pgtest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A daemon is a program that answers at a PostgreSQL URL.
type daemon struct {
	t       testing.TB
	dir     string
	user    *syscall.Credential // neither program runs as root
	url     string
	args    []string
	process *os.Process
	exited  chan struct{}
}

func newDaemon(t testing.TB) *daemon {
	t.Helper()
	dir, err := os.MkdirTemp("", "plughost-pg-") // another user cannot reach the test's own
	must(t, err)
	d := &daemon{t: t, dir: dir}
	t.Cleanup(func() {
		d.end(syscall.SIGQUIT)
		os.RemoveAll(dir)
	})
	if os.Getuid() == 0 {
		nobody, err := user.Lookup("nobody")
		must(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		d.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		must(t, os.Chown(dir, uid, gid))
	}
	return d
}

func (d *daemon) command(name string, args ...string) *exec.Cmd {
	d.t.Helper()
	cmd := exec.Command(Program(d.t, name), args...)
	cmd.Dir, cmd.SysProcAttr = d.dir, &syscall.SysProcAttr{Credential: d.user}
	return cmd
}

// Program finds one of PostgreSQL's programs, also where Debian keeps them off the
// path. If there is none it skips the test, or fails it when CI=true.
func Program(t testing.TB, name string) string {
	t.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	for _, candidate := range append(append([]string{name}, debian...), "/usr/sbin/"+name) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

// Start runs the program, and waits until it answers.
func (d *daemon) Start() {
	d.t.Helper()
	log, err := os.Create(filepath.Join(d.dir, "log"))
	must(d.t, err)
	defer log.Close()
	cmd := d.command(d.args[0], d.args[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	must(d.t, cmd.Start())
	exited := make(chan struct{})
	d.process, d.exited = cmd.Process, exited
	go func() {
		cmd.Wait()
		close(exited)
	}()
	timeout := time.After(patience)
	for connected(d.url, func(ctx context.Context, conn *pgx.Conn) error { return conn.Ping(ctx) }) != nil {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-timeout:
		}
		text, _ := os.ReadFile(log.Name())
		d.t.Fatalf("%s did not start:\n%s", d.args[0], text)
	}
}

func (d *daemon) end(signal os.Signal) {
	if d.process == nil {
		return
	}
	if d.args[0] == "pgbouncer" { // it takes SIGQUIT differently from release to release
		signal = os.Kill
	}
	d.process.Signal(signal)
	<-d.exited
	d.process = nil
}

// FreePort returns a loopback port that nothing listens on, for a program that cannot pick its own.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
