package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/deploy"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

func (a *app) deployCommand() *cobra.Command {
	var options host.DeployOptions
	var watch bool
	cmd := &cobra.Command{
		Use:   "deploy DIR...",
		Short: "Upload plugins through any host, and wait until they serve on all",
		Long: `Upload plugins through any host, and wait until they serve on all.

Each DIR is a plugin's folder, or a directory of them. All are one deployment.
One host proves it first, so a broken version reaches no other.
Litter, node_modules and .venv are left out.

If "rollouts" names a plugin, its new code is a candidate first. The command
then ends once that is held or waits for traffic, and fails if it is dropped.`,
		Example: `  plughost deploy ./tax --host https://plughost.example.com
  plughost deploy ./tax ./rates
  plughost deploy ./team-plugins --watch`,
		SuggestFor: []string{"push", "upload", "publish"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(args, "") {
				return fmt.Errorf("DIR is missing; the usage is: plughost %s", cmd.Use)
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, paths []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			if watch {
				return a.deployOnSave(ctx, paths, options)
			}
			return a.deployOnce(ctx, paths, options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&watch, "watch", false, "go on, and deploy each edit and each folder that is dropped in")
	flags.BoolVar(&options.Wait, "wait", false, "wait until each rollout has ended, and fail unless it ends in promotion")
	flags.BoolVar(&options.Force, "force", false, "deploy even files that a rollback has rejected; "+forceUsage)
	flags.BoolVar(&options.ReplaceConfig, "replace-config", false, "drop the settings that were edited through a host, for the folder's config.json")
	cmd.MarkFlagsMutuallyExclusive("watch", "wait")
	return cmd
}

func (a *app) deployOnce(ctx context.Context, paths []string, options host.DeployOptions) error {
	plugins, warnings, err := deploy.Pack(paths)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.errOut.Linef("plughost: warning: %s", warning)
	}
	deployment, err := a.send(ctx, plugins, options)
	if err != nil {
		return err
	}
	a.print(deployment, func() { a.printDeployment(deployment) })
	held := options.Wait && slices.ContainsFunc(deployment.Plugins, func(p inspect.DeployedPlugin) bool { return p.Candidate != nil })
	return failUnless(!a.reportHosts(deployment) && !held)
}

func (a *app) deployOnSave(ctx context.Context, paths []string, options host.DeployOptions) error {
	w := deploy.Watcher{
		Paths: paths,
		Note:  func(text string) { a.errOut.Linef("plughost: note: %s", text) },
		Failed: func(err error) {
			if a.json {
				a.out.JSONLine(asRefusal(err))
			}
			a.errOut.Linef("plughost: %v", err)
		},
		Deploy: func(ctx context.Context, plugins []deploy.Plugin) error {
			deployment, err := a.send(ctx, plugins, options)
			switch {
			case err != nil:
				return err
			case a.json:
				a.out.JSONLine(deployment)
			default:
				a.printDeployment(deployment)
			}
			a.reportHosts(deployment)
			return nil
		},
	}
	a.errOut.Linef("Watching %s. Ctrl-C ends that, and leaves what is deployed.", strings.Join(paths, ", "))
	err := w.Run(ctx)
	if err != nil && a.json {
		w.Failed(err)
		return errReported
	}
	return err
}

// send finds the host anew each time, since a restart may change its address.
func (a *app) send(ctx context.Context, plugins []deploy.Plugin, options host.DeployOptions) (inspect.Deployment, error) {
	progress := deploy.NewProgress(a.errOut, plugins)
	defer progress.Close()
	if options.Progress = progress.Add; a.json {
		options.Progress = func(inspect.Progress) {}
	}
	return deploy.Send(ctx, a.connect(), plugins, options)
}

func (a *app) printDeployment(d inspect.Deployment) {
	for _, p := range d.Plugins {
		if p.Candidate != nil {
			a.printRollout(p.Name, p.Name+" "+p.Version, p.Candidate)
			a.printNotes(p.Notes)
			continue
		}
		stages := map[inspect.Stage]int{}
		hosts := 0
		for _, h := range d.Hosts {
			if h.Plugin == p.Name {
				stages[h.Stage]++
				hosts++
			}
		}
		what := map[bool]string{false: "is deployed", true: "is unchanged"}[p.Unchanged]
		switch serving := stages[inspect.Serving]; {
		case stages[inspect.SwitchedOff] > 0 && serving == 0:
			what += ", but disabled"
		case serving < hosts:
			what += fmt.Sprintf(", and serves on %d of %s", serving, counted(hosts, "host"))
		default:
			what += ", and serves on " + counted(hosts, "host")
		}
		a.out.Linef("%s %s %s.", p.Name, p.Version, what)
		a.printNotes(p.Notes)
	}
}

func (a *app) printNotes(notes []string) {
	for _, note := range notes {
		a.out.Linef("  %s", note)
	}
}

// reportHosts says where a deployment does not serve, and why.
func (a *app) reportHosts(d inspect.Deployment) (stuck bool) {
	var silent []string
	for _, g := range deploy.GroupsOf(d.Hosts) {
		switch hosts := strings.Join(g.Hosts, ", "); g.Stage {
		case inspect.Stuck:
			stuck = true
			a.errOut.Linef("plughost: %s %s is stuck on %s: %s\n\"plughost hosts\" shows what serves there", g.Plugin, g.Version, hosts, g.Detail)
		case inspect.SwitchedOff:
			why := fmt.Sprintf(`"plughost enable %s" starts it`, g.Plugin)
			if g.Detail != "" {
				why = g.Detail
			}
			a.errOut.Linef("plughost: note: %s is disabled on %s: %s", g.Plugin, deploy.Some(g.Hosts), why)
		case inspect.Unheard:
			silent = append(silent, g.Hosts...)
		}
	}
	if slices.Sort(silent); silent != nil {
		a.errOut.Linef("plughost: note: nothing was heard from %s; a silent host follows once it is back", strings.Join(slices.Compact(silent), ", "))
	}
	return stuck
}

func (a *app) undeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undeploy NAME",
		Short: "Remove a deployed plugin from every host",
		Long: `Remove a deployed plugin from every host, with its earlier versions and its config.

Its data stays. To stop it and keep those, disable it.`,
		Example: `  plughost undeploy tax
  plughost undeploy tax --dry-run`,
		SuggestFor: []string{"remove", "delete", "uninstall"},
		ValidArgsFunction: firstArgument(completeFrom(a, "/v1/plugins", func(answer pluginList, _ []string) (names []string) {
			for _, p := range answer.Plugins {
				if p.Deployed {
					names = append(names, p.Name)
				}
			}
			return names
		})),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what it would stop or discard")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dryRun {
			return request(a, cmd, client.Request{Path: pluginPath(args[0]) + "/effects", Query: url.Values{"action": {"undeploy"}}}, a.printPreview)
		}
		err := request(a, cmd, client.Request{Method: http.MethodDelete, Path: "/v1/deployments/" + args[0]}, func(answer effects) {
			a.out.Linef("%s is undeployed.", args[0])
			a.printEffects(answer)
		})
		if errors.Is(err, client.ErrUnknownOutcome) {
			return fmt.Errorf(`%w, and "plughost hosts" what serves`, err)
		}
		return err
	}
	return cmd
}
