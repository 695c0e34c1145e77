//go:build amd64 || arm64

package e2e

import (
	"net"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// startAsInAContainer starts a host that can make no user namespace, and lacks
// some system calls. The filter is on the test's own thread, which ends with it.
func startAsInAContainer(t *testing.T, h *rig.Host, lacking ...uint32) {
	const load, jump, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{{Code: load}}
	for _, call := range append(lacking, unix.SYS_CLONE3) {
		filter = append(filter, unix.SockFilter{Code: jump | unix.BPF_JEQ, K: call, Jf: 1}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)})
	}
	filter = append(filter, []unix.SockFilter{
		{Code: jump | unix.BPF_JEQ, K: unix.SYS_CLONE, Jf: 3},
		{Code: load, K: 16}, // the flags
		{Code: jump | unix.BPF_JSET, K: unix.CLONE_NEWUSER, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}...)
	runtime.LockOSThread()
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
	h.Start()
}

// dialler is a confined probe that can try the network, and keep notes beside itself.
func dialler(name string, network bool) rig.Plugin {
	return rig.Plugin{
		Name: name, Manifest: rig.M{"permissions": rig.M{"network": network}},
		Tools: []rig.M{{"name": "dial"}, {"name": "proxy"}, {"name": "jot"}}, Code: `
import os, plughost, socket
on_load = None
def dial(ctx, args):
    try:
        with socket.socket(type=getattr(socket, args["kind"])) as s:
            s.connect(("127.0.0.1", args["port"]))
            s.send(b"x")
    except OSError as error:
        raise plughost.ToolError(error.strerror)
def proxy(ctx, args):
    return os.environ.get("HTTPS_PROXY", "")
def jot(ctx, args):
    with open("jottings", "a") as file:
        file.write("x")
    return Path("jottings").read_text()
`}
}

func loopbackPort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}

func TestNetworkIsClosedWithoutNamespaces(t *testing.T) {
	t.Parallel()
	h := rig.New(t, dialler("offline", false), dialler("online", true))
	h.Set("sandbox.allow_unenforced", true)
	startAsInAContainer(t, h, unix.SYS_LANDLOCK_CREATE_RULESET) // which leaves only seccomp
	h.Serving("offline", "1.0.0")
	h.Serving("online", "1.0.0")
	port := loopbackPort(t)
	for _, kind := range []string{"SOCK_STREAM", "SOCK_DGRAM"} {
		h.Call("offline/dial", rig.M{"kind": kind, "port": port}).Fails("tool_error", "Permission denied")
	}
	h.Call("online/dial", rig.M{"kind": "SOCK_STREAM", "port": port}).OK()
	rig.Contains(t, confinementOf(h, "offline"), "enforced: no network; not enforced: files")
}

func TestConfinedPluginKeepsItsWritesAndGetsNoNeedlessProxy(t *testing.T) {
	t.Parallel()
	h := rig.New(t, dialler("offline", false), dialler("online", true))
	h.Set("sandbox.allow_unenforced", true)
	h.Env = append(h.Env, "HTTPS_PROXY=http://me:password@127.0.0.1:1")
	h.Start()
	rig.Contains(t, h.Call("offline/proxy", nil).Body, `""`)
	rig.Contains(t, h.Call("online/proxy", nil).Body, "127.0.0.1:1")

	h.Call("offline/jot", nil).OK()
	h.Restart()
	rig.Contains(t, h.Call("offline/jot", nil).Body, `"xx"`)
}

func TestPluginThatCannotBeConfinedIsBlocked(t *testing.T) {
	t.Parallel()
	h := rig.New(t, dialler("offline", false), rig.Plugin{Name: "free"})
	startAsInAContainer(t, h, unix.SYS_SECCOMP, unix.SYS_LANDLOCK_CREATE_RULESET)
	h.Serving("free", "1.0.0")
	rig.Contains(t, h.InState("offline", "blocked").Error, "cannot enforce", "no network", "allow_unenforced: true")

	h.Set("sandbox.allow_unenforced", true)
	pid := h.Serving("offline", "1.0.0").PID
	rig.Contains(t, confinementOf(h, "offline"), "not enforced", "no network")
	h.Call("offline/dial", rig.M{"kind": "SOCK_STREAM", "port": loopbackPort(t)}).OK()

	h.Set("sandbox.allow_unenforced", false)
	h.InState("offline", "blocked")
	h.Ended(pid)
}
