package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/manifest"
)

func (a *app) testCommand() *cobra.Command {
	var debug bool
	cmd := &cobra.Command{
		Use:   "test DIR",
		Short: "Make a plugin's example calls in a throwaway host",
		Long: `Make the calls that a plugin lists in its examples.json, and compare the results.

The plugin runs in a throwaway host with empty data folders, so a running host is
neither needed nor touched. Its dependencies are taken from beside it, or else
from the plugin directories. Of the state folder it uses only the sign-ins.

With --debug nothing times out, and the plugin's log is shown as it comes. Python
opens pdb at breakpoint(), and any other plugin waits for a debugger to attach.`,
		Example: `  plughost test plugins/weather
  plughost test --debug plugins/weather
  plughost test . --plugins /opt/plugins --json`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.test(cmd.Context(), args[0], debug) },
	}
	cmd.Flags().BoolVar(&debug, "debug", false, "lift all timeouts, and run the plugin under a debugger")
	a.pluginsFlag(cmd, "a `DIR` in which to look for dependencies; may be repeated (default ./plugins)")
	return cmd
}

func (a *app) test(ctx context.Context, dir string, debug bool) error {
	s, err := a.inputs.Load()
	if err != nil {
		return err
	}
	if err := checkPluginFolder(dir, s.Directories()); err != nil {
		return err
	}
	s.Withhold()
	if err := os.Unsetenv(client.TokenVariable); err != nil { // or a plugin could ask for it with ${env:}
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	options := host.Options{Settings: s.Host(), StateDir: string(s.StateDir)}
	var report host.TestReport
	if debug {
		report, err = host.Debug(ctx, dir, options, os.Stdin, escaped{a.errOut})
	} else {
		report, err = host.TestSignedIn(ctx, dir, options)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	} else if err != nil {
		return err
	}
	a.print(report, func() { a.printTestReport(report, !debug) })
	return failUnless(report.OK)
}

// escaped prints what is written to it as running text.
type escaped struct{ *terminal.Printer }

func (e escaped) Write(text []byte) (int, error) {
	e.Text(string(text))
	return len(text), nil
}

// checkPluginFolder suggests the folder if it is given a plugin's name, or something inside it.
func checkPluginFolder(dir string, directories []string) error {
	if manifest.Detect(dir) != "" {
		return nil
	}
	guesses := []string{filepath.Dir(dir)}
	for _, directory := range directories {
		guesses = append(guesses, filepath.Join(directory, dir))
	}
	for _, guess := range guesses {
		if manifest.Detect(guess) != "" {
			return fmt.Errorf("%s is not a plugin's folder; did you mean %s?", dir, relativePath(guess))
		}
	}
	return fmt.Errorf("%s is not a plugin's folder: name the one that holds its %s", dir, manifest.FileName)
}

func (a *app) printTestReport(report host.TestReport, withLog bool) {
	passed := 0
	for _, example := range report.Examples {
		result, text := terminal.Cell{Text: "ok", Colour: terminal.Green, Width: len("FAIL")}, example.Name
		if example.Differences == nil {
			passed++
		} else {
			result = terminal.Cell{Text: "FAIL", Colour: terminal.Red}
			text += fmt.Sprintf(" (%s:%d)\n%s", relativePath(report.File), example.Line, strings.Join(example.Differences, "\n"))
		}
		a.out.Table(terminal.Row{result, {Text: text}})
	}
	if withLog && !report.OK && len(report.Log) > 0 {
		a.out.Linef("The plugin's log:")
		for _, entry := range report.Log {
			a.out.Table(logRow(entry))
		}
	}
	a.out.Linef("%s %s: %d of %d passed", report.Plugin, report.Version, passed, len(report.Examples))
}

func relativePath(path string) string {
	here, _ := os.Getwd() // without it the path stays as it is
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
