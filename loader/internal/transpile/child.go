package transpile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
)

// esbuild cannot be stopped, follows paths that a source names, and overflows
// the stack on deep nesting, which ends a Go program. So the host starts its
// own program again for it, confined as the plugin is.
const (
	childFlag = "--plughost-transpile"
	// beginMark comes before each file's name on the child's standard error.
	beginMark = "\x00"

	maxMemory = 1 << 30
	maxStack  = 128 << 20
)

// The child never reaches main, so that a program which embeds a host need do nothing for it.
func init() {
	if len(os.Args) == 3 && os.Args[1] == childFlag {
		os.Exit(runAsChild(os.Args[2]))
	}
}

// A Source is a plugin's folder, and its entry there.
type Source struct{ Dir, Entry string }

// A job is the child's argument.
type job struct {
	Plugins []Source
	OutDir  string // "" to only check them
}

// An answer is what the child prints for each plugin.
type answer struct {
	Saved   string
	Invalid *syntaxError
	Failure string
}

// Run transpiles the plugin in dir into a file in outDir, and returns its path.
// It reads only what box, which may be nil, lets the plugin read.
func Run(ctx context.Context, dir, entry, outDir string, box *sandbox.Sandbox) (string, error) {
	if err := os.MkdirAll(outDir, 0o700); err != nil {
		return "", err
	}
	var confined *sandbox.Sandbox
	if box != nil && box.Access != nil {
		confined = &sandbox.Sandbox{System: box.System, Access: &sandbox.Access{
			Read:  slices.Concat(box.Access.Read, box.Access.Write, []string{dir, ownProgram()}),
			Write: []string{outDir},
		}}
	}
	answers, err := askChild(ctx, job{[]Source{{dir, entry}}, outDir}, confined)
	if err != nil {
		return "", err
	}
	return answers[0].Saved, nil
}

// Check returns, for each plugin, the first syntax error in its entry or in a file of its folder that the entry imports.
func Check(ctx context.Context, plugins []Source) (found []error, _ error) {
	answers, err := askChild(ctx, job{Plugins: plugins}, nil)
	if err != nil {
		return nil, err
	}
	found = make([]error, len(plugins))
	for i, got := range answers {
		if invalid := got.Invalid; invalid != nil {
			found[i] = fmt.Errorf("%s:%d: SyntaxError: %s", fullPath(plugins[i].Dir, invalid.File), invalid.Line, invalid.Text)
		}
	}
	return found, nil
}

// ownProgram prefers the path that still leads to this very program after an upgrade.
func ownProgram() string {
	path := "/proc/self/exe"
	if !realpath.Exists(path) {
		path, _ = os.Executable() // without it the start fails
	}
	return path
}

func askChild(ctx context.Context, j job, box *sandbox.Sandbox) (answers []answer, _ error) {
	printed, err := process.Output(ctx, process.Command{Path: ownProgram(), Args: []string{childFlag, string(jsondoc.Encode(j))}, Sandbox: box})
	if err != nil {
		if at := strings.LastIndex(err.Error(), beginMark); at >= 0 {
			file, _, _ := strings.Cut(err.Error()[at+len(beginMark):], "\n")
			err = fmt.Errorf("%s is nested too deeply to be parsed, or takes more than %d GiB of memory: simplify it", file, maxMemory>>30)
		}
		return nil, err
	}
	err = json.Unmarshal(printed, &answers)
	for _, got := range answers {
		if got.Failure != "" {
			return nil, errors.New(got.Failure)
		}
	}
	return answers, err
}

func runAsChild(argument string) (exitCode int) {
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(400) // the process is short-lived
	debug.SetMemoryLimit(maxMemory / 2)
	go exitAtMemoryLimit()
	var j job
	if json.Unmarshal([]byte(argument), &j) != nil {
		return 2
	}
	answers := make([]answer, len(j.Plugins))
	for i, source := range j.Plugins {
		p := newProject(source, func(name string) { fmt.Fprintln(os.Stderr, beginMark+fullPath(source.Dir, name)) })
		var err error
		if j.OutDir == "" {
			answers[i].Invalid, err = p.check()
		} else {
			p.transpile()
			answers[i].Saved, err = p.save(j.OutDir)
		}
		if err != nil {
			answers[i].Failure = err.Error()
		}
	}
	if json.NewEncoder(os.Stdout).Encode(answers) != nil {
		return 1
	}
	return 0
}

func exitAtMemoryLimit() {
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64() > maxMemory {
			os.Exit(1)
		}
	}
}
