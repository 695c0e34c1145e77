package rig

import (
	"context"
	"os/exec"
	"strings"
)

// Output is what a command printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Exit           int
}

// Text returns both streams.
func (o Output) Text() string { return o.Stdout + o.Stderr }

// Exec runs any program in the working folder, with plughost on its path.
func (h *Host) Exec(name string, args ...string) Output {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Dir, h.Env, &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil || strings.Contains(stderr.String(), raceReport) {
		h.t.Fatalf("%s %q: %v\n%s%s", name, args, err, &stdout, &stderr)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Exit: cmd.ProcessState.ExitCode()}
}

// CLI runs a plughost command that must succeed, and returns its stdout.
func (h *Host) CLI(args ...string) string {
	h.t.Helper()
	return h.expectExit(0, args).Stdout
}

// CLIFails runs a plughost command that must exit with 1, and returns all it printed.
func (h *Host) CLIFails(args ...string) string {
	h.t.Helper()
	return h.expectExit(1, args).Text()
}

func (h *Host) expectExit(want int, args []string) Output {
	h.t.Helper()
	output := h.Exec(Program(h.t), args...)
	if output.Exit != want {
		h.t.Fatalf("plughost %q exited with %d, want %d:\n%s", args, output.Exit, want, output.Text())
	}
	return output
}
