package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/daemon"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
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
		Args:              asInUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.serveMCP(cmd.Context()) },
	}
	cmd.Flags().StringArrayVar(&a.source.Directories, "plugins", nil, "a `DIR` of plugin folders, for a host that it starts; may be repeated (default ./plugins)")
	_ = cmd.MarkFlagDirname("plugins") // fails only for a flag that does not exist
	return cmd
}

func (a *app) serveMCP(ctx context.Context) error {
	// A fixed port would set the assistants of different state folders against each other.
	a.source.Listen = "127.0.0.1:0"
	options, err := a.hostOptions()
	if err != nil {
		return err
	}
	a.json = false // stdout is the protocol's
	// Bad settings keep a host from starting, but not this command from joining one.
	s, _ := a.source.Load()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return mcpstdio.Run(ctx, mcpstdio.Options{
		In: os.Stdin, Out: os.Stdout, StateDir: string(s.StateDir),
		Serve: func(until context.Context) error {
			options.Until = until
			return daemon.Run(options)
		},
	})
}

// hostOptions returns what the flags and the environment say of a host in this process.
func (a *app) hostOptions() (daemon.Options, error) {
	if text := os.Getenv("LOG_LEVEL"); text != "" {
		a.source.LogLevel = new(logging.Level)
		if err := a.source.LogLevel.UnmarshalText([]byte(text)); err != nil {
			return daemon.Options{}, fmt.Errorf("LOG_LEVEL: %w, found %q", err, text)
		}
	}
	if a.json {
		a.source.LogFormat = logging.JSON
	}
	options := daemon.Options{Source: a.source, Token: envToken(), Log: os.Stderr}
	return options, os.Unsetenv(tokenVariable) // or a plugin could ask for it with ${env:}
}
