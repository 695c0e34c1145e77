package main

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"plughost": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await": await, "exits": exits, "get": get, "need": needProgram, "signal": signalHost, "slurp": slurp,
		},
	})
}

func TestEveryCommandIsInTheManualAndHasExamples(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range new(app).root().Commands() {
		if cmd.Name() == "help" {
			continue
		}
		if !strings.Contains(string(manual), "| `"+cmd.Name()) || !strings.Contains(cmd.Example, "plughost "+cmd.Name()) {
			t.Errorf("%s lacks a row in docs/cli.md, or an example", cmd.Name())
		}
	}
}

// await FILE [PATTERN] waits until the file is there, and matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(strings.Join(args[1:], ""))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		if err == nil && pattern.Match(text) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("gave up; the file holds %q (%v)", text, err)
		}
	}
}

// exits CODE ARGS... runs plughost, and wants that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("plughost", args[1:]...)
	if exit, ok := err.(*exec.ExitError); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got %v", args[0], err)
	}
}

// get STATUS URL asks without a token, and wants that status.
func get(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		response, err := http.Get(args[1])
		ts.Check(err)
		response.Body.Close()
		if strconv.Itoa(response.StatusCode) == args[0] {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("got %s", response.Status)
		}
	}
}

// needProgram PROGRAM skips the script if the program is missing, except in CI.
func needProgram(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := exec.LookPath(args[0]); err != nil && os.Getenv("CI") != "true" {
		ts.Value(testKey{}).(testscript.T).Skip(args[0], "is not installed")
	}
}

type testKey struct{}

// signal TERM|KILL signals the first background command, which is the host.
func signalHost(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]os.Signal{"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	ts.Check(ts.BackgroundCmds()[0].Process.Signal(signals[args[0]]))
}

// slurp NAME FILE sets a variable to the file's line.
func slurp(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(args[1])))
}
