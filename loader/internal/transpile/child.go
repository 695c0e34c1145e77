package transpile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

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
	if len(os.Args) == 5 && os.Args[1] == childFlag {
		os.Exit(runAsChild(os.Args[2], os.Args[3], os.Args[4]))
	}
}

// answer is what the child prints.
type answer struct {
	Saved   string
	Invalid *SyntaxError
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
	got, err := askChild(ctx, dir, entry, outDir, confined)
	return got.Saved, err
}

// Check returns the first syntax error in the entry, or in a file of dir that it
// imports, as a [*SyntaxError]. Any other error says why it could not check.
func Check(ctx context.Context, dir, entry string) error {
	got, err := askChild(ctx, dir, entry, "", nil)
	if got.Invalid == nil {
		return err
	}
	if !filepath.IsAbs(got.Invalid.File) {
		got.Invalid.File = filepath.Join(dir, got.Invalid.File)
	}
	return got.Invalid
}

// ownProgram prefers the path that still leads to this very program after an upgrade.
func ownProgram() string {
	path := "/proc/self/exe"
	if !realpath.Exists(path) {
		path, _ = os.Executable() // without it the start fails
	}
	return path
}

func askChild(ctx context.Context, dir, entry, outDir string, box *sandbox.Sandbox) (got answer, err error) {
	printed, err := process.Output(ctx, process.Command{Path: ownProgram(), Args: []string{childFlag, dir, entry, outDir}, Sandbox: box})
	if err != nil {
		if at := strings.LastIndex(err.Error(), beginMark); at >= 0 {
			name, _, _ := strings.Cut(err.Error()[at+len(beginMark):], "\n")
			err = fmt.Errorf("%s is nested too deeply to be parsed, or takes more than %d GiB of memory: simplify it", filepath.Join(dir, name), maxMemory>>30)
		}
		return got, err
	}
	if err = json.Unmarshal(printed, &got); got.Failure != "" {
		err = errors.New(got.Failure)
	}
	return got, err
}

func runAsChild(dir, entry, outDir string) (exitCode int) {
	debug.SetMaxStack(maxStack)
	go exitAtMemoryLimit()
	p := newProject(dir, entry, func(name string) { fmt.Fprintln(os.Stderr, beginMark+name) })
	var (
		got answer
		err error
	)
	if outDir == "" {
		got.Invalid, err = p.check()
	} else {
		p.transpile()
		got.Saved, err = p.save(outDir)
	}
	if err != nil {
		got.Failure = err.Error()
	}
	if json.NewEncoder(os.Stdout).Encode(got) != nil {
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
