package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
	"github.com/plughost/plughost/cmd/plughost/internal/install"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

func (a *app) importCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn the MCP servers in a client's configuration into plugins",
		Long: `Write a plugin folder for each MCP server in the configuration of Claude Desktop,
Claude Code, VS Code, Copilot, Cursor, Windsurf, Zed, Gemini CLI, Cline, Roo Code or Codex.

Nothing is overwritten. Secrets go to a private config.json in each folder.
A server that npx, uvx or pipx run fetches is pinned, with all that it needs.
A host that watches DIR starts the servers at once. With --host the folders are
written there, and a server that needs files of this machine is skipped.`,
		Example: `  plughost import .mcp.json
  plughost import ~/.codex/config.toml --plugins /opt/plugins`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.deployInstead(cmd, "", a.importServers(cmd, args[0], dir))
		},
	}
	targetFlag(cmd, &dir)
	return cmd
}

func (a *app) importServers(cmd *cobra.Command, file, dir string) error {
	servers, err := importer.Read(file, a.host != "")
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	var report *importer.Report
	if a.host != "" {
		_, err = a.connect().Do(ctx, post("/v1/imports", servers), &report)
	} else {
		report, err = a.importHere(ctx, servers, dir)
	}
	if err != nil {
		return err
	}
	a.print(report, func() { a.printImport(report) })
	return failUnless(len(report.Imported) > 0)
}

func (a *app) importHere(ctx context.Context, servers importer.Servers, dir string) (*importer.Report, error) {
	dirs, err := a.targetDirs(dir)
	if err != nil {
		return nil, err
	}
	report, err := servers.Write(dirs, func(dir, name string) ([]string, error) { return install.Pin(ctx, dir, name) })
	if err != nil {
		return nil, err
	}
	loaded := a.loadedHere(ctx)
	for i, done := range report.Imported {
		report.Imported[i].Notes = append(done.Notes, install.Shadowed(done.Plugin, loaded)...)
	}
	return report, nil
}

func (a *app) printImport(report *importer.Report) {
	var rows []terminal.Row
	for _, done := range report.Imported {
		lines := []string{done.Dir + a.onHost()}
		if len(done.Secrets) > 0 {
			lines = append(lines, "secrets in config.json: "+strings.Join(done.Secrets, ", "))
		}
		rows = append(rows, terminal.Row{{Text: "imported", Colour: terminal.Green}, {Text: done.Server}, {Text: strings.Join(slices.Concat(lines, done.Notes), "\n")}})
	}
	for _, skipped := range report.Skipped {
		rows = append(rows, terminal.Row{{Text: "skipped", Colour: terminal.Red}, {Text: skipped.Server}, {Text: skipped.Reason}})
	}
	a.out.Table(rows...)
	if slices.ContainsFunc(report.Imported, func(done importer.Imported) bool { return !done.Enabled }) {
		a.out.Linef(`To start a disabled plugin, remove "enabled": false from its manifest.json.`)
	}
}
