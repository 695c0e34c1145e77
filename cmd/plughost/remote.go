package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
)

const tokenVariable = "PLUGHOST_TOKEN"

func envToken() string { return strings.TrimSpace(os.Getenv(tokenVariable)) }

// connect finds the running host. That host outlives a bad edit of its
// settings, so here one is only a warning.
func (a *app) connect() (*client.Client, error) {
	s, err := a.source.Load()
	if err != nil && a.source.StateDir == "" {
		a.errOut.Linef("plughost: warning: %v", err)
	}
	return client.Find(string(s.StateDir), envToken())
}

// ask makes a request of the running host, and prints its answer: as it came
// under --json, and otherwise through forPeople.
func ask[Answer any](a *app, cmd *cobra.Command, r client.Request, forPeople func(Answer)) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	var answer Answer
	raw, err := c.Do(cmd.Context(), r, &answer)
	if err != nil {
		return err
	}
	a.print(raw, func() { forPeople(answer) })
	return nil
}

func pluginPath(name string) string { return "/v1/plugins/" + name }
