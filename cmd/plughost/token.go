package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/server"
)

func roles() []string { return []string{"caller", "viewer", "approver", "admin"} }

type newToken struct {
	Caller      string `json:"caller"`
	Role        string `json:"role"`
	Token       string `json:"token"`
	TokenSHA256 string `json:"token_sha256"`
}

func (a *app) tokenCommand() *cobra.Command {
	var role string
	cmd := &cobra.Command{
		Use:   "token NAME",
		Short: "Make a token for a caller, and print the lines to add to the settings",
		Long: `Make a token for a caller, and print the lines to add to the settings.

The token is shown once, and is stored nowhere: the settings get its hash. It
works as soon as those lines are saved, and until they are taken out.`,
		Example: `  plughost token billing
  plughost token oncall --role approver
  plughost token ci --json`,
		SuggestFor:        []string{"key", "caller", "user"},
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("want one NAME; the usage is: plughost %s", cmd.Use)
			}
			return server.AccessSettings{Callers: map[string]server.Caller{args[0]: {Token: "any", Role: role}}}.Check()
		},
		Run: func(_ *cobra.Command, args []string) {
			token := rand.Text()
			made := newToken{args[0], role, token, statedir.DigestOf(token)}
			a.print(made, func() { a.printToken(made) })
		},
	}
	cmd.Flags().StringVar(&role, "role", "caller", "the `ROLE`: caller, viewer, approver or admin")
	_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions(roles(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

// printToken prints only the lines on standard output, so that they can be appended to the settings.
func (a *app) printToken(made newToken) {
	a.errOut.Linef("The token of %s, which is not shown again:\n%s", made.Caller, made.Token)
	a.errOut.Linef(`Add this to the host's config.yaml. If that has "callers:" already, add only the second line below it, in place of any of that name.`)
	a.out.Linef("callers:\n%s: {token_sha256: %s, role: %s}", made.Caller, made.TokenSHA256, made.Role)
}
