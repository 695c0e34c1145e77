package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A harness has the programs to measure, and undoes what a benchmark has set up.
type harness struct {
	rounds int
	window time.Duration // how long a variant is measured in one round

	work string // keeps programs and peers from one run to the next
	undo []func() error
}

func newHarness() (*harness, error) {
	if _, err := os.Stat("programs/ours"); err != nil {
		return nil, errors.New("run it in the folder bench")
	}
	work, err := filepath.Abs(".work")
	if err != nil {
		return nil, err
	}
	hn := &harness{work: work}
	return hn, hn.build(".", "./programs/ours", "./programs/theirs")
}

// build strips its programs, as the host does with a Go plugin.
func (hn *harness) build(dir string, packages ...string) error {
	args := []string{"go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", hn.program("") + "/"}
	_, err := output(dir, append(args, packages...)...)
	return err
}

func (hn *harness) program(name string) string { return filepath.Join(hn.work, "bin", name) }

// nodePeers returns the node_modules with the peers that run on Node.
func (hn *harness) nodePeers() (string, error) {
	dir, err := hn.install("npm", "package.json", "npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund")
	return filepath.Join(dir, "node_modules"), err
}

// pythonPeers returns the folder with the peers that run on Python.
func (hn *harness) pythonPeers() (string, error) {
	return hn.install("pip", "requirements.txt", "python3", "-m", "pip", "install", "--upgrade", "--target", ".", "-r", "requirements.txt")
}

// install runs a package manager on a list of pinned peers, unless it has done so already.
func (hn *harness) install(name, list string, command ...string) (dir string, err error) {
	dir = filepath.Join(hn.work, name)
	pins, err := os.ReadFile(filepath.Join("peers", list))
	if err != nil {
		return "", err
	}
	if installed, _ := os.ReadFile(filepath.Join(dir, "installed")); bytes.Equal(installed, pins) {
		return dir, nil
	}
	fmt.Fprintln(os.Stderr, "installing peers with", name)
	if err := writeFiles(dir, files{list: string(pins)}); err != nil {
		return "", err
	}
	if _, err := output(dir, command...); err != nil {
		return "", err
	}
	return dir, writeFiles(dir, files{"installed": string(pins)})
}

// files are contents by relative path.
type files map[string]string

func writeFiles(dir string, contents files) error {
	for name, content := range contents {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// folder returns a temporary folder that holds contents.
func (hn *harness) folder(contents files) (string, error) {
	dir, err := os.MkdirTemp("", "plughost-bench-")
	if err != nil {
		return "", err
	}
	hn.onCleanUp(func() error { return os.RemoveAll(dir) })
	return dir, writeFiles(dir, contents)
}

// spawn starts a program, which runs until cleanUp.
func (hn *harness) spawn(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	hn.onCleanUp(func() error {
		err := syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		_ = cmd.Wait() // it may report the signal
		return err
	})
	return nil
}

func (hn *harness) onCleanUp(undo func() error) { hn.undo = append(hn.undo, undo) }

func (hn *harness) cleanUp() (err error) {
	for _, undo := range slices.Backward(hn.undo) {
		err = errors.Join(err, undo())
	}
	hn.undo = nil
	return err
}

// perRound returns a variant that sets up anew in each round, in a harness of its own.
func (hn *harness) perRound(name string, measure func(*harness) (float64, error)) variant {
	return variant{name, func() (float64, error) {
		round := &harness{window: hn.window, work: hn.work}
		value, err := measure(round)
		return value, errors.Join(err, round.cleanUp())
	}}
}

func output(dir string, command ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return printed, nil
}

// await repeats try until it succeeds, for at most a minute.
func await(try func() error) error {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := try(); err == nil || time.Since(start) > time.Minute {
			return err
		}
	}
}
