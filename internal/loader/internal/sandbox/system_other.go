//go:build !linux

package sandbox

import "os/exec"

// Probe finds that nothing can be enforced.
func Probe() System { return System{noFiles: needsLinux, noNamespaces: needsLinux} }

func (System) start(cmd *exec.Cmd, _ Access) error { return cmd.Start() }
