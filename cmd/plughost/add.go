package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/install"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/statedir"
)

func (a *app) addCommand() *cobra.Command {
	var dir string
	var options install.AddOptions
	cmd := &cobra.Command{
		Use:   "add SOURCE [-- ARGS]",
		Short: "Add a plugin from npm, PyPI, a git repository or an MCP bundle",
		Long: `Write a plugin's folder, with its source and its exact version or commit.

SOURCE is npm:PACKAGE[@VERSION], pypi:PACKAGE[==VERSION], a git URL or a .mcpb file.
ARGS go to a package's program. Nothing is overwritten, and none of the plugin's
code is run. A host that watches the directory starts it at once.
With --host, that host fetches it and writes the folder.
For a fleet, add it to a directory of your own, and deploy that.`,
		Example: `  plughost add npm:@modelcontextprotocol/server-memory
  plughost add pypi:mcp-server-time --name time -- --local-timezone Europe/Oslo
  plughost add https://example.com/team/plugins.git --ref v2 --path weather
  plughost add notes.mcpb`,
		SuggestFor: []string{"install", "get"},
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			if len(args) != 1 || args[0] == "" {
				return fmt.Errorf("want one SOURCE, such as npm:PACKAGE, and a server's arguments after --; the usage is: plughost %s", cmd.Use)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Source, options.Args = args[0], args[1:]
			return a.deployInstead(cmd, "", a.add(cmd, dir, options))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "the plugin's `NAME` (default its own)")
	flags.StringVar(&options.Ref, "ref", "", "the repository's branch, tag or commit `REF` (default its default branch)")
	flags.StringVar(&options.Path, "path", "", "the plugin's `SUBDIR` in the repository")
	packageFlags(cmd, &options.PackageOptions)
	targetFlag(cmd, &dir)
	return cmd
}

func packageFlags(cmd *cobra.Command, options *install.PackageOptions) {
	flags := cmd.Flags()
	flags.StringArrayVar(&options.With, "with", nil, "a further `PACKAGE`, or a limit on one such as 'mcp<2', which updates keep; may be repeated")
	flags.StringVar(&options.Program, "program", "", "the `NAME` of the program to run, if the package has several")
	flags.StringVar(&options.Python, "python", "", "the `VERSION` of Python to use, such as 3.12")
	flags.BoolVar(&options.Build, "build", false, "let Python packages that have no wheel run their own code to be resolved")
}

func targetFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "plugins", "", "the `DIR` to write to (default: the first plugin directory of the settings)")
	_ = cmd.MarkFlagDirname("plugins") // fails only for a flag that does not exist
}

// targetDirs returns the directory to write to, and then those whose plugins one host would load with it.
func (a *app) targetDirs(dir string) ([]string, error) {
	s, err := a.inputs.Load()
	dirs := s.Directories()
	switch {
	case dir != "" && slices.ContainsFunc(dirs, func(other string) bool { return isWithin(dir, other) }):
		return append([]string{dir}, dirs...), nil
	case dir != "":
		return []string{dir}, nil
	case err == nil && len(dirs) == 0:
		return nil, errors.New("the settings have no plugin directory; name one with --plugins")
	}
	return dirs, err
}

func isWithin(path, dir string) bool {
	path, _ = filepath.Abs(path)
	dir, _ = filepath.Abs(dir)
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// interruptible ends a command's context at a signal, so that it can stop its tools and clear up.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func (a *app) add(cmd *cobra.Command, dir string, options install.AddOptions) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	var report *install.Report
	var err error
	if a.host == "" {
		report, err = a.addHere(ctx, dir, options)
	} else if err = options.CheckPortable(); err == nil {
		_, err = a.connect().Do(ctx, post("/v1/plugins", options), &report)
	}
	if err != nil {
		return err
	}
	a.print(report, func() {
		a.out.Linef("added %s %s in %s%s", report.Plugin, report.Release, report.Dir, a.onHost())
		a.printFacts(
			fact{"source", "", []string{report.Origin()}, ""},
			fact{"hooks", "", report.Hooks, "nothing"},
			fact{"reaches", "", report.Reaches, "nothing: it has no code to run"},
			fact{"needs", terminal.Yellow, report.Needs, "no config that it declares"},
			fact{"note", terminal.Yellow, report.Notes, ""},
		)
	})
	return nil
}

func (a *app) addHere(ctx context.Context, dir string, options install.AddOptions) (*install.Report, error) {
	dirs, err := a.targetDirs(dir)
	if err != nil {
		return nil, err
	}
	loaded := a.loadedHere(ctx) // a host may have been given other directories than the settings have
	for _, p := range loaded {
		if p.Dir != "" && !p.Deployed {
			dirs = append(dirs, p.Dir)
		}
	}
	report, err := install.Add(ctx, dirs, options)
	if err == nil {
		report.Notes = append(report.Notes, install.Shadowed(report.Plugin, loaded)...)
	}
	return report, err
}

// loadedHere returns the plugins of this machine's host, if one runs.
func (a *app) loadedHere(ctx context.Context) []host.Status {
	var loaded pluginList
	s, _ := a.inputs.Load()
	_, _ = client.Find(string(s.StateDir), envToken(), statedir.Token).Do(ctx, client.Request{Path: "/v1/plugins"}, &loaded)
	return loaded.Plugins
}

// A fact is a row of a report. Without lines it says ifNone, or else is left out.
type fact struct {
	label  string
	colour terminal.Colour
	lines  []string
	ifNone string
}

func (a *app) printFacts(facts ...fact) {
	var rows []terminal.Row
	for _, f := range facts {
		if len(f.lines) == 0 {
			f.colour = ""
		}
		if text := cmp.Or(strings.Join(f.lines, "\n"), f.ifNone); text != "" {
			rows = append(rows, terminal.Row{{}, {Text: f.label, Colour: f.colour}, {Text: text}})
		}
	}
	a.out.Table(rows...)
}
