package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/daemon"
	"github.com/plughost/plughost/cmd/plughost/internal/mcpstdio"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the plugins to an MCP client on stdin and stdout",
		Long: `Serve the plugins to an MCP client, such as an assistant, on stdin and stdout.

It joins the host that runs on the state folder. If there is none it starts one,
on a free loopback port, and stops it when the client leaves. The log goes to stderr.`,
		Example: `  plughost mcp
  plughost mcp --plugins ~/plughost/plugins --state ~/plughost/.plughost`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveMCP(cmd.Context()) },
	}
	a.pluginsFlag(cmd, "a `DIR` of plugin folders, for a host that it starts; may be repeated (default ./plugins)")
	return cmd
}

func (a *app) serveMCP(ctx context.Context) error {
	// With a fixed port, the hosts of different state folders would collide.
	a.inputs.Listen = "127.0.0.1:0"
	options, err := a.hostOptions()
	if err != nil {
		return err
	}
	a.json = false // stdout carries only MCP messages
	// Bad settings keep a host from starting, but not this command from joining one.
	s, _ := a.inputs.Load()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return mcpstdio.Run(ctx, mcpstdio.Options{
		In: os.Stdin, Out: os.Stdout, StateDir: string(s.StateDir),
		Serve: func(ctx context.Context) error { return daemon.Run(ctx, options) },
	})
}
