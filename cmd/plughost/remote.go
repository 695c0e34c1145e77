package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
)

const tokenVariable = "PLUGHOST_TOKEN"

func envToken() string { return strings.TrimSpace(os.Getenv(tokenVariable)) }

// connect finds the running host. A host keeps running after a bad edit of its
// settings, so here bad settings are only a warning.
func (a *app) connect() (*client.Client, error) {
	s, err := a.inputs.Load()
	if err != nil && a.inputs.StateDir == "" {
		a.errOut.Linef("plughost: warning: %v", err)
	}
	return client.Find(string(s.StateDir), envToken())
}

// request sends r to the running host, and prints its answer: as it came
// under --json, and otherwise through printText.
func request[Answer any](a *app, cmd *cobra.Command, r client.Request, printText func(Answer)) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	var answer Answer
	raw, err := c.Do(cmd.Context(), r, &answer)
	if err != nil {
		return err
	}
	a.print(raw, func() { printText(answer) })
	return nil
}

func pluginPath(name string) string { return "/v1/plugins/" + name }
