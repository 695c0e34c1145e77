package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/install"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/statedir"
)

func (a *app) updateCommand() *cobra.Command {
	var options install.UpdateOptions
	cmd := &cobra.Command{
		Use:   "update NAME",
		Short: "Bring an added plugin up to date, or pin a server that floats",
		Long: `Resolve a plugin's source again, and replace its folder with the new version in one step.

Its config.json and the files that you have added are kept, as is the manifest of a
package. An edit of any other file stops the update. A running host reloads the plugin.

A server that npx, uvx or pipx run fetches is pinned, with all that it needs.`,
		Example: `  plughost update server-memory
  plughost update time --to 2026.7.10 --with 'mcp<2'
  plughost update weather --ref v3 --dry-run`,
		SuggestFor:        []string{"upgrade", "pin"},
		ValidArgsFunction: a.completePlugins(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.deployInstead(cmd, args[0], a.update(cmd, args[0], options))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.To, "to", "", "hold a package at this `VERSION`, or free it with \"latest\"; for a bundle, another file")
	flags.StringVar(&options.Ref, "ref", "", "follow this branch, tag or commit `REF` from now on; HEAD is the default branch")
	flags.StringArrayVar(&options.Without, "without", nil, "take back a --with, by its `PACKAGE`; may be repeated")
	flags.BoolVar(&options.Force, "force", false, "go past local edits and data left in a cache, and keep copies of them")
	flags.BoolVar(&options.DryRun, "dry-run", false, "only say what would change")
	packageFlags(cmd, &options.PackageOptions)
	a.pluginsFlag(cmd, offlinePluginsUsage)
	return cmd
}

// updated is the answer of an update. Status is nil if no host has the plugin.
type updated struct {
	*install.Report
	Status  *host.Status `json:"status,omitempty"`
	Refused string       `json:"refused,omitempty"`
}

func (a *app) update(cmd *cobra.Command, name string, options install.UpdateOptions) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	var running *client.Client
	var report *install.Report
	var err error
	if a.host == "" {
		running, report, err = a.updateHere(ctx, name, options)
	} else if running, err = a.connect(), options.CheckPortable(); err == nil {
		_, err = running.Do(ctx, post(pluginPath(name)+"/update", options), &report)
	}
	if err != nil {
		return err
	}
	if !a.json {
		a.printUpdate(report, options.DryRun)
	}
	answer := updated{Report: report}
	var status host.Status
	switch _, hostErr := running.Do(ctx, client.Request{Path: pluginPath(name)}, &status); {
	case options.DryRun:
		a.errOut.Linef("Nothing was changed.")
	case status.Deployed:
		a.errOut.Linef("%s is deployed, so the hosts load this folder only after: plughost deploy %s", name, shellQuote(report.Dir))
	case running.Remote() && hostErr == nil, isSameFolder(status.Dir, report.Dir):
		if answer.Status = &status; report.Changed && status.State != "disabled" {
			if terminal.IsTerminal(os.Stderr) {
				a.errOut.Linef("Waiting for the host to load it.")
			}
			answer.Refused, err = reload(ctx, running, name, &status)
		}
	case report.Changed && !errors.Is(hostErr, client.ErrNoHost):
		a.errOut.Linef("The running host does not confirm that it loads this folder: %v", cmp.Or(hostErr, errors.New("it has "+status.Dir)))
	}
	if err != nil {
		return fmt.Errorf("the folder is updated, but the host has not said whether it serves: %w", err)
	}
	a.print(answer, func() { a.printServing(answer) })
	return failUnless(answer.Refused == "")
}

// updateHere updates a folder of this machine. It also returns a client of the host that may run it.
func (a *app) updateHere(ctx context.Context, name string, options install.UpdateOptions) (*client.Client, *install.Report, error) {
	s, settingsErr := a.inputs.Load()
	running, dirs := client.Find(string(s.StateDir), envToken(), statedir.Token), s.Directories()
	var status host.Status
	_, _ = running.Do(ctx, client.Request{Path: pluginPath(name)}, &status) // without a host, the directories have it
	folder := status.Dir
	if folder == "" || status.Deployed || len(a.inputs.Directories) > 0 {
		var err error
		if folder, err = install.Find(ctx, name, dirs); err != nil && status.Deployed && len(a.inputs.Directories) == 0 {
			return nil, nil, fmt.Errorf("%s is deployed, so the host has no folder to update; %s", name, install.DeployInstead)
		} else if err != nil {
			return nil, nil, cmp.Or(settingsErr, err)
		}
	}
	options.StateDir = string(s.StateDir)
	report, err := install.Update(ctx, name, folder, dirs, options)
	return running, report, err
}

func isSameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// reload waits for the host's verdict on what the folder holds, and reads the status after it.
func reload(ctx context.Context, running *client.Client, name string, status *host.Status) (refused string, err error) {
	*status = host.Status{}
	_, err = running.Do(ctx, client.Request{Method: http.MethodPost, Path: pluginPath(name) + "/reload"}, status)
	if refusal, ok := errors.AsType[*client.Refusal](err); ok {
		_, err = running.Do(ctx, client.Request{Path: pluginPath(name)}, status)
		return refusal.Cause.Message, err
	}
	return "", err
}

func (a *app) printUpdate(r *install.Report, dryRun bool) {
	verb := map[bool]string{false: "updated", true: "would update"}[dryRun]
	switch {
	case !r.Changed:
		a.out.Linef("%s is up to date at %s: there is nothing new", r.Plugin, r.Release)
	case r.Previous == r.Release:
		a.out.Linef("%s %s, which stays at %s", verb, r.Plugin, r.Release)
	default:
		a.out.Linef("%s %s from %s to %s", verb, r.Plugin, cmp.Or(r.Previous.String(), "a floating version"), r.Release)
	}
	a.printFacts(
		fact{"source", "", []string{r.Origin()}, ""},
		fact{"now hooks", terminal.Yellow, r.Gained.Hooks, ""},
		fact{"now reaches", terminal.Yellow, r.Gained.Reaches, ""},
		fact{"needs", terminal.Yellow, r.Needs, ""},
		fact{"no longer hooks", "", r.Lost.Hooks, ""},
		fact{"no longer reaches", "", r.Lost.Reaches, ""},
		fact{"packages", "", firstOf(r.Packages), ""},
		fact{"files", "", firstOf(r.Files), ""},
		fact{"note", terminal.Yellow, r.Notes, ""},
	)
}

func firstOf(lines []string) []string {
	const most = 10
	if len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf("and %d more, which --json lists", len(lines)-most))
}

func (a *app) printServing(u updated) {
	if u.Refused != "" {
		a.errOut.Linef("plughost: the host refused the new version: %s", u.Refused)
		a.errOut.Linef("The folder holds it all the same. To go back, update with --to or --ref; to limit a package, with --with.")
		u.Status.Error = ""
	}
	if u.Status != nil {
		a.printActionResult(actionResult{Status: *u.Status})
	}
}
