package sandbox

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const attempts = `
import asyncio, os, resource, socket, sys
secret, unix, port, test = sys.argv[1:]
def attempt(name, f):
    try:
        f()
        print(name)
    except OSError:
        pass
attempt("read", lambda: open(secret))
attempt("truncate", lambda: os.truncate(secret, 0))
attempt("unix", lambda: socket.socket(socket.AF_UNIX).connect(unix))
attempt("tcp", lambda: socket.create_connection(("127.0.0.1", int(port))))
attempt("udp", lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", int(port))))
attempt("signal", lambda: os.kill(int(test), 0))
attempt("limits", lambda: resource.prlimit(int(test), resource.RLIMIT_CORE))
attempt("asyncio", lambda: asyncio.run(asyncio.sleep(0)))
`

// An older or more restricted kernel is played by using less of this one.
func TestLesserSystems(t *testing.T) {
	const python = "/usr/bin/python3"
	actual := Probe()
	if _, err := os.Stat(python); err != nil || actual.landlock < landlockScopes || !actual.namespaces || !actual.seccomp {
		if os.Getenv("CI") == "true" {
			t.Fatal(err, actual)
		}
		t.Skip("needs ", python, ", Landlock 6, seccomp and user namespaces")
	}
	for _, c := range []struct {
		name          string
		system        System
		status, works string
	}{
		{"Linux 6.2", System{landlock: landlockTruncate, namespaces: true, seccomp: true}, "enforced: files, processes, no network", "asyncio"},
		{"container", System{landlock: landlockScopes, seccomp: true}, "enforced: files, processes, no network", "asyncio"},
		{
			"container on Linux 6.2", System{landlock: landlockTruncate, seccomp: true},
			"enforced: files, no network; not enforced: processes", "signal asyncio",
		},
		{
			"no Landlock", System{namespaces: true, seccomp: true},
			"enforced: processes, no network; not enforced: files", "read truncate unix asyncio",
		},
		{"only seccomp", System{seccomp: true}, "enforced: no network; not enforced: files, processes", "read truncate signal asyncio"},
		{"nothing", System{}, "not enforced: files, processes, no network", "read truncate unix tcp udp signal limits asyncio"},
	} {
		t.Run(c.name, func(t *testing.T) {
			secret := filepath.Join(t.TempDir(), "secret")
			if err := os.WriteFile(secret, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			unix := listen(t, "unix", filepath.Join(filepath.Dir(secret), "s"))
			tcp := listen(t, "tcp", "127.0.0.1:0").(*net.TCPAddr)

			var output strings.Builder
			cmd := exec.Command(python, "-I", "-c", attempts, secret, unix.String(), strconv.Itoa(tcp.Port), strconv.Itoa(os.Getpid()))
			cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = &syscall.SysProcAttr{}, &output, &output
			box := &Sandbox{System: c.system, Access: &Access{}}
			if err := box.Start(cmd); err != nil {
				t.Fatal(err)
			}
			err := cmd.Wait()
			if works := strings.Join(strings.Fields(output.String()), " "); err != nil || works != c.works {
				t.Errorf("what works: %q, %v; want %q", works, err, c.works)
			}
			if reasons := regexp.MustCompile(` \(.*?\)`); reasons.ReplaceAllString(box.String(), "") != c.status {
				t.Errorf("the status is %q, want %q", box, c.status)
			}
			if _, err := os.ReadFile(secret); err != nil {
				t.Errorf("the host itself is confined: %v", err)
			}
		})
	}
}

func listen(t *testing.T, network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr()
}
