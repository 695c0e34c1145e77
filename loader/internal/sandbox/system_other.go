//go:build !linux

package sandbox

import "os/exec"

func Probe() System { return System{} }

func (System) filesObstacle() string     { return needsLinux }
func (System) processesObstacle() string { return needsLinux }
func (System) networkObstacle() string   { return needsLinux }

func (System) start(cmd *exec.Cmd, _ Access) error { return cmd.Start() }
