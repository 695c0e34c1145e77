package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/internal/statedir"
)

func envToken() string { return strings.TrimSpace(os.Getenv(client.TokenVariable)) }

// The annotations of commands that talk to no host.
const (
	standsAlone = "stands alone"
	// worksHere has a host's plugins for its subject, so a user may expect --host to count.
	worksHere = "works here"
)

func annotate(cmd *cobra.Command, annotation string) *cobra.Command {
	cmd.Annotations = map[string]string{annotation: "true"}
	return cmd
}

// chooseHost settles whether a command talks to the host at a URL. A flag beats the
// variable, also one that names a host of this machine. An error is wrong usage.
func (a *app) chooseHost(cmd *cobra.Command) error {
	given := func(name string) bool { return cmd.Flag(name) != nil && cmd.Flag(name).Changed }
	source := "--host"
	if !given("host") {
		source, a.host = client.HostVariable, strings.TrimSpace(os.Getenv(client.HostVariable))
	}
	switch {
	case given("host") && cmd.Name() == "serve":
		return errors.New("serve runs a host on this machine, so it takes no --host; --listen says where it listens")
	case given("host") && a.host == "": // as from a variable that is not set
		return errors.New("--host is empty; give it the host's URL")
	case a.host == "" || cmd.Annotations[standsAlone] != "":
		a.host = ""
		return nil
	case cmd.Annotations[worksHere] != "":
		a.errOut.Linef("plughost: note: %s works on this machine's files, whatever %s says", cmd.Name(), source)
		a.host = ""
		return nil
	case given("host") && given("plugins"):
		return errors.New("--plugins names a folder of this machine, and --host a host with directories of its own; leave one out")
	}
	for _, local := range []string{"state", "config", "plugins"} {
		if given(local) && !given("host") {
			a.errOut.Linef("plughost: note: with --%s this works on this machine, whatever %s says", local, source)
			a.host = ""
			return nil
		}
	}
	if _, err := client.ParseURL(a.host); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// onHost follows a path that is the host's, if that may be on another machine.
func (a *app) onHost() string {
	if a.host == "" {
		return ""
	}
	return " on " + a.host
}

// connect finds the running host. A host keeps running after a bad edit of its
// settings, so here bad settings are only a warning.
func (a *app) connect() *client.Client {
	if a.host != "" {
		return client.At(a.host, envToken())
	}
	s, err := a.inputs.Load()
	if err != nil && a.inputs.StateDir == "" {
		a.errOut.Linef("plughost: warning: %v", err)
	}
	return client.Find(string(s.StateDir), envToken(), statedir.Token)
}
