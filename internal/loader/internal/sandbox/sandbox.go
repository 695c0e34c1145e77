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
// covers all below it, and one that does not exist is passed over.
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
}

// Start starts cmd, which must have a SysProcAttr. A nil Sandbox confines nothing.
func (s *Sandbox) Start(cmd *exec.Cmd) error {
	if s == nil {
		return cmd.Start()
	}
	if s.Memory > 0 && s.System.limitsMemory {
		// Go has no way to set a limit between fork and exec, and after that is too late.
		// Each thread's whole stack counts towards it, and would take 8 MB.
		script := fmt.Sprintf(`ulimit -S -s 2048; ulimit -d %d && exec "$@"`, s.Memory>>10)
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", script, "sh", cmd.Path}, cmd.Args[1:])
	}
	if s.Access == nil {
		return cmd.Start()
	}
	return s.System.start(cmd, *s.Access)
}

// Gaps lists what the sandbox asks for and the system cannot enforce, with the reasons.
func (s *Sandbox) Gaps() (gaps []string) {
	for _, promise := range s.promises() {
		if promise.obstacle != "" {
			gaps = append(gaps, promise.what+" ("+promise.obstacle+")")
		}
	}
	return gaps
}

// String says in one line what is and is not enforced.
func (s *Sandbox) String() string {
	var kept, parts []string
	for _, promise := range s.promises() {
		if promise.obstacle == "" {
			kept = append(kept, promise.what)
		}
	}
	if kept != nil {
		parts = append(parts, "enforced: "+strings.Join(kept, ", "))
	}
	if gaps := s.Gaps(); gaps != nil {
		parts = append(parts, "not enforced: "+strings.Join(gaps, ", "))
	}
	return strings.Join(parts, "; ")
}

type promise struct{ what, obstacle string }

func (s *Sandbox) promises() (promises []promise) {
	if s.Access != nil {
		promises = append(promises, promise{"files", s.System.filesObstacle()}, promise{"processes", s.System.processesObstacle()})
		if !s.Access.Network {
			promises = append(promises, promise{"no network", s.System.networkObstacle()})
		}
	}
	if s.Memory > 0 {
		limit := promise{what: fmt.Sprintf("memory %.0f MB", float64(s.Memory)/(1<<20))}
		if !s.System.limitsMemory {
			limit.obstacle = needsLinux
		}
		promises = append(promises, limit)
	}
	return promises
}

const needsLinux = "needs Linux"

// System is what a kernel offers. Probe finds it out.
type System struct {
	landlock                          int // the version of its interface; 0 if there is none
	limitsMemory, namespaces, seccomp bool
}
