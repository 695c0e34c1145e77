package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/configkeys"
	"github.com/plughost/plughost/cmd/plughost/internal/exposure"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

type configChange struct {
	set   []configkeys.Assignment
	unset []jsondoc.Path
}

func (a *app) configCommand() *cobra.Command {
	var change configChange
	cmd := &cobra.Command{
		Use:   "config NAME [KEY=VALUE]...",
		Short: "Show a plugin's config, or change some of its values",
		Long: `Show a plugin's config, or change some of its values.

Only those values change in config.json. KEY is ttl, db.port or servers[0].name,
and tags[] adds an item. VALUE gets the type that the plugin's schema wants;
KEY:=JSON gives any other. Secrets are shown as "[redacted]".`,
		Example: `  plughost config weather
  plughost config weather ttl=600 db.host=example.org
  plughost config weather --unset ttl
  plughost config weather --secret api_key < key.txt`,
		SuggestFor: []string{"set", "configure"},
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if err = argsFromUse(cmd, args[:min(len(args), 1)]); err == nil {
				change, err = readConfigChange(cmd, args[1:])
			}
			return err
		},
		ValidArgsFunction: a.completeConfig(configkeys.Config.Complete),
		RunE: func(cmd *cobra.Command, args []string) error {
			if change.set == nil && change.unset == nil {
				return request(a, cmd, client.Request{Path: configPath(args[0])}, func(config json.RawMessage) { a.out.JSON(config) })
			}
			return a.changeConfig(cmd, args[0], change)
		},
	}
	cmd.Flags().StringArray("unset", nil, "take `KEY` out of the file, so that its default applies")
	cmd.Flags().StringArray("secret", nil, "set `KEY` from standard input, or ask for it without showing it")
	keys := a.completeConfig(func(c configkeys.Config, typed string) []string { return c.CompleteKey(typed, "") })
	_ = errors.Join(cmd.RegisterFlagCompletionFunc("unset", keys), cmd.RegisterFlagCompletionFunc("secret", keys)) // both flags exist
	return cmd
}

func configPath(name string) string { return pluginPath(name) + "/config" }

// readConfigChange quotes no argument in its errors, as one may be a secret.
func readConfigChange(cmd *cobra.Command, args []string) (change configChange, err error) {
	for i, arg := range args {
		assignment, err := configkeys.ParseAssignment(arg)
		if err != nil {
			return change, fmt.Errorf("argument %d: %w", i+2, err)
		}
		change.set = append(change.set, assignment)
	}
	secrets, _ := cmd.Flags().GetStringArray("secret")
	if len(secrets) > 1 && !terminal.IsTerminal(os.Stdin) {
		return change, errors.New("standard input holds one --secret; give the others in commands of their own, or at a terminal")
	}
	for _, key := range secrets {
		path, err := configkeys.ParseKey(key)
		if err != nil {
			return change, fmt.Errorf("--secret: %w", err)
		}
		change.set = append(change.set, configkeys.Assignment{Key: key, Path: path, Secret: true})
	}
	unset, _ := cmd.Flags().GetStringArray("unset")
	for _, key := range unset {
		path, err := configkeys.ParseKey(key)
		if err != nil {
			return change, fmt.Errorf("--unset: %w", err)
		}
		change.unset = append(change.unset, path)
	}
	return change, nil
}

