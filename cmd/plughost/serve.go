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

// hostOptions collects the flags and variables for a host in this process.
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
	options := daemon.Options{Inputs: a.inputs, Token: envToken(), Log: os.Stderr}
	return options, os.Unsetenv(tokenVariable) // or a plugin could ask for it with ${env:}
}
