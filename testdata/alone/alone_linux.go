package alone

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const insideVariable = "ALONE_TEST"

// Run runs body in a new process of the test binary, in a Namespace. It must
// be all that a top-level test does.
func Run(t *testing.T, body func(*Namespace)) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		body(&Namespace{t})
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=8m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		unavailable(t, err)
	case strings.Contains(string(output), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Fatalf("%v\n%s", err, output)
	}
}

// Disk mounts an empty file system of that many bytes on dir, until the test ends.
func (n *Namespace) Disk(dir string, size int) {
	n.t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		n.t.Fatal(err)
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d", size)); err != nil {
		unavailable(n.t, err)
	}
	n.t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}

// Limit sets one of the namespace's own limits, such as max_inotify_watches.
func (n *Namespace) Limit(name string, value int) {
	n.t.Helper()
	if err := os.WriteFile("/proc/sys/user/"+name, fmt.Append(nil, value), 0); err != nil {
		unavailable(n.t, err)
	}
}

func unavailable(t *testing.T, reason error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("user namespaces are unavailable: %v", reason)
	}
	t.Skipf("user namespaces are unavailable: %v", reason)
}
