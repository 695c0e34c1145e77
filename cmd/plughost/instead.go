package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plughost/plughost/cmd/plughost/internal/install"
)

// deployInstead completes a refusal of add, update or import with the two commands
// that do the same for all hosts. The folder is that of one plugin, or "" if it is yet to be named.
func (a *app) deployInstead(cmd *cobra.Command, folder string, err error) error {
	if err == nil || !strings.HasSuffix(err.Error(), install.DeployInstead) {
		return err
	}
	const dir = "to-deploy"
	subject := cmd.Flags().Arg(0)
	if strings.Contains(subject, "://") && strings.Contains(subject, "@") { // it may hold a login
		subject = "SOURCE"
	}
	write := []string{"plughost", cmd.Name(), shellQuote(subject), "--plugins", dir}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if !slices.Contains([]string{"host", "plugins", "json"}, flag.Name) {
				write = append(write, "--"+flag.Name+"="+shellQuote(value))
			}
		}
	})
	if cmd.Flags().NArg() > 1 { // a server's arguments may hold a secret
		write = append(write, "-- ARGS")
	}
	deploy := "plughost deploy " + shellQuote(path.Join(dir, folder))
	for _, name := range []string{"host", "state", "config"} {
		if flag := cmd.Flag(name); flag.Changed {
			deploy += " --" + name + " " + shellQuote(flag.Value.String())
		}
	}
	lead := "these commands do that"
	if folder != "" {
		lead = "if you keep it in " + dir + ", " + lead
	}
	return fmt.Errorf("%w\n%s:\n%s\n%s", err, lead, strings.Join(write, " "), deploy)
}
