package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/redirect"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
)

const loginTimeout = 10 * time.Minute

func (a *app) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in to a plugin's remote server",
		Long: `Sign in to a plugin's remote server.

It prints an address to open in a browser. If the browser is on another machine,
it ends at a page that does not load: paste that page's address here. A running
host starts the plugin at once. Without one, the next host finds the sign-in.`,
		Example: `  plughost login tracker
  plughost login office --server calendar`,
		SuggestFor:        []string{"auth", "signin", "sign-in"},
		ValidArgsFunction: a.completePlugins(),
		RunE:              a.login,
	}
	cmd.Flags().String("server", "", "the `NAME` of one of the plugin's servers (default the first that asks for a sign-in)")
	a.pluginsFlag(cmd, offlinePluginsUsage)
	return cmd
}

const offlinePluginsUsage = "a `DIR` in which to look for the plugin if no host runs; may be repeated (default ./plugins)"

func (a *app) login(cmd *cobra.Command, args []string) error {
	receiver, err := redirect.New()
	if err != nil {
		return err
	}
	defer receiver.Close()
	name, options := args[0], host.LoginOptions{Server: cmd.Flag("server").Value.String(), RedirectURL: receiver.URL, Visit: a.visit(cmd, receiver)}

	var begun struct {
		ID, URL     string
		RedirectURL string `json:"redirect_url"`
	}
	begin := post(pluginPath(name)+"/login", map[string]string{"server": options.Server, "redirect_url": options.RedirectURL})
	if _, err := a.connect().Do(cmd.Context(), begin, &begun); errors.Is(err, client.ErrNoHost) {
		return a.withoutHost(name, "signed in", func(stopped host.Options) error { return host.Login(cmd.Context(), stopped, name, options) })
	} else if err != nil {
		return err
	}
	redirectedTo, err := options.Visit(cmd.Context(), begun.URL, begun.RedirectURL)
	if err != nil {
		return err
	}
	return request(a, cmd, post("/v1/logins/"+begun.ID, map[string]string{"redirected_to": redirectedTo}), func(status host.Status) {
		a.out.Linef("%s is signed in", name)
		a.printActionResult(actionResult{Status: status})
	})
}

func (a *app) visit(cmd *cobra.Command, receiver *redirect.Receiver) func(context.Context, string, string) (string, error) {
	return func(ctx context.Context, address, redirectURL string) (string, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("nobody signed in within 10 minutes"))
		defer cancel()
		next := "If the browser is on another machine, paste the address that it ends at:"
		if err := receiver.MoveTo(redirectURL); err != nil {
			next = "Then paste the address that the browser ends at (" + err.Error() + "):"
		}
		a.errOut.Text("Open this address in a browser, and sign in:\n\n" + address + "\n\n" + next + "\n")
		return receiver.Await(ctx, address, cmd.InOrStdin(), func(err error) { a.errOut.Linef("plughost: %v; paste it again:", err) })
	}
}

func (a *app) logoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "logout NAME",
		Short:             "Delete the tokens for a plugin's remote servers",
		Example:           "  plughost logout tracker",
		ValidArgsFunction: a.completePlugins(),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			err := request(a, cmd, post(pluginPath(name)+"/logout", struct{}{}), func(any) { a.out.Linef("%s is signed out", name) })
			if !errors.Is(err, client.ErrNoHost) {
				return err
			}
			return a.withoutHost(name, "signed out", func(stopped host.Options) error { return host.Logout(cmd.Context(), stopped, name) })
		},
	}
	a.pluginsFlag(cmd, offlinePluginsUsage)
	return cmd
}

// withoutHost works on the state folder itself, and reports the outcome.
func (a *app) withoutHost(name, outcome string, work func(host.Options) error) error {
	s, err := a.inputs.Load()
	if err != nil {
		return err
	}
	s.Withhold()
	if err := os.Unsetenv(client.TokenVariable); err != nil { // or a plugin could ask for it with ${env:}
		return err
	}
	if err := work(host.Options{Settings: s.Host(), StateDir: string(s.StateDir)}); err != nil {
		return err
	}
	a.print(map[string]string{"status": outcome}, func() { a.out.Linef("%s is %s; no host is running with %s", name, outcome, s.StateDir) })
	return nil
}

func post(path string, body any) client.Request {
	return client.Request{Method: http.MethodPost, Path: path, Body: bytes.NewReader(jsondoc.Encode(body))}
}
