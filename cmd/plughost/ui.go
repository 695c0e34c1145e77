package main

import (
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
)

type signInLink struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

func (a *app) uiCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ui",
		Short: "Print a link that signs in to the dashboard",
		Long: `Print a link that signs in to the dashboard.

The link works once, within two minutes. It does not contain the host's token.`,
		Example: `  plughost ui
  xdg-open "$(plughost ui)"`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c := a.connect()
			var issued struct {
				Code    string
				Expires time.Time
			}
			if _, err := c.Do(cmd.Context(), client.Request{Method: http.MethodPost, Path: "/v1/sign-in/code"}, &issued); err != nil {
				return err
			}
			link := signInLink{c.DashboardURL(issued.Code), issued.Expires}
			a.print(link, func() {
				a.out.Linef("%s", link.URL)
				a.errOut.Linef("The link signs in once, until %s.", link.Expires.Local().Format(time.TimeOnly))
			})
			return nil
		},
	}
}
