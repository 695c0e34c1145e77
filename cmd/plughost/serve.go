package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/daemon"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
)

func (a *app) serveCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the host",
		Long: `Run the host: load the plugins, follow their folders, and serve the HTTP API.

Flags beat config.yaml. Ctrl-C or SIGTERM lets running calls finish and unloads
every plugin; a second signal stops at once.`,
		Example: `  plughost serve
  plughost serve --plugins ./plugins --plugins /opt/plugins --listen 127.0.0.1:0
  LOG_LEVEL=debug plughost serve --config /etc/plughost/config.yaml --strict`,
		SuggestFor:        []string{"start", "up"},
		Args:              asInUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.serve(strict) },
	}
	a.pluginsFlag(cmd, "a `DIR` of plugin folders; may be repeated (default ./plugins)")
	flags := cmd.Flags()
	flags.TextVar(&a.source.Listen, "listen", a.source.Listen, "the `ADDR` of the HTTP API; port 0 takes any free one (default 127.0.0.1:7420)")
	flags.BoolVar(&strict, "strict", false, "exit if any plugin fails at start-up")
	return cmd
}

func (a *app) serve(strict bool) error {
	options, err := a.hostOptions()
	if err != nil {
		return err
	}
	options.Strict = strict
	return daemon.Run(options)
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
