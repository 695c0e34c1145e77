package sandbox

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespaces hide other processes from a program, and end its descendants with
// it. No user is mapped into them, so the program keeps the host's identity
// towards files, but has no capabilities, even if the host runs as root.
const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWIPC

// Probe asks the kernel what it can enforce. That takes one short process.
func Probe() System {
	system := System{landlock: landlockVersion(), limitsMemory: true}
	system.seccomp = onDisposableThread(func() error {
		return cmp.Or(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), system.applySeccomp(Access{}))
	}) == nil
	probe := exec.Command("/bin/sh", "-c", ":")
	probe.Env = []string{}
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces | unix.CLONE_NEWNET}
	system.namespaces = probe.Run() == nil
	return system
}

// Each obstacle says what the system lacks for one restriction, or is "".

func (s System) filesObstacle() string {
	switch {
	case s.landlock < landlockTruncate:
		return "needs Linux 6.2 or later with Landlock turned on"
	case s.landlock < landlockUnixSockets && !s.seccomp:
		return "needs seccomp on amd64 or arm64, to close Unix sockets"
	}
	return ""
}

func (s System) processesObstacle() string {
	if s.namespaces || s.landlock >= landlockScopes && s.seccomp {
		return ""
	}
	return "needs user namespaces, or Linux 6.12 or later with Landlock and seccomp"
}

func (s System) networkObstacle() string {
	if s.namespaces || s.seccomp {
		return ""
	}
	return "needs user namespaces, or seccomp on amd64 or arm64"
}

// start confines one thread of the host, and forks from there: the program
// inherits the thread's limits, and the thread is thrown away.
func (s System) start(cmd *exec.Cmd, access Access) error {
	if s.namespaces {
		cmd.SysProcAttr.Cloneflags = namespaces
		if !access.Network {
			cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWNET
		}
	}
	return onDisposableThread(func() error {
		if err := s.restrictThread(access); err != nil {
			return fmt.Errorf("confine it: %v", err) // not %w: the program is not at fault
		}
		return cmd.Start()
	})
}

func (s System) restrictThread(access Access) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if s.landlock > 0 {
		if err := applyLandlock(s.landlock, access); err != nil {
			return fmt.Errorf("landlock: %w", err)
		}
	}
	if s.seccomp {
		if err := s.applySeccomp(access); err != nil {
			return fmt.Errorf("seccomp: %w", err)
		}
	}
	if !s.namespaces {
		var none [2]unix.CapUserData
		return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
	}
	return nil
}

// onDisposableThread runs f on a thread that ends afterwards: Go ends the
// thread of a goroutine that returns without unlocking it.
func onDisposableThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- f()
			return
		}
		// The main thread never ends. While it is held here, the next try gets another.
		defer runtime.UnlockOSThread()
		result <- onDisposableThread(f)
	}()
	return <-result
}
