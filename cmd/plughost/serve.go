package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/daemon"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
	"github.com/plughost/plughost/cmd/plughost/internal/mcpstdio"
)

func (a *app) serveCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the host",
		Long: `Run the host: load the plugins, follow their folders, and serve the HTTP API.

Flags beat config.yaml. Ctrl-C or SIGTERM lets running calls finish and unloads
every plugin; a second signal stops at once. A host of a fleet first turns
unready, and serves on for admin.shutdown_delay or until the next signal.`,
		Example: `  plughost serve
  plughost serve --plugins ./plugins --plugins /opt/plugins --listen 127.0.0.1:0
  LOG_LEVEL=debug plughost serve --config /etc/plughost/config.yaml --strict`,
		SuggestFor: []string{"start", "up"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.hostOptions()
			if err != nil {
				return err
			}
			options.Strict = strict
			return daemon.Run(cmd.Context(), options)
		},
	}
	a.pluginsFlag(cmd, "a `DIR` of plugin folders; may be repeated (default ./plugins)")
	flags := cmd.Flags()
	flags.TextVar(&a.inputs.Listen, "listen", a.inputs.Listen, "the `ADDR` of the HTTP API; port 0 takes any free one (default 127.0.0.1:7420)")
	flags.BoolVar(&strict, "strict", false, "exit if any plugin fails at start-up")
	return cmd
}

func (a *app) hostOptions() (daemon.Options, error) {
	if text := os.Getenv("LOG_LEVEL"); text != "" {
		a.inputs.LogLevel = new(logging.Level)
		if err := a.inputs.LogLevel.UnmarshalText([]byte(text)); err != nil {
			return daemon.Options{}, fmt.Errorf("LOG_LEVEL: %w, found %q", err, text)
		}
	}
	if a.json {
		a.inputs.LogFormat = logging.JSON
	}
	options := daemon.Options{Inputs: a.inputs, Token: envToken()}
	return options, os.Unsetenv(client.TokenVariable) // or a plugin could ask for it with ${env:}
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the plugins to an MCP client on stdin and stdout",
		Long: `Serve the plugins to an MCP client, such as an assistant, on stdin and stdout.

It joins the host that runs on the state folder. If there is none it starts one,
on a free loopback port, and stops it when the client leaves. The log goes to stderr.
With --host it relays to that host, as the caller whose token is in PLUGHOST_TOKEN.`,
		Example: `  plughost mcp
  plughost mcp --plugins ~/plughost/plugins --state ~/plughost/.plughost
  PLUGHOST_TOKEN=... plughost mcp --host https://plughost.example.com:7420`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveMCP(cmd.Context()) },
	}
	a.pluginsFlag(cmd, "a `DIR` of plugin folders, for a host that it starts; may be repeated (default ./plugins)")
	return cmd
}

func (a *app) serveMCP(ctx context.Context) error {
	hosts, err := a.mcpHosts()
	if a.json = false; err != nil { // stdout carries only MCP messages
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return mcpstdio.Run(ctx, hosts)
}

func (a *app) mcpHosts() (mcpstdio.Hosts, error) {
	if a.host != "" {
		return mcpstdio.Remote(a.connect()), nil
	}
	// With a fixed port, the hosts of different state folders would collide.
	a.inputs.Listen = "127.0.0.1:0"
	options, err := a.hostOptions()
	// Bad settings keep a host from starting, but not this command from joining one.
	s, _ := a.inputs.Load()
	return &mcpstdio.Folder{
		StateDir: string(s.StateDir), Token: options.Token, HasCallers: len(s.Callers) > 0,
		Serve: func(ctx context.Context) error {
			return daemon.Run(ctx, daemon.Options{Inputs: options.Inputs, Token: options.Token, Private: true})
		},
	}, err
}
