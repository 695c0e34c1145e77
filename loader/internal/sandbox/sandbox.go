// Package sandbox starts programs that can reach only what they are given.
//
// It needs no helper program, so it works in any program that embeds a host.
package sandbox

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Access is what a program may reach besides the system's own files. A path
// covers all below it, and one that does not exist is skipped.
type Access struct {
	Network bool
	// Read may be read and run. Write may also be changed.
	Read, Write []string
}

// Sandbox confines a program as far as the System can.
type Sandbox struct {
	System System
	Access *Access // nil: all that the host may
	Memory int64   // bytes of heap for each process; 0: no limit
	// Unused is what the program maps and leaves empty. The system counts it, so it comes on top of Memory.
	Unused int64
}

// Start starts cmd, which must have a SysProcAttr. A nil Sandbox confines nothing.
func (s *Sandbox) Start(cmd *exec.Cmd) error {
	if s == nil {
		return cmd.Start()
	}
	if s.Memory > 0 && s.System.limitsMemory {
		// Go has no way to set a limit between fork and exec, and after that is too late.
		// Each thread's whole stack counts towards it, and would take 8 MB.
		script := fmt.Sprintf(`ulimit -S -s 2048; ulimit -d %d && exec "$@"`, (s.Memory+s.Unused)>>10)
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", script, "sh", cmd.Path}, cmd.Args[1:])
	}
	if s.Access == nil {
		return cmd.Start()
	}
	return s.System.start(cmd, *s.Access)
}

// Gaps lists what the sandbox asks for and the system cannot enforce, with the reasons.
func (s *Sandbox) Gaps() []string {
	_, gaps := s.restrictions()
	return gaps
}

// String says in one line what is and is not enforced.
func (s *Sandbox) String() string {
	var parts []string
	enforced, gaps := s.restrictions()
	if enforced != nil {
		parts = append(parts, "enforced: "+strings.Join(enforced, ", "))
	}
	if gaps != nil {
		parts = append(parts, "not enforced: "+strings.Join(gaps, ", "))
	}
	return strings.Join(parts, "; ")
}

func (s *Sandbox) restrictions() (enforced, gaps []string) {
	add := func(restriction, obstacle string) {
		if obstacle == "" {
			enforced = append(enforced, restriction)
		} else {
			gaps = append(gaps, restriction+" ("+obstacle+")")
		}
	}
	if s.Access != nil {
		add("files", s.System.filesObstacle())
		add("processes", s.System.processesObstacle())
		if !s.Access.Network {
			add("no network", s.System.networkObstacle())
		}
	}
	if s.Memory > 0 {
		obstacle := needsLinux
		if s.System.limitsMemory {
			obstacle = ""
		}
		add(fmt.Sprintf("memory %.0f MB", float64(s.Memory)/(1<<20)), obstacle)
	}
	return enforced, gaps
}

const needsLinux = "needs Linux"

// System is what a kernel offers. Probe finds it out.
type System struct {
	landlock                          int // the version of its interface; 0 if there is none
	limitsMemory, namespaces, seccomp bool
}

// SystemFiles returns what every confined program may read.
//
// It names parts of /usr and /etc, since applications are kept in /usr/src and
// keys in /etc/ssl/private, and of /proc, which shows every command line.
func SystemFiles() []string {
	files := []string{"/nix/store", "/dev/random", "/dev/urandom"}
	for _, prefix := range []string{"/", "/usr/", "/usr/local/"} {
		for _, name := range []string{"bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include"} {
			files = append(files, prefix+name)
		}
	}
	for _, name := range []string{
		"ld.so.cache", "ld.so.conf", "ld.so.conf.d", "alternatives", "os-release", "mime.types",
		"localtime", "timezone", "locale.alias", "passwd", "group",
		"hosts", "host.conf", "resolv.conf", "nsswitch.conf", "gai.conf", "services", "protocols",
		"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies",
		"pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf",
	} {
		files = append(files, "/etc/"+name)
	}
	return append(files, "/proc/cpuinfo", "/proc/meminfo", "/proc/loadavg", "/proc/stat", "/proc/uptime",
		"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage")
}
