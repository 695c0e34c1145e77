package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

// askConfirming is ask for a call that may stop at risky tools. Each that waits
// is put to the user, and the host then runs exactly what was shown.
func askConfirming[Answer any](a *app, cmd *cobra.Command, r client.Request, forPeople func(Answer)) error {
	attended := terminal.Is(os.Stdin) && terminal.Is(os.Stderr) && !a.json
	if attended && !cmd.Flag("confirm").Changed {
		r.Query.Set("confirm", "ask")
	}
	keyboard := bufio.NewReader(cmd.InOrStdin())
	for {
		err := ask(a, cmd, r, forPeople)
		refusal, ok := errors.AsType[*client.Refusal](err)
		if !ok || refusal.Confirmation == nil {
			return err
		}
		call := refusal.Confirmation
		if call.ID == "" {
			return fmt.Errorf("%w\nit would run %s", err, describeCall(call))
		}
		yes, _ := a.approves(keyboard, call)
		r = client.Request{Method: http.MethodPost, Path: "/v1/confirmations/" + call.ID, Body: strings.NewReader(fmt.Sprintf(`{"approve": %t}`, yes))}
	}
}

// approves shows a call, and reads whether it may run.
func (a *app) approves(keyboard *bufio.Reader, call *client.Confirmation) (yes, answered bool) {
	a.errOut.Text("Run " + describeCall(call) + "? [y/N] ")
	typed, end := keyboard.ReadString('\n')
	if !terminal.Is(os.Stdin) || end != nil {
		a.errOut.Text("\n")
	}
	typed = strings.ToLower(strings.TrimSpace(typed))
	return typed == "y" || typed == "yes", end == nil || typed != ""
}

func describeCall(call *client.Confirmation) string {
	notes := call.Risk + " risk"
	if call.RedirectedBy != "" {
		notes += ", chosen by the plugin " + call.RedirectedBy
	}
	return fmt.Sprintf("%s (%s) with %s", call.Tool, notes, call.Args)
}
