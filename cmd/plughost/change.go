package main

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/host"
)

const (
	forceUsage     = "cancel running calls, end the old process first, and go ahead if on_unload fails"
	candidateUsage = "do nothing unless the candidate is still the one with this `DIGEST` or version"
)

func (a *app) reloadCommand() *cobra.Command {
	cmd := a.actionCommand(&cobra.Command{
		Use:   "reload NAME",
		Short: "Load what the plugin's folder holds now, or what was deployed last, and lift its pin",
		Example: `  plughost reload weather
  plughost reload weather --force`,
		SuggestFor: []string{"restart", "unpin"},
	}, "force")
	cmd.Flags().Bool("force", false, forceUsage)
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	cmd := a.actionCommand(&cobra.Command{
		Use:   "rollback NAME",
		Short: "Bring back the previous version, with its config",
		Long: `Bring back the previous version, with its config.

The plugin's folder is not touched. The plugin is pinned to the restored version
until its code is edited, a fix is deployed, or it is reloaded. "plughost show NAME"
lists the versions that it can go back to. Those that it passes over are dropped.
A deployed plugin is rolled back on every host.

During a rollout it drops the candidate, and pins the version that serves.`,
		Example: `  plughost rollback weather --reason "forecasts are a day off"
  plughost rollback weather --to 1.1.0 --dry-run`,
		SuggestFor: []string{"revert", "undo", "drop", "abort"},
	}, "to", "candidate", "reason", "force")
	cmd.Flags().String("candidate", "", candidateUsage)
	cmd.Flags().String("reason", "", "say why, in a `TEXT` that the pin and the journal keep")
	cmd.Flags().String("to", "", "go back as far as this `VERSION` or digest")
	_ = cmd.RegisterFlagCompletionFunc("to", a.completeVersions()) // fails only for a flag that does not exist
	cmd.Flags().Bool("force", false, forceUsage)
	return cmd
}

func (a *app) promoteCommand() *cobra.Command {
	cmd := a.actionCommand(&cobra.Command{
		Use:   "promote NAME",
		Short: "End a rollout, and let its candidate take every call",
		Long: `End a rollout, and let its candidate take every call.

A plugin that "rollouts" names in the settings starts new code as a candidate,
beside the version that serves. This skips what is left of its trial, on every
host if the plugin is deployed. "plughost show NAME" says how the two versions
differ, and "plughost rollback NAME" drops the candidate.`,
		Example:    "  plughost promote tax",
		SuggestFor: []string{"rollout", "canary", "release"},
	}, "candidate")
	cmd.Flags().String("candidate", "", candidateUsage)
	return cmd
}

func (a *app) enableCommand() *cobra.Command {
	return a.actionCommand(&cobra.Command{
		Use:     "enable NAME",
		Short:   "Start a disabled plugin, and those that wait for it",
		Example: "  plughost enable weather",
	})
}

func (a *app) disableCommand() *cobra.Command {
	return a.actionCommand(&cobra.Command{
		Use:   "disable NAME",
		Short: "Unload a plugin and its dependents, until it is enabled",
		Example: `  plughost disable weather
  plughost disable storage --dry-run`,
		SuggestFor: []string{"stop", "unload"},
	})
}

// actionCommand makes cmd post to the plugin's route of the same name, with flags as its query.
func (a *app) actionCommand(cmd *cobra.Command, flags ...string) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what it would stop or discard")
	cmd.ValidArgsFunction = a.completePlugins()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := queryOf(cmd, flags...)
		if *dryRun {
			query.Set("action", cmd.Name())
			return request(a, cmd, client.Request{Path: pluginPath(args[0]) + "/effects", Query: query}, a.printPreview)
		}
		return request(a, cmd, client.Request{Method: http.MethodPost, Path: pluginPath(args[0]) + "/" + cmd.Name(), Query: query}, a.printActionResult)
	}
	return cmd
}

type effects struct{ Effects []struct{ Message string } }

// actionResult is the answer to a reload, rollback, promote, enable or disable.
type actionResult struct {
	host.Status
	effects
}

func (a *app) printActionResult(p actionResult) {
	summary := strings.TrimSpace(p.Name+" "+p.Version) + " is " + string(p.State)
	serving := p.Status
	serving.Candidate = nil // it has lines of its own
	if note := noteCell(serving).Text; note != "" && p.State != "disabled" {
		summary += ": " + note
	}
	a.out.Linef("%s", summary)
	a.printEffects(p.effects)
	if p.Refusing != "" && p.State != "disabled" && p.State != "degraded" { // the effects of disabling say so already
		a.out.Linef("Until it serves, %s", p.Refusing)
	}
	if p.Candidate != nil && p.State == "disabled" {
		a.out.Linef("The rollout of %s goes on once it is enabled.", p.CandidateName())
	} else if p.Candidate != nil {
		a.printRollout(p.Name, p.CandidateName(), p.Candidate)
	}
}

func (a *app) printPreview(preview effects) {
	if len(preview.Effects) == 0 {
		a.out.Linef("It stops and discards nothing else.")
	}
	a.printEffects(preview)
	a.errOut.Linef("Nothing was changed.")
}

func (a *app) printEffects(list effects) {
	for _, effect := range list.Effects {
		a.out.Linef("%s", effect.Message)
	}
}

// queryOf returns the values of flags that have the name of a query parameter.
func queryOf(cmd *cobra.Command, flags ...string) url.Values {
	query := url.Values{}
	for _, name := range flags {
		if flag := cmd.Flag(name); flag.Changed { // a host of an earlier release may not know them all
			query.Set(name, flag.Value.String())
		}
	}
	return query
}