func (a *app) changeConfig(cmd *cobra.Command, name string, change configChange) error {
	c := a.connect()
	config, status, err := describeConfig(cmd.Context(), c, name)
	if err != nil {
		return err
	}
	for i, assignment := range change.set {
		if assignment.Secret {
			if change.set[i].Text, err = readSecret(assignment.Key); err != nil {
				return fmt.Errorf("--secret %s: %w", assignment.Key, err)
			}
		}
	}
	patch, err := config.Patch(change.set, change.unset)
	if err != nil {
		return err
	}

	var saved struct {
		host.SavedConfig
		effects
	}
	raw, err := c.Do(cmd.Context(), client.Request{Method: http.MethodPatch, Path: configPath(name), Body: bytes.NewReader(jsondoc.Encode(patch))}, &saved)
	if errors.Is(err, client.ErrUnknownOutcome) {
		return fmt.Errorf("%w, and \"plughost config %s\" for the config in force", err, name)
	} else if err != nil {
		return err
	}
	a.print(raw, func() {
		if saved.InForce {
			a.out.Linef("The config of %s is saved and in force.", name)
		} else {
			a.out.Linef("The config of %s is saved, but is not in force: %s", name, saved.Reason)
		}
		a.printEffects(saved.effects)
	})
	config.Shown, _ = jsondoc.Decode(saved.Config) // nil if none is in force
	for _, assignment := range change.set {
		if _, shown := jsondoc.Lookup(config.Shown, assignment.Path); shown && assignment.Secret && !config.Hides(assignment.Path) {
			a.errOut.Linef(`plughost: warning: the plugin's schema does not mark %s "writeOnly", so it is shown; %[1]s='${env:NAME}' is secret anywhere`, assignment.Key)
		}
	}
	var warning string
	if secrets := secretsSet(config, change); status.Deployed && secrets != nil {
		warning = exposure.InDatabase(secrets)
	} else if !status.Deployed && status.Dir != "" && !c.Remote() && (secrets != nil || holdsSecret(status.Dir)) {
		warning = exposure.Warning(status.Dir)
	}
	if warning != "" {
		a.errOut.Linef("plughost: warning: %s", warning)
	}
	return failUnless(!saved.Failed)
}

// secretsSet returns the keys to which a change gives a secret itself, and not a reference to one.
func secretsSet(config configkeys.Config, change configChange) (keys []string) {
	for _, a := range change.set {
		if (a.Secret || config.Hides(a.Path)) && exposure.IsLiteral(a.Text) {
			keys = append(keys, a.Key)
		}
	}
	return keys
}

func holdsSecret(dir string) bool {
	m, err := manifest.Read(dir)
	text, _ := jsondoc.ReadFile(filepath.Join(dir, manifest.ConfigFileName))
	return err == nil && exposure.Secrets(m, text) != nil
}

// describeConfig asks for a plugin's status and schema, and for its config if it has one in force.
func describeConfig(ctx context.Context, c *client.Client, name string) (config configkeys.Config, status host.Status, err error) {
	if _, err := c.Do(ctx, client.Request{Path: pluginPath(name)}, &status); err != nil {
		return config, status, err
	}
	shown, err := c.Do(ctx, client.Request{Path: configPath(name)}, new(json.RawMessage))
	if refusal, ok := errors.AsType[*client.Refusal](err); ok && refusal.Cause.Code == host.Conflict {
		err = nil
	}
	config.Schema, _ = jsondoc.Decode(status.ConfigSchema) // each is nil if there is none
	config.Shown, _ = jsondoc.Decode(shown)
	return config, status, err
}

// readSecret returns standard input. The line break that ends a single line is
// not part of it, but a text of several lines, such as a PEM key, is kept whole.
func readSecret(key string) (string, error) {
	var text []byte
	var err error
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		fmt.Fprintf(os.Stderr, "%s (one line, not shown): ", terminal.Escape(key))
		text, err = term.ReadPassword(stdin)
		fmt.Fprintln(os.Stderr)
	} else {
		text, err = io.ReadAll(io.LimitReader(os.Stdin, jsondoc.MaxSize+1))
	}
	secret := strings.TrimPrefix(string(text), "\uFEFF")
	if line := strings.TrimSuffix(strings.TrimSuffix(secret, "\n"), "\r"); !strings.Contains(line, "\n") {
		secret = line
	}
	switch {
	case err != nil:
		return "", err
	case len(text) > jsondoc.MaxSize:
		return "", errors.New("it is larger than the limit of 1 MiB")
	case secret == "":
		return "", fmt.Errorf("nothing was given; --unset %s removes it", key)
	}
	return secret, nil
}
