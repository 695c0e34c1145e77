package loader

import (
	"fmt"

	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/pathpolicy"
	"github.com/plughost/plughost/loader/internal/sandbox"
)

// Missed is a granted path that has been replaced or has appeared since an
// instance was started, so that only a new process can open it.
type Missed struct {
	Path  string // "" if there is none
	stamp string // differs once any such file has changed again
}

// MayMiss reports whether Missed can ever find anything. It does not touch the disk.
func (i *Instance) MayMiss() bool { return i.reach != nil }

// Missed looks at each granted path. MayMiss must be true. It touches the disk.
func (i *Instance) Missed() (missed Missed) {
	for path, found := range i.reach.Missed {
		missed.Path = path
		missed.stamp += fmt.Sprintln(path, found.Size(), found.ModTime().UnixNano())
	}
	return missed
}

// reach notes what the plugin's granted paths lead to. It is nil if there are none.
func (s starter) reach() *sandbox.Reach {
	m := s.Manifest
	if s.Code != nil || !hasProcess(m) || !s.Sandbox.limitsAccess(m) || !s.loader.system().EnforcesPaths() {
		return nil
	}
	asked, paths := s.Sandbox.askedBy(m), pathpolicy.New(s.SourceDir, s.loader.Dir.Path(), nil)
	read, write := paths.Absolute(asked.Read), paths.Absolute(asked.Write)
	if asked.Network {
		read = append(append(read, "/etc/resolv.conf", "/etc/hosts"), launch.Certificates()...)
	}
	if len(read)+len(write) == 0 {
		return nil
	}
	return sandbox.NewReach(read, write)
}
