package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/certificate"
	"github.com/plughost/plughost/cmd/plughost/internal/check"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [DIR]...",
		Short: "Check manifests, configs, syntax and dependencies, without running anything",
		Long: `Check manifests, configs, syntax and dependencies. It needs no host, and runs no plugin code.

DIR is a plugin's folder, or a folder of them. A single plugin may depend on
those beside it. Without DIR, the settings and their directories are checked.`,
		Example: `  plughost check
  plughost check plugins/weather
  plughost check ./plugins /opt/plugins --json`,
		SuggestFor:        []string{"validate", "lint"},
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, dirs []string) error {
			report := a.check(dirs)
			a.print(report, func() { a.printReport(report) })
			return failUnless(report.OK)
		},
	}
}

func (a *app) check(dirs []string) *check.Report {
	s, err := a.inputs.Load()
	policy := check.Policy{Rollouts: s.Rollouts, Directories: s.Directories()}
	if len(dirs) > 0 && a.inputs.File == "" { // ./config.yaml may be another program's, so it can only add notes
		return check.Run(dirs, policy)
	}
	policy.Disabled = s.Plugins.Disabled
	if len(dirs) == 0 {
		dirs, policy.Required, policy.AreDirectories = s.Directories(), s.Plugins.Required, true
		// Bad settings may have meant other directories than the ones that were read.
		if err != nil && slices.ContainsFunc(dirs, isMissing) {
			dirs, policy.Required, policy.Rollouts = nil, nil, nil
		}
	}
	report := check.Run(dirs, policy)
	if warning := a.inputs.Misnamed(); warning != "" {
		report.Warnings = append(report.Warnings, warning)
	}
	if tls := s.Admin.TLS; err == nil && tls.On() { // only a note, since CI seldom has the key
		if _, err := certificate.Load(tls.Files()); err != nil {
			report.Warnings = append(report.Warnings, "the host would not start here: "+err.Error())
		}
	}
	if err != nil {
		report.OK, report.Problems = false, append(strings.Split(err.Error(), "\n"), report.Problems...)
	}
	return report
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return os.IsNotExist(err)
}

func (a *app) printReport(report *check.Report) {
	failed := terminal.Cell{Text: "FAIL", Colour: terminal.Red}
	var rows []terminal.Row
	for _, p := range report.Plugins {
		result, note := terminal.Cell{Text: "ok", Colour: terminal.Green}, strings.Join(p.Warnings, "\n")
		if len(p.Problems) > 0 {
			result, note = failed, strings.Join(slices.Concat(p.Problems, p.Warnings), "\n")
		} else if p.Disabled {
			note = strings.TrimSpace("disabled\n" + note)
		}
		rows = append(rows, terminal.Row{result, {Text: p.Name}, {Text: cmp.Or(p.Version, "-")}, {Text: note}})
	}
	a.out.Table(rows...)
	for _, problem := range report.Problems {
		a.out.Table(terminal.Row{failed, {Text: problem}})
	}
	for _, warning := range report.Warnings {
		a.out.Table(terminal.Row{{Text: "note", Colour: terminal.Yellow}, {Text: warning}})
	}
}
